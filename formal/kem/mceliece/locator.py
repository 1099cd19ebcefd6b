"""The contract of Berlekamp-Massey: its registers take the steps of ``route.locator``."""

from mc_hw.gates.goppa import berlekamp_massey
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, select
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import counted, counter, elements, falling
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Watch, Wires
from .algebra import McElieceAlgebra
from .design import ELEMENT_BYTES
from .field import product, squared, with_digits
from .route import THEOREM

INEXACT = "inexact"
"""The space that says of the latest recurrence that its length is not t."""

_HARDWARE = berlekamp_massey.BerlekampMassey
_STEPS = "The cells change only by the steps of the algorithm"


def is_solving(p: Monitor, *, ours: bool) -> Word:
    """That it has had a frame, whose result has not left. Only then does it offer any."""
    i, o = (Wires(p, Port(f"engine.{name}")) for name in ("sequence", "recurrence"))
    has_frame = p.ghost("has_frame", 1)
    has_frame.set(0, o.moves & o["last"])
    has_frame.set(1, i.moves & i["last"])
    o.clause("comes between its frame and the next", has_frame, when=o.valid, ours=ours)
    return has_frame


class BerlekampMassey(FrameByFrame):
    """The cells and θ are the algorithm's own. Each claim about them is about any one place.

    Only a core with KEYGEN ``tells_length``. In any other, nothing reads ``exact``, and it is gone.
    """

    claim = "The coefficients are the cells that 2t iterations leave, divided by the lowest"
    axioms = (THEOREM,)
    mutants = (
        Mutant(_HARDWARE._solve, "(slack >= 0)", "(slack > 0)"),
        Mutant(_HARDWARE._solve, "& ~(spent >> 1))]", "& ~(spent >> 1 & ~1))]"),
        Mutant(_HARDWARE._send, "2 * field.bits - 2,", "2 * field.bits - 4,"),
        Mutant(_HARDWARE._send, "m.If(sending & pipe.advance)", "m.If(sending)"),
    )

    def __init__(self, params: McElieceParameters, digit_bits: int, *, tells_length: bool) -> None:
        self._field, self._t, self._digit_bits = params.field, params.t, digit_bits
        self._tells_length = tells_length
        self._phases = max(2, -(-params.m // digit_bits))
        ports = {
            "i": Port(
                "engine.sequence", unit="sequence", words=2 * params.t, word_bytes=ELEMENT_BYTES
            ),
            "o": Port(
                "engine.recurrence",
                gives=True,
                unit="recurrence",
                words=params.t,
                word_bytes=ELEMENT_BYTES,
            ),
        }
        super().__init__("berlekamp_massey", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        if self._tells_length:
            algebra.write(INEXACT, 0, [algebra.is_inexact(frames["i"].words)])
        return {"o": algebra.locator(frames["i"].words)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, t, m = ports["i"], ports["o"], self._t, self._field.bits
        leaving = hw.sending | hw.valid_in1 | o.valid
        before = [hw.closing, hw.primed, hw.solving, hw.settled, hw.inverting]
        phase, commits = counted(p, hw, "phase", self._phases, hw.solving)
        iteration, solved = counted(p, hw, "iteration", 2 * t, commits)
        turn, inverted = counted(p, hw, "turn", 2 * m - 2, hw.inverting)
        p.invariant(hw.solving | (phase == 0) & (iteration == 0), hw.inverting | (turn == 0))
        p.invariant(
            hw.loading + sum(before) + leaving == 1,
            i.lead(o) == ~hw.loading,
            is_solving(p, ours=True) == ~hw.loading,
            counter(p, hw, "loaded", 2 * t) == i.word,
            hw.closing == p.past(i.ends),
            hw.primed == p.past(i.ends, 2),
        )
        p.invariant(i.word == 0, when=~hw.loading)
        p.becomes("it iterates 2t times", hw.solving, hw.primed | hw.solving & ~solved)
        p.becomes("it squares m - 1 times", hw.inverting, hw.settled | hw.inverting & ~inverted)
        p.becomes("it inverts after the iterations", hw.settled, solved)
        p.promise("it sends after the inversion", p.past(inverted), when=leaving & ~p.past(leaving))

        cells = elements(hw, "cell", m)
        self._cells(p, hw, i, cells, (phase, iteration), commits)
        self._send(p, hw, o, cells, turn)
        follows(p, o, ports, whole("i"))
        counts = [falling(count) for count in (turn, phase, iteration)]
        order = [*counts[0], *before[:2:-1], *counts[1], *counts[2], *before[2::-1]]
        return Patience(3, rank=join(order))

    def _scalars(
        self, p: Monitor, hw: Scope, lowest: Word, phase: Word, commits: Word
    ) -> tuple[Word, Word]:
        """γ, and that this iteration lengthens the recurrence."""
        slack_bits, t = len(hw.slack.bits), self._t
        gamma, held = p.ghost("gamma", self._field.bits, 1), p.ghost("slack", slack_bits)
        slack = held.signed(slack_bits)
        lengthens = (lowest != 0) & (slack >= 0)
        next_gamma = choose(lengthens, lowest, gamma)
        next_slack = choose(lengthens, -1 - slack, slack + 1)[:slack_bits]
        for ghost, value, first in ((gamma, next_gamma, 1), (held, next_slack, 0)):
            ghost.set(value, commits)
            ghost.set(first, hw.primed)
        judged = phase != 0
        p.invariant(hw.judging == hw.solving & ~judged)
        p.invariant(
            hw.gamma == choose(judged, next_gamma, gamma),
            hw.slack == choose(judged, next_slack, held),
            slack <= hw.iteration,
            slack >= -hw.iteration,
            when=hw.solving,
        )
        if "lengthening" in hw:
            p.invariant(hw.lengthening == lengthens, when=judged)
        p.invariant(hw.slack == 0, hw.gamma == 1, when=hw.loading | hw.closing | hw.primed)
        p.invariant(hw.slack == held, when=~(hw.loading | hw.closing | hw.primed | hw.solving))
        if self._tells_length:
            is_exact = hw["o.payload.exact"] == (slack == 0)
            p.promise("It says whether the length is just t", is_exact, when=hw["o.valid"])
        bits = self._digit_bits * self._phases
        for number in range(self._phases):
            shift, now = number * self._digit_bits, hw.solving & (phase == number)
            p.invariant(hw.gamma_digits == (gamma << shift)[:bits], when=now)
            p.invariant(hw.discrepancy_digits == (lowest << shift)[:bits], when=now)
        only_shifts = hw.gamma_digits == 1 << bits - self._digit_bits
        p.invariant(only_shifts, hw.discrepancy_digits == 0, when=~hw.solving & ~hw.settled)
        p.invariant(hw.spent == p.word(1 << 2 * t - 1) >> hw.iteration, when=hw.solving)
        return gamma, lengthens

    def _cells(
        self,
        p: Monitor,
        hw: Scope,
        i: Watch,
        cells: list[Word],
        counts: tuple[Word, Word],
        commits: Word,
    ) -> None:
        field, t, m, (phase, iteration) = self._field, self._t, self._field.bits, counts
        gamma, lengthens = self._scalars(p, hw, cells[0], phase, commits)
        shifts, incoming = p.past(i.moves | hw.closing), p.past(choose(i.moves, i.data, hw.closing))
        p.invariant(
            hw.incoming == incoming,
            hw.committing == shifts | commits,
            hw.swapping == shifts | commits & lengthens,
            hw.summing == hw.solving & ~commits,
        )
        p.invariant(hw.loading | hw.closing | hw.primed, when=shifts)
        p.invariant(shifts, when=hw.closing | hw.primed)
        p.invariant(incoming == 0, when=~shifts)

        place = p.index("tracked_cell", 2 * t + 1)
        cell, above = select(place, cells), select(place, [*cells[1:], incoming])
        unmasked = select(place, elements(hw, "theta", m))
        partials = elements(hw, "partial", m)
        theta = unmasked & -hw.alive.pick(place)
        p.invariant(join(partials, m) == 0, when=phase == 0)
        # The operands stay during an iteration, so its digits add up to γ · above + cell 0 · θ.
        partial, later = p.ghost("partial", m), self._phases - 1 - phase
        digits = [scalar.pick(later, self._digit_bits) for scalar in (gamma, cells[0])]
        total = with_digits(
            field, partial, zip(digits, (above, theta), strict=True), self._digit_bits
        )
        partial.set(choose(commits, 0, total), hw.solving)
        p.invariant(select(place, partials) == partial)
        p.becomes(_STEPS, cell, choose(shifts, above, choose(commits, total, cell)))
        p.becomes(_STEPS, unmasked, choose(shifts, above, unmasked), when=~hw.solving)
        following = choose(commits & lengthens, above, theta)
        kept = choose(commits & (place + iteration == 2 * t - 2), 0, following)
        p.becomes(_STEPS, theta, kept, when=hw.solving)
        p.becomes(_STEPS, theta, choose(place == 2 * t - 1, 0, above), when=hw.primed)

    def _send(self, p: Monitor, hw: Scope, o: Watch, cells: list[Word], turn: Word) -> None:
        """The factor goes from 1 to the power q - 2 of the lowest cell, which is its inverse."""
        field, t, advance = self._field, self._t, ~o.valid | o.ready
        factor, result = p.ghost("factor", field.bits, 1), p.ghost("result", field.bits, None)
        result.set(product(field, hw.factor, hw.coefficient), advance)
        factor.set(squared(field, result), hw.inverting & turn[0])
        factor.set(1, hw.settled)
        fetched, is_busy = o.word + o.valid, hw.sending | hw.valid_in1 | o.valid
        p.invariant(hw.factor == factor)
        p.invariant(hw.result == result, when=o.valid | turn[0])
        p.require(_STEPS, hw.coefficient == cells[0], advance, when=hw.inverting)
        p.invariant(hw.coefficient == cells[0], when=hw.inverting)
        p.invariant(
            hw.sending == (hw.index != 0),
            choose(is_busy, t - hw.index, 0) == fetched + hw.valid_in1,
        )
        p.invariant(hw.last_in1 == (fetched == t - 1), when=hw.valid_in1)
        is_next = hw.coefficient == select(t - fetched, cells[: t + 1])
        p.promise("coefficient k is from cell t - k", is_next, when=hw.valid_in1)
        p.promise(self.claim, o.data == result, when=o.valid)
