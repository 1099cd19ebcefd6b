"""The decoder's sums: one of the 2t, from the points to the port."""

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, select, some
from ..contracts.shapes import ahead_of, counter, falling, folded, stored
from ..monitor import Monitor, Scope
from ..premises import ONE_DECODING
from ..watch import Watch
from .chunks import CHUNKS, Chunks
from .field import squared
from .walk import Walk
from .wiring import Tasks

_CLAIM = "Sum j is that of weight² · point^j, over this walk and those that it was held from"


class Sums:
    """Sum ``number`` is ``total`` so far. It is ``owing`` those of a walk that is over."""

    def __init__(self, p: Monitor, hw: Scope, params: McElieceParameters, folds: int) -> None:
        self._p, self._hw, self._params = p, hw, params
        self._chunks, self._moves = 2 * folds, hw["i.valid"] & hw["i.ready"]
        self._powers = Chunks(p, hw, params, folds, "sum", count=2 * folds, start=self._taken(1))
        self._size = self._chunks * self._powers.lanes
        self.number = p.index("tracked_sum", 2 * params.t)
        self.total = p.ghost("total", params.m)
        self._ask()
        self._add_up()

    def _taken(self, age: int) -> Word:
        return self._p.past(self._moves, age)

    def _ask(self) -> None:
        p, hw, chunks = self._p, self._hw, self._chunks
        resting = some(self._taken(age) for age in range(1, chunks))
        p.invariant(
            hw.resting == resting,
            counter(p, hw, "rest", chunks - 1) == choose(resting, self._powers.number(0), 0),
            hw.taken == self._taken(1),
        )
        p.becomes(CHUNKS, hw.taken_point, hw["i.payload.point"])
        p.becomes(CHUNKS, hw.taken_weight, squared(self._params.field, hw["i.payload.weight"]))
        self._powers.step(hw.taken_point, hw.taken_weight)

    def _add_up(self) -> None:
        p, hw, t, chunks = self._p, self._hw, self._params.t, self._chunks
        first, total = self._powers.latency + 2, self.total
        lane, chunk = divmod(self.number, chunks)
        is_ours = select(chunk, [self._taken(first + n) for n in range(chunks)])
        total.set(total ^ select(lane, self._powers.column), is_ours)

        self.ends = self._moves & hw["i.payload.last"]
        ending = [p.past(self.ends, age) for age in range(1, first + chunks)]
        for age, flag in enumerate(ending, 1):
            p.invariant(ahead_of(hw, "summed", len(ending) - age) == flag)
            p.invariant(self._taken(age), *(~self._taken(n) for n in range(1, age)), when=flag)
        self.sent = sent = counter(p, hw, "sent", self._size)
        p.invariant(
            hw.listening + sum(ending) + hw.sending == 1,
            hw["o.valid"] == hw.sending & (sent < 2 * t),
            hw.sending | (sent == 0),
        )
        p.invariant(*(~self._taken(age) for age in range(1, first + chunks)), when=hw.sending)
        self.owing = some(ending) | hw["o.valid"]

        holds = p.ghost("holds", 1)
        holds.set(hw["i.payload.hold"], self.ends)
        step = hw.sending & (hw["o.ready"] | ~hw["o.valid"])
        total.set(0, step & (sent == self._size - 1) & ~holds)
        in_order = folded(hw, "sum", self._params.m, chunks)
        passed = sent > self.number
        adding = self.number - chunk + (chunk - self._powers.number(first - 1)) % chunks
        index = choose(hw.sending, self.number - sent + (self._size & -passed), adding)
        p.invariant(hw.hold == holds, select(index, in_order) == choose(passed & ~holds, 0, total))
        resting = [self._taken(age) for age in reversed(range(1, chunks))]
        self.rank = [*resting, *falling(sent), hw.sending, *ending[::-1]]

    def deliver(self, o: Watch, job: Watch, tasks: Tasks, walk: Walk, engine: Scope) -> None:
        """To the port ``o``, which has a frame for each of the terms' ``job``."""
        p, hw, ones = self._p, self._hw, tasks.summing_ones
        is_open, others = (
            walk.of("terms", "all_ones"),
            tasks.matrix | tasks.under_way(tasks.listing),
        )
        if "left" in tasks.sources:
            p.assume(ONE_DECODING, ~o.has_job, when=others | tasks.sources["left"].starts)
        for age in range(1, self._powers.latency + self._chunks + 2):
            p.invariant(is_open | self.owing, when=self._taken(age))
        held = tasks.under_way(tasks.terms) & job.latest_job["hold"]
        p.require(
            "the sums are held if the job says so", hw["i.payload.hold"] == held, when=self.ends
        )
        p.assume(ONE_DECODING, job.lead(o) <= 1, when=job.valid)
        is_tracked = o.valid & (o.word == self.number)
        if tasks.all_ones is None:
            p.invariant(
                job.lead(o) == is_open + self.owing, o.word == choose(o.valid, self.sent, 0)
            )
            p.promise(_CLAIM, o.data == self.total, when=is_tracked)
            return
        complement, t = engine / "complement", self._params.t
        p.assume(ONE_DECODING, ~o.has_job, when=tasks.all_ones.job.valid)
        leaving, index = o.valid & o.final, counter(p, complement, "index", 2 * t)
        p.invariant(
            index == choose(hw["o.valid"], self.sent, 0),
            job.lead(o) == choose(ones, 0, is_open + self.owing) + leaving,
            choose(leaving, 0, o.word + o.valid) == choose(ones, 0, index),
        )
        p.invariant(ones, when=walk.of("all_ones"))
        p.invariant(~walk.of("terms"), ~tasks.under_way(tasks.terms), when=ones)
        p.invariant(is_open + self.owing == 1, ~o.valid, p.past(tasks.all_ones.on), when=ones)
        p.invariant(~p.past(job["hold"]), when=ones)
        p.invariant(~self.owing, ~is_open, when=p.past(tasks.all_ones.on) & ~ones)

        passes = hw["o.valid"] & hw["o.ready"] & (index == self.number)
        result, one = (p.ghost(name, self._params.m) for name in ("result", "one"))
        known = p.ghost("one_known", 1)
        result.set(self.total, passes)
        one.set(self.total, passes & ones)
        known.set(1, passes & ones)
        p.invariant(stored(complement / "ones", self.number) == one, when=known)
        p.invariant(p.past(tasks.all_ones.on), when=complement["ones.enable"])
        p.invariant(complement.element == result, when=is_tracked)
        p.invariant(complement["ones.reads.0.data"] == one, when=is_tracked & known)
        flipped = result ^ one & -complement.complemented
        p.promise(_CLAIM, ~known | (o.data == flipped), when=is_tracked)
