"""Columns of a Goppa code's parity-check matrix."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...spec import Field
from ..gf import arithmetic as gf
from ..prim.logic import ceil_div, clear_on, count_up, delay
from ..prim.streams import transfer
from ..prim.wipe import Wipeable


def column_members(field: Field, t: int, folds: int = 1) -> dict[str, object]:
    point = data.StructLayout({"point": field.bits, "weight": field.bits})
    return {
        "probe": In(stream.Signature(point, always_ready=folds == 1)),
        "column": Out(stream.Signature(field.bits * t, always_ready=True)),
    }


class Powers(Wipeable):
    """For each ``probe``, the ``column`` weight · point^j for j < t, ``latency`` cycles later.

    Bit b of element j is bit b·t + j. Each level doubles the column by multiplying it by one
    scalar, which costs a third less than products of unrelated elements would.
    """

    def __init__(self, field: Field, t: int) -> None:
        self._field, self._t = field, t
        self.latency = (t - 1).bit_length() + 1
        super().__init__(column_members(field, t))

    def _build(self, m: Module) -> None:
        field, scalar = self._field, self.probe.p.point
        planes: gf.Planes = list(delay(m, self.probe.p.weight, "weight"))
        for level in range(self.latency - 1):
            matrix = gf.multiples(m, field, scalar, f"scalar{level}_")
            higher = gf.times(m, matrix, [plane[: self._t - (1 << level)] for plane in planes])
            planes = [
                delay(m, Cat(low, high), f"level{level}_{bit}")
                for bit, (low, high) in enumerate(zip(planes, higher, strict=True))
            ]
            scalar = gf.square(field, matrix[0])
        m.d.comb += [
            self.column.valid.eq(delay(m, self.probe.valid, "valid", self.latency, reset=True)),
            self.column.payload.eq(Cat(planes)),
        ]


class Chunks(Wipeable):
    """The base of components that use ``Powers`` of ⌈t / folds⌉ lanes several times for a point.

    Of n chunks, chunk c is that of (point^n, weight · point^c): the powers c, c + n, c + 2n, ...
    """

    def __init__(self, field: Field, t: int, folds: int, members: dict[str, object]) -> None:
        self._field, self._t, self._folds = field, t, folds
        super().__init__(members)

    def _add_powers(self, m: Module) -> None:
        field = self._field
        self._powers = self._add(m, "powers", Powers(field, ceil_div(self._t, self._folds)))
        self._point, self._stride, self._weight = (
            Signal(field.bits, name=name) for name in ("point", "stride", "weight")
        )
        self._product = gf.multiply(m, field, self._weight, self._point)
        m.d.comb += self._powers.probe.payload.eq(Cat(self._stride, self._weight))

    def _ask(
        self, m: Module, start: Value, point: Value, weight: Value, chunks: int, name: str
    ) -> tuple[Value, Value]:
        """Returns that the next ``start`` must wait, and that one of the chunks comes out."""
        asking = Signal(name=f"{name}_asking")
        chunk, _ = count_up(m, chunks, asking, f"{name}_chunk")
        m.d.comb += asking.eq(start | (chunk != 0))
        with m.If(start):
            stride = gf.square(self._field, point, exact_log2(chunks))
            m.d.sync += [self._point.eq(point), self._stride.eq(stride), self._weight.eq(weight)]
        with m.Elif(chunk != 0):
            m.d.sync += self._weight.eq(self._product)
        return chunk != 0, delay(m, asking, f"{name}_coming", 1 + self._powers.latency, reset=True)

    def _give_columns(self, m: Module) -> None:
        probe, folds, chunk = self.probe, self._folds, self._powers.column.payload
        busy, coming = self._ask(m, transfer(probe), probe.p.point, probe.p.weight, folds, "column")
        if folds == 1:
            m.d.comb += [self.column.valid.eq(coming), self.column.payload.eq(chunk)]
            return
        _, final = count_up(m, folds, coming, "collected")
        chunks = [chunk]
        held = Signal.like(self.column.payload, name="held", reset_less=True)
        with m.If(coming):
            for stage in range(1, folds):
                chunks.insert(0, delay(m, chunks[0], f"earlier{stage}"))
        with m.If(coming & final):
            lanes = len(chunk) // self._field.bits
            places = [(bit, j) for bit in range(self._field.bits) for j in range(self._t)]
            m.d.sync += held.eq(
                Cat(chunks[j % folds][bit * lanes + j // folds] for bit, j in places)
            )
        clear_on(m, self.wipe, [held, *chunks[:-1]])
        m.d.sync += self.column.valid.eq(coming & final)
        m.d.comb += [probe.ready.eq(~busy), self.column.payload.eq(held)]


class Columns(Chunks):
    """As ``Powers``, but a column takes ``folds`` cycles and stays for as many.

    Proofs: ``columns/*``, ``powers/*``.
    """

    def __init__(self, field: Field, t: int, folds: int) -> None:
        super().__init__(field, t, folds, column_members(field, t, folds))

    def _build(self, m: Module) -> None:
        self._add_powers(m)
        self._give_columns(m)
