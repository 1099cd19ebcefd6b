"""Frames, and the registers and queues that streams pass through."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from .logic import gate
from .wipe import Wipeable


def frame_layout(width: int) -> data.StructLayout:
    """A word of a frame: ``data``, ``keep`` with a bit for each byte, and ``last``."""
    check_range("width", width, 8)
    if width % 8:
        raise ValueError(f"width must be a multiple of 8, not {width}")
    return data.StructLayout({"data": width, "keep": width // 8, "last": 1})


def frame_stream(width: int) -> stream.Signature:
    return stream.Signature(frame_layout(width))


def element_stream(bits: int) -> stream.Signature:
    """Field elements or indices, with ``last`` on the final one of a vector."""
    return stream.Signature(data.StructLayout({"element": bits, "last": 1}))


def final_keep(size: int, width: int) -> int:
    """``keep`` in the final word of a frame of ``size`` bytes."""
    return (2 << (size - 1) % (width // 8)) - 1


def kept_bytes(word: Value, keep: Value) -> Value:
    """``word`` with zeros in the bytes that are not kept."""
    return Cat(gate(kept, word.word_select(i, 8)) for i, kept in enumerate(keep))


def transfer(port: Any) -> Value:
    return port.valid & port.ready


def drive(m: Module, port: Any, valid: Value, payload: Value) -> Value:
    """Drive an output stream from a register. Returns when the register takes its inputs.

    An empty register keeps loading, so that a wipe upstream flushes it.
    """
    held = Signal(len(Value.cast(port.payload)), reset_less=True)
    advance = ~port.valid | port.ready
    with m.If(advance):
        m.d.sync += [port.valid.eq(valid), held.eq(payload)]
    m.d.comb += port.payload.eq(held)
    return advance


class SkidBuffer(Wipeable):
    """A register in both directions: one word a cycle, one cycle of latency.

    The output's payload is zero while it is not valid.
    """

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def _build(self, m: Module) -> None:
        spare = Signal(len(Value.cast(self.i.payload)), reset_less=True)
        spare_free = Signal(init=1)
        m.d.comb += self.i.ready.eq(spare_free)
        with m.If(spare_free):
            m.d.sync += spare.eq(gate(self.i.valid, self.i.payload))
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [
                self.o.valid.eq(self.i.valid | ~spare_free),
                self.o.payload.eq(Mux(spare_free, gate(self.i.valid, self.i.payload), spare)),
                spare_free.eq(1),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += spare_free.eq(0)


class HalfRateBuffer(Wipeable):
    """As ``SkidBuffer``, with one register: a word every other cycle."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def _build(self, m: Module) -> None:
        m.d.comb += self.i.ready.eq(~self.o.valid)
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), self.o.payload.eq(0)]
        with m.Elif(transfer(self.i)):
            m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(self.i.payload)]
