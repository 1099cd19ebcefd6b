"""The contract of the power sequence: its registers take the steps of ``polynomial_route``."""

from typing import NamedTuple

from mc_hw.gates.goppa import power_sequence
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, join, select, some
from ...contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ...contracts.memories import Access, is_a_ram, is_written, reads, writes
from ...contracts.shapes import counted, counter, delay_line, elements, falling, folded, stored
from ...monitor import Monitor, Scope
from ...ports import Port, whole
from ...watch import Watch
from ..algebra import McElieceAlgebra
from ..design import ELEMENT_BYTES
from ..field import mapped, scaled, squared
from .polynomial_route import THEOREM, times_y, trace

_HARDWARE = power_sequence.PowerSequence
_FACTOR = "The factor is β, and after its square has been made that, from the highest degree down"
_HORNER = "Each step makes the product times y, plus the power times the factor's next coefficient"
_UNLOADING = 2  # the round after those that make β and β²
_LAG = 2  # from the read of a coefficient to its step


class _Step(NamedTuple):
    """In a cycle in which it ``adds`` a chunk. A round's last step ``copies`` to the power."""

    adds: Word
    chunk: Word
    copies: Word
    unloads: Word


class PowerSequence(FrameByFrame):
    claim = "The words are the traces of β's powers"
    axioms = (THEOREM,)
    mutants = (
        Mutant(_HARDWARE._build, "(final_shift & owed)", "(final_shift & owed & ~self.o.valid)"),
        Mutant(_HARDWARE._multiply, "gate(~unloading, top)", "gate(~unloading & (top != 5), top)"),
        Mutant(_HARDWARE._send, "Mux(sent == 0, t % 2,", "Mux(sent == 0, ~t % 2,"),
    )

    def __init__(self, params: McElieceParameters, folds: int) -> None:
        self._params, self._folds, name = params, min(folds**2, params.t), "engine.goppa_polynomial"
        ports = {
            "i": Port(f"{name}.i", unit="beta", words=params.t, word_bytes=ELEMENT_BYTES),
            "o": Port(
                f"{name}.o", gives=True, unit="powers", words=2 * params.t, word_bytes=ELEMENT_BYTES
            ),
        }
        super().__init__("goppa_polynomial", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        return {"o": algebra.traces(frames["i"].words)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, t = ports["i"], ports["o"], self._params.t
        shifts = hw.shifting
        chunk, steps = counted(p, hw, "chunk", self._folds, shifts)
        index, ends = counted(p, hw, "shifted", t, steps)
        round_, is_over = counted(p, hw, "round", t + 2, ends)
        raises, unloads = (round_ == 0) | (round_ > _UNLOADING), round_ == _UNLOADING
        replaced, pair = i.ends | ends & unloads, ends & raises
        settling = [p.past(replaced, age) for age in (1, 2, 3)]
        raising = [p.past(pair, age) for age in (1, 2, 3)]
        has_all = p.ghost("has_all", 1)
        has_all.set(1, is_over)
        has_all.set(0, o.ends)
        pairs = choose(has_all, t, choose(round_ > _UNLOADING, round_ - _UNLOADING, round_ != 0))
        p.invariant(
            hw.loading + hw.running + sum(settling) + has_all == 1,
            i.lead(o) == ~hw.loading,
            counter(p, hw, "loaded", t) == i.word,
            counter(p, hw, "sent", 2 * t) == o.word,
            hw.owed == o.valid + sum(raising),
            pairs == (o.word >> 1) + hw.owed,
            o.valid | ~o.word[0],
        )
        p.invariant(i.word == 0, when=~hw.loading)
        p.invariant(chunk == 0, index == 0, when=~hw.running)
        p.invariant(round_ == 0, when=hw.loading | has_all)
        p.invariant(~hw.owed, when=(index == t - 1) & (chunk != 0))
        for age, flag in enumerate(raising):
            p.invariant(p.past(chunk, age) == 0, when=flag)
        for age in range(1, _LAG + 1):
            earlier, has_moved = p.past(chunk, age), p.past(shifts, age)
            following = choose(has_moved & (earlier != self._folds - 1), earlier + 1, 0)
            p.invariant(p.past(chunk, age - 1) == following, has_moved | (earlier == 0))
        for name, flags in (("stored", settling), ("raised", raising)):
            p.invariant(*(flag == flags[age - 1] for age, flag in delay_line(hw, name, 3)))

        lagging = (shifts, chunk, shifts & (index == t - 1) & raises, shifts & unloads)
        step = _Step(*(p.past(each, _LAG) for each in lagging))
        for name, value in zip(
            ("adding", "added_chunk", "copying", "leaving"), lagging, strict=True
        ):
            first = "unloading" if name == "leaving" else f"{name}_in1"
            if name in hw:
                p.invariant(hw[first] == p.past(value), hw[name] == p.past(value, _LAG))
        for age in range(_LAG):
            is_same = p.past(lagging[-1], age) == p.past(lagging[-1], age + 1)
            p.invariant(is_same, when=p.past(chunk, age))
        p.invariant(~hw.loading, ~has_all | raising[0], when=p.past(shifts))
        for age in range(1, _LAG + 1):
            is_late = hw.running & unloads | some(settling[:age])
            p.invariant(is_late, when=p.past(lagging[-1], age))
        p.invariant(~hw.running | unloads, when=p.past(hw["factor.write.en"]))
        power, top = self._multiply(p, hw, step)
        self._factor(p, hw, i, step, index=index, top=top, unloads=unloads)
        self._send(p, hw, o, power, raised=raising[-1])
        follows(p, o, ports, whole("i"))
        return Patience(
            5, rank=join([*falling(chunk), *falling(index), *falling(round_), ~has_all])
        )

    def _multiply(self, p: Monitor, hw: Scope, step: _Step) -> tuple[list[Word], Word]:
        """Returns the power, and the product's highest coefficient."""
        params, folds, m, t = self._params, self._folds, self._params.m, self._params.t
        product, before = ([p.ghost(n, m) for _ in range(t)] for n in ("product", "before"))
        power = [p.ghost("power", m, int(degree == 0)) for degree in range(t)]
        turned = p.ghost("turned", (folds - 1).bit_length())
        turned.set(choose(turned == folds - 1, 0, turned + 1), step.adds)
        old = [choose(turned, then, now) for then, now in zip(before, product, strict=True)]
        top = choose(step.unloads, 0, old[-1])
        raised = times_y(params, old, top)
        multiples = [hw[f"scalar{bit}"] for bit in range(m)]
        front = elements(hw, "power", m)
        for degree in range(t):
            lane, chunk = divmod(degree, folds)
            is_due = step.adds & (turned == chunk)
            total = raised[degree] ^ mapped(multiples, front[lane])
            p.invariant(old[degree] == product[degree], when=turned <= chunk)
            before[degree].set(old[degree])
            product[degree].set(choose(step.copies, 0, total), is_due)
            power[degree].set(total, is_due & step.copies)
            product[degree].set(0, hw.loading)
            power[degree].set(int(degree == 0), hw.loading)
        for name, vector in (("product", product), ("power", power)):
            ring = folded(hw, name, m, folds)
            for degree, value in enumerate(vector):
                lane, chunk = divmod(degree, folds)
                places = [ring[lane * folds + (chunk - turn) % folds] for turn in range(folds)]
                p.promise(_HORNER, select(turned, places) == value)
        p.invariant(turned == step.chunk, ~step.adds | ~hw.loading)
        p.invariant(step.adds | ~step.copies, p.past(hw.shifting) | ~hw.copying_in1)
        if folds > 1:
            p.invariant(step.unloads == p.past(step.unloads), when=turned)
            p.invariant(hw.top == top, when=turned)
            for lane, passed in enumerate(elements(hw, "passed", m)[: -(-t // folds)]):
                p.invariant(
                    passed == select(turned, [0, *before[lane * folds :][: folds - 1]]),
                    when=(turned != 0) & (turned + lane * folds < t),
                )
        return [*power], product[-1]

    def _factor(
        self, p: Monitor, hw: Scope, i: Watch, step: _Step, *, index: Word, top: Word, unloads: Word
    ) -> None:
        params, memory = self._params, hw / "factor"
        is_a_ram(p, memory)
        reads_it = hw.shifting & ~unloads
        p.invariant(hw.added_index_in1 == p.past(index), hw.added_index == p.past(index, _LAG))
        squares = Access(step.unloads & (step.chunk == 0), p.past(index, _LAG), top)
        writes(p, _FACTOR, memory, Access(i.moves, params.t - 1 - i.word, i.data), squares)
        scalar = choose(
            p.past(hw.shifting & unloads), 0, reads(p, _FACTOR, memory, Access(reads_it, index))
        )
        p.require(_FACTOR, ~is_written(p, memory), ~hw.unloading, when=reads_it)
        for bit in range(params.m):
            p.becomes(_FACTOR, hw[f"scalar{bit}"], scaled(params.field, scalar, 1 << bit))

    def _send(self, p: Monitor, hw: Scope, o: Watch, power: list[Word], *, raised: Word) -> None:
        params, memory = self._params, hw / "traces"
        odd = p.ghost("odd", params.m)
        odd.set(trace(params, power), raised)
        half, root = p.index("tracked_trace", params.t), p.ghost("root", params.m)
        root.set(o.data, o.moves & (o.word == half))
        p.invariant(stored(memory, half) == root, when=o.word > half)
        p.invariant(memory.enable == p.past(o.moves), hw.odd == odd)
        p.invariant(~p.past(o.moves), when=hw.owed & ~o.word[0])
        is_read = memory["reads.0.data"] == stored(memory, o.word >> 1)
        p.invariant(is_read, when=o.valid & ~o.word[0])
        even = choose(half, squared(params.field, root), params.t % 2)
        p.promise(self.claim, o.data == odd, when=o.valid & o.word[0])
        p.promise(self.claim, o.data == even, when=o.valid & (o.word == 2 * half))
