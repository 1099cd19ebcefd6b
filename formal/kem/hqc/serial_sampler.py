"""The contract of the serial sampler."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mc_hw.gates.sampling import serial
from mc_hw.gates.sampling.position_list import PositionList
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.parameters import ROUND_4
from mc_hw.spec.hqc.samplers import reduce_draw

from ...logic.word import Word, choose, join, some
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..monitor import Monitor, Scope
from ..ports import Job, Port, whole
from ..watch import Watch
from .algebra import HQCAlgebra
from .design import HQCDesign
from .serial_draws import Intake, divide, scale
from .serial_list import Listing, Rejection, Repairs

_CYCLES_BESIDE_LOOPS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class _Vectors(Port):
    """A frame of one or two vectors, each of the job's ``weight`` and ended by ``last``."""

    weight: Callable[[Job], Any]

    def is_last(self, index: Any, job: Job) -> Any:
        return (index + 1 == self.weight(job)) | (index + 1 == self.length(job))

    def well_formed(self, index: Any, word: Job, job: Job, all_kept: int) -> Any:
        return (index < self.length(job)) & (word["last"] == self.is_last(index, job))


class SerialSampler(FrameByFrame):
    claim = (
        "The positions are those of `spec.hqc.sample_rejection`, twice, if the draws suffice; "
        "or those of `sample_constant_weight` or `sample_remainders`, last to first"
    )
    mutants: tuple[Mutant, ...] = (
        Mutant(PositionList._build, "bank > each", "bank > each + 1"),
        Mutant(serial.SerialSampler._schedule, " & (~self.o.valid | self.o.ready)", ""),
        Mutant(serial.SerialSampler._schedule, "rows == self._count", "rows + 1 >= self._count"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._params = params = design.params
        self._kinds = sorted(job["key"] for job in design.jobs("draws"))
        self._is_round_4 = params.revision == ROUND_4
        self._may_reject = 1 in self._kinds and not self._is_round_4
        if len(design.levels) > 1:
            own, highest = 'self._sets.map(attrgetter("n"))', "PerLevel.of(self._sets.highest.n)"
            self.mutants += (Mutant(serial.SerialSampler._draw, own, highest),)
        i = Port(
            "engine.sampler.i",
            unit="draws",
            words=lambda job: self._bytes_of(self._draws(job["key"]), job["key"]),
            also=lambda index, word, job: some(job["key"] == kind for kind in self._kinds),
        )
        o = _Vectors(
            "engine.sampler.o",
            gives=True,
            unit="positions",
            job="i",
            words=lambda job: self._positions(job["key"]),
            weight=lambda job: self._weight(job["key"]),
        )
        super().__init__("sampler", {"i": i, "o": o})

    def _rejects(self, key: Any) -> Any:
        return key & self._may_reject

    def _weight(self, key: Any) -> Any:
        return choose(key, self._params.w, self._params.wr)

    def _draws(self, key: Any) -> Any:
        return choose(self._rejects(key), self._params.draws, self._weight(key))

    def _positions(self, key: Any) -> Any:
        return choose(self._rejects(key), 2 * self._params.w, self._weight(key))

    def _bytes_of(self, draws: Any, key: Any) -> Any:
        return choose(self._rejects(key), 3 * draws, 4 * draws)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        key = frames["i"].settings["key"]
        draws = join(frames["i"].words, 8).pieces(8 * self._bytes_of(1, key))
        if self._rejects(key):
            y, x = algebra.sample_rejection(draws)
            return {"o": y + x}
        sample = algebra.sample_remainders if self._is_round_4 else algebra.sample_constant_weight
        return {"o": sample(draws)[::-1]}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, n = ports["i"], ports["o"], self._params.n
        key = self._key(p, hw, i, o)
        rejects, longest = self._rejects(key), max(map(self._weight, self._kinds))
        size, count = p.word(self._bytes_of(1, key)), p.word(self._draws(key))
        intake = Intake(p, i, hw.arrives, size=size, count=count)
        self._take(p, hw, ports, intake, key)
        self._send(p, hw, o, key)
        position, steps = self._compute(p, hw, intake, rejects)

        listing = Listing(p, hw, weight=longest, vectors=1 + self._may_reject)
        biased, followers = p.word(0), list[Rejection | Repairs]()
        if self._may_reject:
            followers.append(rejection := Rejection(p, hw, self._params, listing, active=rejects))
            rejection.judge(intake)
            biased = rejects & rejection.biased
        if position is not None:
            top = self._weight(key) - 1
            followers.append(repairs := Repairs(p, hw, listing, n=n, top=top, active=~rejects))
            repairs.stack(intake, position)
        final_row = choose(rejects, self._params.w - 1, hw.count) >> listing.bank_bits
        p.invariant(
            hw.rows <= final_row, hw.rows <= hw.count >> listing.bank_bits, when=listing.searching
        )
        listing.search(was_made=rejects != hw.sending, biased=biased)

        follows(p, o, ports, whole("i"))
        p.promise("the model has seen the whole frame", intake.filled == 0, when=o.valid)
        p.promise(self.claim, *(each.is_right(o) for each in followers), when=o.valid)
        return Patience(steps + 2 * (longest >> listing.bank_bits) + _CYCLES_BESIDE_LOOPS)

    def _key(self, p: Monitor, hw: Scope, i: Watch, o: Watch) -> Word:
        """That of the frame inside. There is at most one."""
        key = i.frame_settings["key"] if len(self._kinds) > 1 else p.word(self._kinds[0])
        if len(self._kinds) > 1:
            p.invariant(hw.key == key)
        p.invariant((i.lead(o) == 0) | (i.lead(o) == 1) & (i.word == 0) & (o.job["key"] == key))
        p.invariant(i.frame_settings["key"] == key, when=i.word)
        return key

    def _take(self, p: Monitor, hw: Scope, ports: Watches, intake: Intake, key: Word) -> None:
        i, o, searching = ports["i"], ports["o"], hw["list.search"]
        busy, is_inside = searching | hw.deciding, i.lead(o) > 0
        p.invariant(hw.waiting + hw.fetching + searching + hw.deciding == 1)
        p.invariant(hw.taking == ~is_inside | intake.whole)
        taken = self._bytes_of(intake.index, key) + intake.filled
        length = self._bytes_of(self._draws(key), key)
        p.invariant(taken == choose(is_inside, choose(hw.taking, length, 0), i.word))
        p.invariant(~hw.sending, ~o.valid, hw.count + busy == intake.index, when=hw.taking)
        p.invariant(busy & hw.final, when=~hw.taking & ~hw.sending & ~o.valid)
        p.invariant(self._rejects(key) != hw.sending, when=searching)
        p.invariant(intake.filled == 0, when=hw.deciding & ~self._rejects(key))

    def _send(self, p: Monitor, hw: Scope, o: Watch, key: Word) -> None:
        positions = self._positions(key)
        limit = choose(hw.sending, positions, self._draws(key))
        p.invariant(hw.count < limit, hw.final == (hw.count + 1 == limit))
        p.invariant(hw.sending | ~hw.fetching, hw.waiting | ~o.valid)
        p.invariant(o.word + o.valid == choose(hw.sending, hw.count, choose(o.valid, positions, 0)))
        p.invariant(hw.count == 0, when=o.valid & ~hw.sending)

    def _compute(
        self, p: Monitor, hw: Scope, intake: Intake, rejects: Word
    ) -> tuple[Word | None, int]:
        """The position that a draw has before a repair, if there is one, and a division's steps."""
        n, divider, steps = self._params.n, hw / "divider", 0
        if self._is_round_4:
            modulus = n - intake.index
            p.invariant(divider.modulus == modulus, when=intake.filled > 1)
            steps = divide(p, divider, intake, size=4, by=modulus, active=~rejects)
            arguments: Any = (intake.draw, n, intake.index)
            return p.word(reduce_draw(*arguments)), steps
        if self._may_reject:
            steps = divide(p, divider, intake, size=3, by=n, active=rejects)
        if 0 in self._kinds:
            return scale(p, hw / "scaler", intake, n=n, active=~rejects), steps
        return None, steps
