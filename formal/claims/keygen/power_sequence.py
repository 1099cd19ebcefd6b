"""The powers of β, from which the Goppa polynomial comes."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import xor

from amaranth import Cat, Mux, Value

from mc_hw.gates.goppa.power_sequence import PowerSequence
from mc_hw.gates.prim.logic import gate, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import (
    FEW,
    GF4,
    counts,
    cut_memories,
    element,
    folded,
    pack,
    ring,
    scaled,
    split,
    square,
    times_constant,
    unpack,
)

_Extension = Sequence[tuple[int, int]]


def _product(field: Field, a: Sequence[int], b: Sequence[int], extension: _Extension) -> list[int]:
    """By the schoolbook product, and then a long division."""
    t, product = len(a), [0] * (len(a) + len(b) - 1)
    for (i, x), (j, y) in itertools.product(enumerate(a), enumerate(b)):
        product[i + j] ^= field.multiply(x, y)
    while len(product) > t:
        top = product.pop()
        for degree, coefficient in extension:
            product[len(product) - t + degree] ^= field.multiply(top, coefficient)
    return product


def _trace(field: Field, a: Sequence[int], extension: _Extension) -> int:
    """That of the matrix which multiplies by ``a``."""
    trace = 0
    for degree in range(len(a)):
        trace, a = trace ^ a[degree], _product(field, a, [0, 1], extension)
    return trace


def _traces_of_y(field: Field, t: int, extension: _Extension) -> list[int]:
    """As ``_trace`` of each power of y, whose matrices share their columns."""
    powers = [[1] + [0] * (t - 1)]
    for _ in range(2 * t):
        powers.append(_product(field, powers[-1], [0, 1], extension))
    return [reduce(xor, (powers[j + i][i] for i in range(t))) for j in range(t)]


def _schedule(h: Harness, s: Scope, t: int, folds: int) -> Value:
    """Returns the chunk that is being added to."""
    i, o, factor = s.port.i, s.port.o, s.factor.port
    counts(h, s, "loaded", t, transfer(i))
    chunk = counts(h, s, "chunk", folds, s.shifting)
    counts(h, s, "shifted", t, s.shifting & (chunk == folds - 1))
    closing = h.let(s.shifting & (s.shifted == t - 1))
    counts(h, s, "round", t + 2, closing & (chunk == folds - 1))
    counts(h, s, "sent", 2 * t, transfer(o))
    raises = closing & (s["round"] != 1) & (s["round"] != 2)
    h.require(s.adding == h.past(s.shifting, 2), s.copying == h.past(raises, 2))
    h.require(s.raised == h.past(raises & (chunk == folds - 1), 3), ~(closing & s.owed))
    h.require(s.leaving == h.past(s.shifting & (s["round"] == 2), 2))
    h.require(factor.read.addr == s.shifted, o.p.last == (s.sent == 2 * t - 1))
    h.require(factor.write.en == transfer(i) | (s.leaving & h.past(chunk == 0, 2)))
    h.require(factor.write.addr == Mux(s.loading, t - 1 - s.loaded, h.past(s.shifted, 2)))
    return h.past(chunk, 2)


def _horner(h: Harness, field: Field, t: int, extension: _Extension, folds: int) -> None:
    dut, s = h.add(PowerSequence(field, t=t, extension=extension, folds=folds))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    chunk, factor, traces = _schedule(h, s, t, folds), s.factor.port, s.traces.port
    power, product = (ring(s, name, field, folds) for name in ("power", "product"))
    terms = scaled(h, field, h.past(gate(~s.unloading, factor.read.data)), power[0])
    top = element(product[(t - 1) % folds], (t - 1) // folds)
    h.require(factor.write.data == Mux(s.loading, dut.i.payload, top))
    top = gate(~s.leaving, top)
    if folds > 1:
        top = h.let(Mux(chunk == 0, top, s.top))
        h.require(s.top == h.past(top))
    carries = [(degree, times_constant(h, field, by, top)) for degree, by in extension]
    for bit in range(field.bits):
        below = Mux(chunk == 0, Cat(0, product[-1][bit][:-1]), h.past(product[0][bit]))
        carry = xor_all((c[bit] & (chunk == d % folds)) << d // folds for d, c in carries)
        total = h.let(below ^ carry ^ terms[bit], len(below))
        for vector, back, first in (
            (product, gate(~s.copying, total), 0),
            (power, Mux(s.copying, total, power[0][bit]), int(bit == 0)),
        ):
            planes = [planes[bit] for planes in vector]
            turned = Mux(s.adding, Cat(*planes[1:], back), Cat(planes))
            h.require(Cat(planes) == h.past(Mux(s.loading, first, turned)))

    parts = (
        times_constant(h, field, trace, element(power[j % folds], j // folds))
        for j, trace in enumerate(_traces_of_y(field, t, extension))
        if trace
    )
    h.require(s.odd == h.past(Mux(s.raised, xor_all(parts), s.odd)))
    even = Mux(s.sent == 0, t % 2, square(h, field, traces.read.data))
    h.require(dut.o.p.element == Mux(s.sent[0], s.odd, even), traces.read.addr == s.sent // 2)
    h.require(traces.write.addr == s.sent, traces.write.data == dut.o.p.element)
    h.require(traces.write.en == transfer(dut.o))
    h.cover(s.raised & s.odd.any())


def _traces(field: Field, beta: Sequence[int], extension: _Extension) -> Iterator[int]:
    power = [1] + [0] * (len(beta) - 1)
    for _ in range(2 * len(beta)):
        yield _trace(field, power, extension)
        power = _product(field, power, beta, extension)


def _whole(h: Harness, t: int, folds: int, runs: int, *, stalls: bool) -> None:
    field, extension = GF4, [*((degree, 1) for degree in range(1, t)), (0, 2)]

    def sequence(beta: int) -> int:
        return pack([*_traces(field, unpack(beta, field.bits, t), extension)], field.bits)

    dut, _ = h.add(PowerSequence(field, t=t, extension=extension, folds=folds))
    betas = [h.constant(t * field.bits) for _ in range(runs)]
    h.send(dut.i, [word for beta in betas for word in split(beta, field.bits)], stalls=stalls)
    words = [
        Cat(term, j == 2 * t - 1)
        for beta in betas
        for j, term in enumerate(split(h.table(sequence, beta, 2 * t * field.bits), field.bits))
    ]
    h.expect(dut.o, words, stalls=stalls)


def proofs() -> Iterator[Proof]:
    stale = Mutant(PowerSequence._multiply, "gate(~unloading, top)", "top")
    hasty = Mutant(PowerSequence._build, "running & ~(final_shift & owed)", "running")
    forgetful = Mutant(PowerSequence._times_y, "Mux(chunk == 0, top, held)", "top")
    for name, cases, t, folds, runs, stalls, cycles, mutant in (
        ("whole-twice", "any two β in a row", 3, 1, 2, False, 90, stale),
        ("whole-stalled", "any β under any stalls", 2, 1, 1, True, 36, hasty),
        ("whole-folded", "any two β in a row", 3, 2, 2, False, 112, forgetful),
    ):
        yield Proof(
            name=f"power-sequence/{name}",
            claim=f"For {cases}, the output is the traces of β^j mod F, j < 2t",
            config=folded(f"GF(4), t = {t}", folds),
            size="reduced",
            build=partial(_whole, t=t, folds=folds, runs=runs, stalls=stalls),
            method=Bounded(cycles),
            assumptions=(FIRST_USE,) * (runs == 1) + (NO_STALLS,) * (not stalls),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    short = [(degree, factor) for degree, factor in params.extension if degree < FEW]
    folds = min(config.folds**2, params.t)
    horner = partial(_horner, field=params.field)
    # The parity of k matters only to a term y^(t - k) of F with an even k.
    parity = Mutant(PowerSequence._traces_of_y, "k % 2 * ", "")
    has_even = any(degree and (FEW - degree) % 2 == 0 for degree, _ in short)
    yield Proof(
        name=f"power-sequence/horner/{params.name}",
        claim="A step multiplies the product by y mod F and adds the power times the factor's next "
        "coefficient, chunk by chunk; t steps make the next power, or β², which becomes the "
        "factor; an odd output is the power's trace, and an even one the square of an earlier one",
        config=folded(f"GF(2^{params.m}), t = {params.t}", folds),
        build=partial(horner, t=params.t, extension=params.extension, folds=folds),
        shallow=partial(horner, t=FEW, extension=short, folds=min(folds, 2)),
        method=Induction(3),
        sweep=True,
        mutants=(
            Mutant(PowerSequence._multiply, "element(t - 1)", "element(0)"),
            Mutant(PowerSequence._traces_of_y, "[self._t % 2]", "[2]"),
            *[parity] * has_even,
        ),
    )
