"""The contracts of the two samplers that repair duplicate positions."""

from abc import abstractmethod
from itertools import islice
from typing import Any

from mc_hw.gates.sampling import constant_weight, distinct, remainder
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import reduce_draw, scale_draw

from ...logic.word import Word, choose, partial_products
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import ahead_of, counter, stored
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Watch
from .algebra import HQCAlgebra
from .design import HQCDesign
from .repair import Repair
from .sampling import Draw, Draws, divided

_CYCLES_FROM_STACK_TO_PORT = 8


class _DistinctSampler(FrameByFrame):
    """Follows the candidate of one draw, through the stack, to the word that it becomes."""

    _params: HQCParameters

    @abstractmethod
    def _candidate(self, draw: Any, i: Any) -> Any:
        """The specification's position for draw ``i``, before the repair."""

    @abstractmethod
    def _push(self, p: Monitor, hw: Scope, i: Watch) -> Draws:
        """The invariants of the arithmetic, whose oldest draw is the one being stacked."""

    @abstractmethod
    def _top(self, p: Monitor, hw: Scope, draws: Draws, o: Watch) -> tuple[Word, Word]:
        """The number of the final draw: in the frame stacked last, and in that of ``o``."""

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, n = ports["i"], ports["o"], self._params.n
        draws = self._push(p, hw, i)
        draw = draws.oldest
        p.invariant(
            i.ready + draws.draining + hw.stacked + hw.popping == 1,
            draws.lead(o) == hw.stacked + hw.delivering,
            hw.drawn == i.word,
            hw.pushed == draw.word,
            ~hw.popping | ~hw["stack.enable"],
        )
        stacked_top, top = self._top(p, hw, draws, o)
        p.invariant(hw.index == stacked_top, when=hw.stacked)

        number = p.index("tracked_draw", i.port.length({}) or i.port.longest)
        candidate = p.ghost("candidate", (n - 1).bit_length())
        position = self._candidate(draw.data, draw.word)
        p.invariant(position < n, hw["stack.write.data"] == position, candidate < n)
        candidate.set(position, draw.moves & draws.tracked & (draw.word == number))
        pushed = draws.tracked & (draw.word > number)
        waiting = hw.stacked & (o.turns_since_tracked + hw.delivering == 0)
        unread = (waiting | hw.popping & o.tracked) & (hw.index >= number)
        p.invariant(stored(hw / "stack", number) == candidate, when=pushed | unread)

        repair = Repair(p, hw, o, top=top, number=number, candidate=candidate)
        follows(p, o, ports, whole("i"))
        p.promise("the model has seen the whole frame", draws.lead(o) > 0, when=o.valid)
        p.promise("there is a position for each draw", o.final == (o.word == top), when=o.valid)
        p.promise(
            self.claim,
            o.data == repair.expected,
            o.data < n,
            when=o.valid & o.tracked & (o.word + number == top),
        )
        return Patience(draws.latency + _CYCLES_FROM_STACK_TO_PORT)


class ConstantWeightSampler(_DistinctSampler):
    claim = "The positions are those of `spec.hqc.sample_constant_weight`, last to first"
    mutants: tuple[Mutant, ...] = (
        Mutant(constant_weight.ConstantWeightSampler._scale, "index)[:rows]", "index | 1)[:rows]"),
        Mutant(distinct.DistinctSampler._repair, "candidate == index", "0"),
        Mutant(distinct.DistinctSampler._build, "transfer(self.o)", "self.o.valid"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._params = params = design.params
        self._rows, self._has_levels = (
            design.levels[0].params.n.bit_length(),
            len(design.levels) > 1,
        )
        if self._has_levels:
            push = constant_weight.ConstantWeightSampler._push
            self.mutants += (Mutant(push, "top.eq(pushed)", "top.eq(top.init)"),)
        name = "engine.constant_weight"
        ports = {
            "i": Port(f"{name}.i", unit="weight_draws", words=params.wr),
            "o": Port(f"{name}.o", gives=True, unit="constant_weight", words=params.wr),
        }
        super().__init__("constant_weight", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": algebra.sample_constant_weight(frames["i"].words)[::-1]}

    def _candidate(self, draw: Any, i: Any) -> Any:
        return scale_draw(draw, self._params.n, i)

    def _push(self, p: Monitor, hw: Scope, i: Watch) -> Draws:
        rows = self._rows
        draws = Draws(p, i, rows + 1)
        for name in ("drawn", "pushed"):
            counter(p, hw, name, self._params.wr)
        for age in range(1, draws.latency + 1):
            p.invariant(ahead_of(hw, "scaled", draws.latency - age) == draws[age].moves)
        for row in range(rows):
            suffix, draw = row - 1 if row else "", draws[row + 1]
            p.invariant(
                hw[f"draw{suffix}"] == draw.data,
                hw[f"factor{suffix}"] == self._params.n - draw.word >> row,
            )
            self._add_row(p, hw[f"partial{row}"], draws[row + 2], row + 1)
        return draws

    def _add_row(self, p: Monitor, register: Word, draw: Draw, rows: int) -> None:
        """``register`` has the sum of the product's first ``rows``, less as many low bits."""
        factor = self._params.n - draw.word
        *_, product = islice(partial_products(draw.data, factor), rows)
        scaled = register >> len(draw.data.bits) - rows
        p.invariant(register == product >> rows, (register == 0) | (scaled < factor[:rows]))

    def _top(self, p: Monitor, hw: Scope, draws: Draws, o: Watch) -> tuple[Word, Word]:
        top = p.word(self._params.wr - 1)
        if not self._has_levels:
            p.invariant(hw.index == top, when=~hw.popping)
        return top, top


class RemainderSampler(_DistinctSampler):
    claim = "The positions are those of `spec.hqc.samplers.sample_remainders`, last to first"
    mutants = (
        Mutant(
            remainder.RemainderSampler._reduce, "self._length - index", "self._length - index[:-1]"
        ),
        Mutant(
            remainder.RemainderSampler._push, "top.eq(pushed)", "top.eq(pushed | (pushed == 0))"
        ),
        Mutant(
            distinct.DistinctSampler._repair, "depth=self._weight - 1", "depth=self._weight - 3"
        ),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._params, longest = design.params, max(design.weights)
        ports = {
            "i": Port("engine.remainder.i", unit="remainder_draws", longest=longest),
            "o": Port("engine.remainder.o", gives=True, unit="remainder", longest=longest),
        }
        super().__init__("remainder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": algebra.sample_remainders(frames["i"].words)[::-1]}

    def _candidate(self, draw: Any, i: Any) -> Any:
        return reduce_draw(draw, self._params.n, i)

    def _push(self, p: Monitor, hw: Scope, i: Watch) -> Draws:
        n = self._params.n
        steps = (((1 << len(i.data.bits)) - 1) // (n - i.port.longest + 1)).bit_length()
        draws = Draws(p, i, steps + 1)
        for age in range(1, draws.latency + 1):
            draw, tags = draws[age], ahead_of(hw, "tags", draws.latency - age)
            p.invariant(tags[0] == draw.moves, tags[1] == draw.final)
            if age <= steps:
                p.invariant(hw[f"modulus{steps - age}"] == n - draw.word)
        divided(p, hw, draws, steps, lambda draw: n - draw.word)
        return draws

    def _top(self, p: Monitor, hw: Scope, draws: Draws, o: Watch) -> tuple[Word, Word]:
        """At most two frames are inside, one of an even turn and one of an odd."""
        draw = draws.oldest
        even, odd = tops = [p.ghost(f"top{parity}", len(draw.word.bits)) for parity in (0, 1)]
        for parity, top in enumerate(tops):
            top.set(draw.word, draw.ends & (draws.turn[0] == parity))
            p.invariant(top < o.port.longest)
        return choose(draws.turn[0], even, odd), choose(o.turn[0], odd, even)
