"""The contract of FixedWeight, with its rounds and its declassified bit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mc_hw.gates.prim.lists import ReplayBuffer
from mc_hw.gates.sampling import fixed_weight
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, some
from ..contract import Contract, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import ahead_of, counted, counter, elements, stored
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, whole
from ..watch import Watch
from .algebra import McElieceAlgebra

_DRAW_BITS, _DRAWS_IN_A_WORD = 16, 4
_CYCLES_TO_KEEP, _CYCLES_TO_DECIDE = 2, 4  # from a draw's step


class Round(NamedTuple):
    """``spec.mceliece.fixed_weight`` a draw at a time, on integers or on Words.

    It has ``kept`` draws, of which ``latest`` has t - 1, the newest first.
    """

    latest: Sequence[Any]
    kept: Any
    repeats: Any

    def keeps(self, params: McElieceParameters, draw: Any) -> Any:
        return (draw < params.n) & (self.kept < params.t)

    def has(self, age: int, draw: Any) -> Any:
        return (age < self.kept) & (self.latest[age] == draw)

    def after(self, params: McElieceParameters, draw: Any) -> "Round":
        keeps = self.keeps(params, draw)
        seen = some(self.has(age, draw) for age in range(len(self.latest)))
        pairs = zip([draw, *self.latest], self.latest, strict=False)
        latest = [choose(keeps, new, old) for new, old in pairs]
        return Round(latest, self.kept + keeps, self.repeats | keeps & seen)

    def fails(self, params: McElieceParameters) -> Any:
        return self.repeats | (self.kept < params.t)


class FixedWeight(Contract):
    """A frame on ``i`` is a round. One that is discarded does not count as a turn."""

    claim = "The positions are those of the first round that `spec.mceliece.fixed_weight` keeps"
    mutants = (
        Mutant(fixed_weight.FixedWeight._build, "draw < self._length", "draw <= self._length"),
        Mutant(fixed_weight.FixedWeight._build, "depth=self._weight - 1", "depth=self._weight - 2"),
        Mutant(fixed_weight.FixedWeight._build, "(repeated | ~kept.full)", "repeated"),
        Mutant(
            fixed_weight.FixedWeight._build,
            "(repeated | ~kept.full)",
            "(repeated | ~kept.full | (word == 0x5EC2))",
        ),
        Mutant(ReplayBuffer._build, "read.en.eq(pipe.advance)", "read.en.eq(1)"),
    )

    def __init__(self, params: McElieceParameters, *, shared: bool) -> None:
        self._params, name = params, "engine.fixed_weight"
        self._words = -(-params.tau // _DRAWS_IN_A_WORD)
        ports = {
            "cmd": Port(f"{name}.cmd", unit="fixed_weight_cmd", jobs=[{}]),
            "i": Port(f"{name}.i", words=self._words, shared=shared),
            "o": Port(f"{name}.o", gives=True, unit="fixed_weight", words=params.t),
        }
        super().__init__("fixed_weight", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        random = join(frames["i"].words, _DRAW_BITS * _DRAWS_IN_A_WORD).pieces(8)
        return {"o": algebra.fixed_weight(random[: 2 * self._params.tau])}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield {"cmd": whole("o", turn=-1), "i": whole("cmd"), "o": whole("i")}[role]

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        params, cmd, i, o = self._params, ports["cmd"], ports["i"], ports["o"]
        drawn, draw = self._draws(p, hw, i)
        ends = [
            p.past(hw.step & (drawn == params.tau - 1), n + 1) for n in range(_CYCLES_TO_DECIDE)
        ]
        due, decides = p.past(hw.step, _CYCLES_TO_KEEP), ends[-1]
        draw = p.past(draw, _CYCLES_TO_KEEP)
        so_far = self._round(p, hw, draw, due=due, decides=decides)

        discards, accepted = decides & so_far.fails(params), p.ghost("accepted", 1)
        accepted.set(0, o.ends)
        accepted.set(1, decides & ~discards)
        i.turn.set((i.turn - 1)[: len(i.turn.bits)], discards)
        p.declassified("this FixedWeight round failed and is discarded", discards)
        p.require("it is ready only for a word that it needs", cmd.lead(i) > 0, when=i.ready)
        p.require("a round begins once the last has failed", ~some(ends), ~accepted, when=hw.step)

        for age, flag in enumerate(ends, 1):
            p.invariant(ahead_of(hw, "deciding", _CYCLES_TO_DECIDE - age) == flag)
            p.invariant(*(~p.past(hw.step, younger) for younger in range(1, age)), when=flag)
        in_final_word = drawn > _DRAWS_IN_A_WORD * (self._words - 1)
        p.invariant(
            hw.idle + hw.drawing + sum(ends) + accepted == 1,
            cmd.lead(o) == ~hw.idle,
            i.lead(o) == in_final_word | some(ends) | accepted,
        )
        p.invariant(drawn == 0, when=~hw.drawing)
        begun = (drawn != 0) | some(ends)
        in_flight = some(p.past(hw.step, age) for age in (1, 2, 3))
        p.invariant(~in_flight, so_far.kept == 0, ~so_far.repeats, when=~begun)

        follows(p, o, ports, whole("i"))
        p.promise("positions come only from a round that is kept", accepted, when=o.valid)
        self._positions(p, hw / "kept", o, so_far, draw, due=due, accepted=accepted)
        # A rank spares the solver the comparisons of several draws in a row.
        in_word = -drawn % _DRAWS_IN_A_WORD
        return Patience(1, rank=join([accepted & ~o.valid, *ends[::-1], *in_word]))

    def _draws(self, p: Monitor, hw: Scope, i: Watch) -> tuple[Word, Word]:
        """The number of the round's next draw, and that draw. The hardware only sets the pace."""
        params = self._params
        (drawn, _), held = counted(p, hw, "drawn", params.tau, hw.step), p.ghost("held", 64)
        held.set(i.data, i.moves)
        word, lane = divmod(drawn, _DRAWS_IN_A_WORD)
        p.require("each word gives its draws in turn", i.moves == hw.step & (lane == 0))
        p.require("a round starts on a fresh word", i.word == word, when=i.moves)
        draw = choose(i.moves, i.data, held).pick(lane, _DRAW_BITS)[: params.m]

        begun = word + (lane != 0)
        p.invariant(
            i.word == choose(begun == self._words, 0, begun),
            hw.fresh == p.past(hw.step),
        )
        for taken in range(1, _DRAWS_IN_A_WORD):
            p.invariant(hw.word == held >> _DRAW_BITS * (taken - 1), when=lane == taken)
        p.invariant(hw.word[: params.m] == p.past(draw), when=hw.fresh)
        return drawn, draw

    def _round(self, p: Monitor, hw: Scope, draw: Word, *, due: Word, decides: Word) -> Round:
        """The round so far. It takes ``draw`` when that is ``due``."""
        params, history = self._params, hw / "history"
        latest = [p.ghost(f"kept{age}", params.m) for age in range(params.t - 1)]
        count, repeats = p.ghost("count", params.t.bit_length()), p.ghost("repeats", 1)
        so_far = Round(latest, count, repeats)
        after = so_far.after(params, draw)
        for ghost, value in zip(latest, after.latest, strict=True):
            ghost.set(value, due)
        for ghost, value in ((count, after.kept), (repeats, after.repeats)):
            ghost.set(value, due)
            ghost.set(0, decides)

        p.invariant(hw.in_range == due & (draw < params.n), count <= params.t)
        p.invariant(hw.position == draw, when=hw.in_range)
        p.invariant(hw.repeated | hw.compared & (history.groups != 0) == repeats)
        p.invariant(p.past(hw.step, _CYCLES_TO_KEEP + 1), when=hw.compared)
        planes = elements(history, "plane", len(hw.position.bits))
        for age, (ours, theirs) in enumerate(zip(latest, planes, strict=False)):
            p.invariant(history.alive[age] == (age < count), ~history.alive[age] | (ours == theirs))
            matches = history.equal[age] == so_far.has(age, draw)
            p.require("each comparison is right", matches, when=hw.in_range)
        return so_far

    def _positions(
        self,
        p: Monitor,
        hw: Scope,
        o: Watch,
        so_far: Round,
        draw: Word,
        *,
        due: Word,
        accepted: Word,
    ) -> None:
        """One position, through the list to its word."""
        params, count = self._params, so_far.kept
        number, position = p.index("tracked_position", params.t), p.ghost("position", params.m)
        position.set(draw, due & so_far.keeps(params, draw) & (count == number))
        p.invariant(
            position < params.n,
            hw["count"] == count[: len(hw["count"].bits)],
            hw.full == (count == params.t),
            accepted == hw.playing | o.valid,
            counter(p, hw, "played", params.t) == choose(hw.playing, o.word + o.valid, 0),
        )
        p.invariant(o.final == o.valid, o.valid | (o.word == 0), when=~hw.playing)
        p.invariant(p.past(due), when=hw["entries.enable"])
        p.invariant(stored(hw / "entries", number) == position, when=(count > number) | accepted)
        is_tracked = o.valid & (o.word == number)
        p.promise(self.claim, o.data == position, o.data < params.n, when=is_tracked)
