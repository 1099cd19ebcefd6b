"""The decoder's ``WideEvaluator``: the terms c_j · P^j for each power P of a stride, in lanes."""

from collections import Counter
from collections.abc import Sequence

from mc_hw.gates.gf.arithmetic import primitive
from mc_hw.gates.goppa.lanes import FourierLanes, lanes_for
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, select
from ..contracts.shapes import ahead_of, counter, elements, falling
from ..monitor import Monitor, Scope
from ..verdicts import Refuted
from ..watch import Watch
from .field import mapped, scaled
from .lemmas import check_lanes
from .wiring import Tasks

_TERMS = "The terms are the coefficients, each times its power of the stride at every step"
_WORDS = "Each word has its point, and the lanes' values there or whether they are zero"


class WideScan:
    """The hardware's choice of lanes is only a hint: all that follows from it is checked."""

    def __init__(self, params: McElieceParameters) -> None:
        self._params, self._lanes = params, lanes_for(params.field)
        field, lanes, alpha = params.field, self._lanes, primitive(params.field).power(1)
        self._first, self._ratio, self._stride = (
            field.power(alpha, exponent) for exponent in (lanes.first, lanes.ratio, lanes.stride)
        )
        self.offsets = [field.power(self._ratio, lane) for lane in range(lanes.count)]
        self._basis = [lanes.basis.coordinates[1 << bit] for bit in range(params.m)]
        self._steps = -(-(params.q - 1) // lanes.count)
        self._fresh = params.q - 1 - lanes.count * (self._steps - 1)

    def _check_points(self) -> None:
        field, base, points = self._params.field, self._first, [0]
        for _ in range(self._steps):
            points += [field.multiply(base, offset) for offset in self.offsets]
            base = field.multiply(base, self._stride)
        if Counter(points[: self._params.q]) != Counter(range(self._params.q)):
            raise Refuted("the search does not try each element once")

    def prove(self, p: Monitor, hw: Scope, i: Watch, tasks: Tasks, scanned: Word) -> list[Word]:
        """Returns the rank."""
        self._check_points()
        field, count, searching = self._params.field, self._lanes.count, tasks.searching
        scanning, number = p.ghost("scanning", 1), p.ghost("step", self._steps.bit_length())
        lane, at_zero = p.ghost("lane", (count - 1).bit_length()), number == self._steps
        base, point = (p.ghost(name, field.bits, self._first) for name in ("base", "point"))
        step = scanning & (searching | (lane == count - 1) | at_zero)
        scanning.set(1, i.ends)
        scanning.set(0, at_zero)
        number.set(choose(at_zero, 0, number + 1), step)
        lane.set(choose(step, 0, lane + 1), scanning)
        point.set(scaled(field, point, self._ratio))
        for ghost in (base, point):
            ghost.set(scaled(field, base, self._stride), step)
            ghost.set(self._first, ~scanning)
        p.invariant(
            hw.scanning == scanning,
            hw.at_zero == at_zero,
            counter(p, hw, "scanned", self._steps) == choose(at_zero, 0, number),
            counter(p, hw, "lane", count) == lane,
            counter(p, hw, "loaded", self._params.t) == i.word,
        )
        p.invariant(hw.base == base, hw.point == point, when=scanning)
        p.invariant(number == 0, when=~scanning)
        p.invariant(lane == 0, when=~scanning | searching | at_zero)

        self._terms(p, hw, i, scanning, step, to_zero=step & (number == self._steps - 1))
        wanted = choose(
            at_zero, 1, choose(number == self._steps - 1, (1 << self._fresh) - 1, (1 << count) - 1)
        )
        self._words(p, hw, choose(at_zero, 0, point), lane, wanted, scanning)
        flight = self._flight(p, hw, scanning, at_zero, tasks, scanned)
        return [*flight, *falling(lane), *falling(number), scanning]

    def _terms(
        self, p: Monitor, hw: Scope, i: Watch, scanning: Word, step: Word, *, to_zero: Word
    ) -> None:
        """They follow a cycle behind. The coefficients shift in below the leading 1."""
        field, t = self._params.field, self._params.t
        loads, steps, vanishes, incoming = map(p.past, (i.moves, step, to_zero, i.data))
        terms = [p.ghost(f"term{j}", field.bits) for j in range(t + 1)]
        for j, (term, shifted) in enumerate(
            zip(terms, [*terms[1:t], incoming, p.word(1)], strict=True)
        ):
            term.set(scaled(field, term, field.power(self._stride, j)), steps)
            term.set(shifted, loads)
            term.set(0, vanishes & (j > 0))
        p.invariant(
            hw.moving == loads | steps,
            hw.scaling == p.past(scanning),
            hw.vanishing == vanishes,
            ~loads | ~p.past(scanning),
            ~steps | p.past(scanning),
        )
        p.invariant(hw.incoming == mapped(self._basis, incoming), when=loads)
        held = elements(hw, "term", field.bits)
        p.promise(
            _TERMS,
            *(ours == mapped(self._basis, term) for ours, term in zip(held, terms, strict=True)),
        )
        factors = [field.multiply(self._first, offset) for offset in self.offsets]
        check_lanes(
            p,
            field,
            held,
            self._values(hw),
            self._lanes.latency,
            factors=factors,
            basis=self._basis,
        )

    def _values(self, hw: Scope) -> Sequence[Word]:
        if isinstance(self._lanes, FourierLanes):
            return elements(hw, "transform5_", self._params.m)
        return [hw[f"lane{lane}"] for lane in range(self._lanes.count)]

    def _words(
        self, p: Monitor, hw: Scope, point: Word, lane: Word, wanted: Word, scanning: Word
    ) -> None:
        lag, values = 1 + self._lanes.latency, self._values(hw)
        for name, value, cycles in (
            ("wanted", wanted, lag),
            ("chosen_lane", lane, lag),
            ("points", point, lag + 1),
        ):
            for age in range(1, cycles + 1):
                p.invariant(
                    ahead_of(hw, name, cycles - age) == p.past(value, age),
                    when=p.past(scanning, age),
                )
        is_due = p.past(scanning, lag)
        p.invariant(*(p.past(lane, age) < len(values) for age in range(1, lag + 1)))
        flags = join([value == 0 for value in values]) & p.past(wanted, lag)
        zeros, o = hw / "zeros.payload", hw / "o.payload"
        p.becomes(_WORDS, zeros.flags, flags, when=is_due)
        p.becomes(_WORDS, zeros.tag, p.past(point, lag), when=is_due)
        p.becomes(_WORDS, hw.chosen, select(p.past(lane, lag), values), when=is_due)
        p.becomes(_WORDS, mapped(self._basis, o.value), hw.chosen)
        p.becomes(_WORDS, o.point, zeros.tag)

    def _flight(
        self, p: Monitor, hw: Scope, scanning: Word, at_zero: Word, tasks: Tasks, scanned: Word
    ) -> list[Word]:
        """A task has one run of words, which ends with that for zero."""
        cycles = 2 + self._lanes.latency
        stages = [
            (ahead_of(hw, "valid", cycles - age), ahead_of(hw, "last", cycles - age))
            for age in range(1, cycles + 1)
        ]
        for age, (valid, last) in enumerate(stages, 1):
            p.invariant(valid == p.past(scanning, age), last == p.past(at_zero, age), valid | ~last)
        stages.append((hw.giving, hw.giving & hw["o.payload.last"]))
        p.invariant(~tasks.searching, when=hw.giving)
        p.becomes(_WORDS, hw.giving, stages[-2][0] & ~tasks.searching)
        is_behind = scanning
        for valid, last in stages:
            p.invariant(is_behind != last, when=valid)
            is_behind |= last
        p.invariant(is_behind == tasks.polynomial.fed & ~scanned)
        return [last for _, last in stages[::-1]]
