"""The contract of the sampler of y and x."""

from typing import Any

from mc_hw.gates.sampling import rejection
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import judge_draw

from ...logic.word import Word, choose, join, merged
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import ahead_of, counter, stored
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Watch
from .algebra import HQCAlgebra
from .design import HQCDesign
from .sampling import Draw, Draws, History, Positions, Recent, divided


class Loop:
    """The loop of ``sample_rejection``, twice for each frame, a draw at a time.

    It has ``total`` positions, of which ``held`` are of the vector under way.
    """

    def __init__(self, p: Monitor, params: HQCParameters) -> None:
        self._p, self._params = p, params
        self.bits = (params.n - 1).bit_length()
        self.total = p.ghost("total", (2 * params.w).bit_length())
        self.held = p.ghost("held", params.w.bit_length())
        self.complete = self.total == 2 * params.w

    def step(self, draw: Draw, good: Word) -> None:
        p, params, w = self._p, self._params, self._params.w
        self.accepts = draw.moves & ~self.complete & good
        self.held.set(choose(self.held == w - 1, 0, self.held + 1), self.accepts)
        self.total.set(self.total + 1, self.accepts)
        self.held.set(0, draw.ends)
        self.total.set(0, draw.ends)
        self.completes = self.total + self.accepts == 2 * w

        self.rejected = draw.word - self.total
        self.may_suffice = self.complete | (self.rejected <= params.draws - 2 * w)
        p.invariant(self.total <= 2 * w, self.rejected >= 0, self.held < w)
        p.invariant(
            self.held == choose(self.total < w, self.total, self.total - w), when=~self.complete
        )


class _Model(Loop):
    """The loop, with the positions of the ``vector`` under way."""

    def __init__(self, p: Monitor, params: HQCParameters, draw: Draw) -> None:
        super().__init__(p, params)
        ages = range(params.w - 1)
        entries = [p.ghost(f"vector{age}", self.bits) for age in ages]
        self.vector = Recent(p, entries, join([self.held > age for age in ages]))
        data: Any = draw.data
        self.position, good = merged(lambda: judge_draw(data, params.n, Positions(self.vector.has)))
        self.step(draw, good)
        for entry, newer in zip(entries, [self.position, *entries], strict=False):
            entry.set(newer, self.accepts)


class RejectionSampler(FrameByFrame):
    claim = "The positions are those of `spec.hqc.sample_rejection`, twice, if the draws suffice"
    mutants: tuple[Mutant, ...] = (
        Mutant(rejection.RejectionSampler._filter, "longest_vector - 1", "longest_vector - 4"),
        Mutant(rejection.RejectionSampler._filter, "held.eq(0), ", ""),
        Mutant(rejection.RejectionSampler._build, "candidate < self", "candidate <= self"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._params = params = design.params
        self._smallest_n = design.levels[-1].params.n
        if len(design.levels) > 1:
            own, highest = "self._weights.now(lambda weight: weight - 2)", "self._weight - 2"
            self.mutants += (Mutant(rejection.RejectionSampler._filter, own, highest),)
        ports = {
            "i": Port("engine.rejection.i", unit="rejection_draws", words=params.draws),
            "o": Port(
                "engine.rejection.o",
                gives=True,
                unit="rejection",
                words=2 * params.w,
                last_every=params.w,
            ),
        }
        super().__init__("rejection", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        y, x = algebra.sample_rejection(frames["i"].words)
        return {"o": y + x}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, n = ports["i"], ports["o"], self._params.n
        draws = self._reduce(p, hw, i)
        model = _Model(p, self._params, draws.oldest)
        filling, filled = i.ready | draws.draining, hw.settled | hw.sending
        p.invariant(i.ready + draws.draining + hw.settled + hw.sending == 1)
        p.invariant(model.total == 0, when=filled)
        self._filter(p, hw, draws, model, filling)
        sending_next = self._send(p, hw, o)
        p.invariant(draws.lead(o) == sending_next + filled)

        number = p.index("tracked_word", o.port.length({}))
        expected, sufficed = p.ghost("expected", model.bits), p.ghost("sufficed", 1)
        expected.set(model.position, model.accepts & draws.tracked & (model.total == number))
        sufficed.set(model.completes, draws.oldest.ends & draws.tracked)

        found = draws.tracked & model.may_suffice & (model.total > number)
        kept = filled & (o.turns_since_tracked + sending_next == 0) & sufficed
        p.invariant(expected < n)
        p.invariant(stored(hw / "accepted", number) == expected, when=found | kept)
        follows(p, o, ports, whole("i"))
        p.promise("the model has seen the whole frame", draws.lead(o) > 0, when=o.valid)
        p.promise(
            self.claim,
            o.data == expected,
            o.data < n,
            when=o.valid & o.tracked & (o.word == number) & sufficed,
        )
        return Patience(draws.latency + 4)

    def _reduce(self, p: Monitor, hw: Scope, i: Watch) -> Draws:
        n = self._params.n
        steps = (((1 << len(i.data.bits)) - 1) // self._smallest_n).bit_length()
        draws = Draws(p, i, steps + 2)
        p.invariant(counter(p, hw, "drawn", self._params.draws) == i.word)
        divided(p, hw, draws, steps, lambda _: n)

        def is_unbiased(draw: Any) -> Word:
            return merged(lambda: judge_draw(draw, n, ())[1:])[0]

        for age in range(1, draws.latency + 1):
            to_go, draw = draws.latency - age, draws[age]
            p.invariant(ahead_of(hw, "deciding", to_go) == draw.moves)
            p.invariant(ahead_of(hw, "settled", to_go + 1) == draw.ends)
            if age > 1:
                unbiased = ahead_of(hw, "unbiased", to_go)
                p.invariant(unbiased == is_unbiased(draw.data), when=draw.moves)
        return draws

    def _filter(self, p: Monitor, hw: Scope, draws: Draws, model: _Model, filling: Word) -> None:
        """The history is too short for a frame whose draws run out, so only others are followed."""
        history, vector = History(p, hw / "history"), model.vector
        in_step = filling & model.may_suffice & ~model.complete
        p.invariant(hw.position == model.position, hw.position < self._params.n)
        p.invariant(hw.total <= draws.oldest.word, when=filling)
        p.invariant(hw.total >= model.total, when=model.complete)
        p.invariant(
            hw.total == model.total,
            hw.held == model.held,
            hw.one_missing == (model.held == self._params.w - 1),
            ~hw.finished | (model.held == 0),
            hw.finished | history.spans_at_most(model.held + model.rejected),
            when=in_step,
        )

        def agree_on(position: Word) -> Word:
            history.follow(position, p.past(position), push=hw.deciding)
            vector.follow(position, p.past(position), push=model.accepts)
            return ~in_step | (vector.has(position) == ~hw.finished & history.has(position))

        history.probed_for(hw.reduced0)
        p.for_all(model.bits, agree_on, hw.reduced0)
        duplicate = hw["history.seen"] & ~hw.finished & ~hw.finished_before | hw.repeats_previous
        p.invariant(duplicate == vector.has(hw.position), when=in_step & hw.deciding)
        vector.alike(hw.position, model.position)
        p.invariant(hw.accept == model.accepts, when=in_step)

    def _send(self, p: Monitor, hw: Scope, o: Watch) -> Word:
        """Returns that the word on ``o`` is the final one of the frame before the memory's."""
        w = self._params.w
        sent, of_vector = counter(p, hw, "sent", 2 * w), counter(p, hw, "sent_of_vector", w)
        is_next, number = o.ahead(o.valid)
        p.invariant(sent == number, of_vector == choose(sent < w, sent, sent - w))
        p.invariant(choose(hw.sending, ~hw["accepted.enable"], sent == 0))
        return is_next
