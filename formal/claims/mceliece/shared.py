"""The model's arithmetic on signals, and what else the families share."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import cast

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates.prim.logic import ceil_div, gate, xor_all
from mc_hw.spec import Field, McElieceParameters

from ...harness import Harness, Scope

GF4, GF8, GF16 = Field(0b111), Field(0b1011), Field(0b10011)

# A t for covers and mutants where Yosys takes long over the real one. The field stays real.
FEW = 5

Planes = Sequence[Value]


def toy(**sizes: object) -> McElieceParameters:
    """Just the sizes that one function reads: the smallest valid set is too large to tabulate."""
    return cast(McElieceParameters, SimpleNamespace(**sizes))


def pack(elements: Sequence[int], bits: int) -> int:
    return sum(element << bits * index for index, element in enumerate(elements))


def unpack(packed: int, bits: int, count: int) -> list[int]:
    return [packed >> bits * index & (1 << bits) - 1 for index in range(count)]


def split(value: Value, bits: int) -> list[Value]:
    return [value[start : start + bits] for start in range(0, len(value), bits)]


def element(planes: Planes, index: int) -> Value:
    return Cat(plane[index] for plane in planes)


def linear(h: Harness, function: Callable[[int], int], a: Value) -> Signal:
    """``function(a)``, for a function that is linear over GF(2)."""
    return h.let(xor_all(gate(bit, function(1 << i)) for i, bit in enumerate(a)), len(a))


def times_constant(h: Harness, field: Field, factor: int, a: Value) -> Signal:
    return linear(h, lambda x: field.multiply(factor, x), a)


def square(h: Harness, field: Field, a: Value) -> Signal:
    return linear(h, lambda x: field.multiply(x, x), a)


def scaled(h: Harness, field: Field, scalar: Value, planes: Planes) -> list[Signal]:
    """A vector times a scalar: the model's product, expanded by linearity."""
    rows = [times_constant(h, field, 1 << i, scalar) for i in range(field.bits)]
    return [
        h.let(xor_all(gate(row[bit], plane) for row, plane in zip(rows, planes, strict=True)))
        for bit in range(field.bits)
    ]


def times(h: Harness, field: Field, a: Value, b: Value) -> Signal:
    """The product of the polynomials, reduced. It is proven equal to the model's product."""
    long = h.let(xor_all(gate(bit, a << i) for i, bit in enumerate(b)))
    powers = [field.power(2, i) for i in range(len(long))]
    bits = range(field.bits)
    return h.let(Cat((long & pack([p >> bit & 1 for p in powers], 1)).xor() for bit in bits))


def ones_of(h: Harness, bits: Value) -> Value:
    """The set bits of two cycles ago. Solvers stall on a long sum unless it is grouped by sixes."""
    return h.past(sum((h.past(h.let(sum(part), 3)) for part in split(bits, 6)), Const(0)))


def cut_memories(h: Harness) -> None:
    """Let every read give any data. A claim about the logic around a memory needs no more."""
    h.script += ["proc", "memory_collect", "cutpoint t:$mem_v2"]


def stages(s: Scope, name: str, cycles: int) -> list[Signal]:
    """The registers of a delay, from its input to its output."""
    return [*(s[f"{name}_in{left}"] for left in range(cycles - 1, 0, -1)), s[name]]


def counts(h: Harness, s: Scope, name: str, limit: int, event: Value) -> Value:
    """The counter ``name``, which counts ``event`` modulo ``limit``."""
    if limit == 1:
        return Const(0, 1)
    count, final = s[name], s[f"{name}_final"]
    h.invariant(count < limit, final == (count == limit - 1))
    h.require(count == h.past(gate(~(event & final), count + event)))
    return count


def folded(config: str, folds: int) -> str:
    return config if folds == 1 else f"{config}, {folds} folds"


def ring(s: Scope, name: str, field: Field, folds: int) -> list[list[Signal]]:
    """The chunks of a ``FoldedVector``, from its front to its back."""
    stems = [name, *(f"{name}_behind{stage}_" for stage in range(1, folds))]
    return [s.series(stem, field.bits) for stem in stems]


def turns(h: Harness, chunks: Sequence[Planes], back: Planes, event: Value) -> None:
    """On ``event`` a ring's chunks move forward and ``back`` follows them. Otherwise they stay."""
    for chunk, following in zip(chunks, [*chunks[1:], back], strict=True):
        for plane, new in zip(chunk, following, strict=True):
            h.require(plane == h.past(Mux(event, new, plane)))


def loads(
    h: Harness, s: Scope, loading: Value, front: Planes, count: int, folds: int
) -> tuple[Value, list[Value]]:
    """A ring takes ``count`` elements and then zeros. Returns when it turns, and what with."""
    i, real = s.port.i, s.loaded < count
    event = h.let(loading & (i.valid | ~real))
    counts(h, s, "loaded", ceil_div(count, folds) * folds, event)
    h.require(i.ready == loading & real)
    return event, [Cat(plane[1:], real & bit) for plane, bit in zip(front, i.payload, strict=True)]
