"""The key's two routines give the positions of ``sample_rejection``, if the draws suffice.

Then each vector is complete within its ``draws - w`` lanes, so no more than ``draws - 2 w`` of
those are rejected. Here the specification's loop runs on through all of them, and the vector is
the first w that it accepts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mc_hw.gates.masked.operation import LANES
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import judge_draw

from ..kem.hqc.sampling import Positions
from ..kem.verdicts import Refuted
from ..logic.word import Word, every, join, merged
from .cuts import CutRun, Gates, all_lanes, lanes
from .sums import holds_for_every_input, sums_to_zero

_DRAW_BITS = 24


def _judge(draw: Any, n: int, earlier: Any = ()) -> list[Word]:
    return merged(lambda: judge_draw(draw, n, earlier))


def _judged(run: CutRun, n: int, draws: Sequence[Word]) -> Iterator[tuple[Word, Word]]:
    """Each draw's position, which is below n, and that it is unbiased."""
    circuit = Gates()
    draw = Word.unknown(circuit, _DRAW_BITS)
    (position, unbiased), checked = _judge(draw, n), set[int]()
    for first in range(0, len(draws), LANES):
        planes, biased = run.until("judged")
        for ours, result in zip(draws[first:], lanes([*biased, *planes]), strict=False):
            names = defaultdict(circuit.variable, zip(ours.bits, draw.bits, strict=True))
            bits = run.circuit.copy(result.bits, circuit, {}, names.__getitem__)
            claim = ((Word(circuit, bits) == position << 1 | ~unbiased) & (position < n)).nonzero
            if claim not in checked and not holds_for_every_input(circuit, claim, run.deadline):
                raise Refuted("a draw's remainder, or whether it is biased, is wrong")
            checked.add(claim)
        planes, biased = run.forget()
        yield from zip(lanes(planes, len(draws) - first), (~b for b in lanes(biased)), strict=False)


def _prove_loop(run: CutRun, n: int) -> None:
    """A turn of the specification's loop, which has any ``value`` that an unbiased draw gave."""
    draw, value = (Word.unknown(run.circuit, _DRAW_BITS) for _ in range(2))
    has_value, has_position = Word.unknown(run.circuit, 2)
    position, unbiased = _judge(draw, n)

    def has(wanted: Word) -> Word:
        run.require("the specification looks for another position", [wanted == position])
        return has_position

    same, accepted = _judge(draw, n, Positions(has))
    is_it = value == position
    keeps = (has_value | accepted & is_it) == (has_value | unbiased & is_it)
    claims = same == position, accepted == unbiased & ~has_position
    given = ~is_it | (has_value == has_position)
    run.require("the rule of acceptance is not the specification's", [*claims, ~given | keeps])


class _Vector:
    """The vector from draw ``start`` on, of which the first lanes count only if ``unused``."""

    def __init__(self, run: CutRun, params: HQCParameters, start: int, unused: Word) -> None:
        self._run, self._w = run, params.w
        self._count, self.spare = params.draws - params.w, params.draws - 2 * params.w
        packed = join(run.inputs[0], LANES)
        if len(packed.bits) < (start + self._count) * _DRAW_BITS:
            raise Refuted("the key's sampler has too few draws")
        draws = packed.pieces(_DRAW_BITS)[start : start + self._count]
        self._positions, unbiased = zip(*_judged(run, params.n, draws), strict=True)
        self._accept([good & unused[t] if t < LANES else good for t, good in enumerate(unbiased)])
        self._count_rejected()
        _prove_loop(run, params.n)

    def _accept(self, eligible: Sequence[Word]) -> None:
        positions = self._positions

        def is_good(t: int) -> Word:
            differs = (~eligible[s] | (positions[s] != positions[t]) for s in range(t))
            return eligible[t] & every(differs)

        found = all_lanes(self._run.until("accepted"), self._count)
        claims = (accepted == is_good(t) for t, accepted in enumerate(found))
        self._run.require("a lane is wrong about whether its draw is accepted", claims)
        self._accepted = all_lanes(self._run.forget(), self._count)

    def _count_rejected(self) -> None:
        for t, count in enumerate(all_lanes(self._run.until("rejected"), self._count)):
            terms = [(1, count), *((1, accepted) for accepted in self._accepted[: t + 1])]
            bits = len(count.bits)
            if self.spare >> bits or not sums_to_zero(self._run.circuit, terms, -t - 1, bits):
                raise Refuted(f"lane {t} does not count the rejected draws")
        self.rejected = all_lanes(self._run.forget(), self._count)

    def is_given(self, groups: Sequence[Sequence[Word]]) -> None:
        """An accepted position's place is its lane less the rejected ones before it."""
        accepted, rejected = self._accepted, self.rejected

        def claim(place: int, position: Word) -> Word:
            near = range(place, min(place + (1 << len(rejected[0].bits)), self._count))
            given = every(rejected[t] <= self.spare for t in near)
            given &= every(rejected[t] == rejected[t - 1] + ~accepted[t] for t in near[1:])
            return ~given | every(
                ~accepted[t] | (rejected[t] != t - place) | (position == self._positions[t])
                for t in near
            )

        claims = (claim(*each) for each in enumerate(all_lanes(groups, self._w)))
        self._run.require("an accepted position is not at its place", claims)


def prove_first(run: CutRun, params: HQCParameters) -> None:
    """Lane t of the last output is set if w of the draws before draw w + t are accepted."""
    if params.draws - 2 * params.w > LANES:
        raise Refuted("a word cannot tell which draws are unused")
    vector = _Vector(run, params, 0, Word.of(run.circuit, -1))
    *groups, (unused,) = run.finish()
    vector.is_given(groups)
    before = vector.rejected[params.w - 1 :]
    claims = (unused[t] == (before[t] <= t if t < vector.spare else 1) for t in range(LANES))
    run.require("a lane is wrong about whether its draw is unused", claims)


def prove_second(run: CutRun, params: HQCParameters) -> None:
    """The second input is the last output of the first routine."""
    _, (unused,) = run.inputs
    _Vector(run, params, params.w, unused).is_given(run.finish())
