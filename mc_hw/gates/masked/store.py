"""A memory for the masked core: its shares lie apart, and its control is redundant."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.wipe import Wipeable, address_bits
from .gadgets import Shared
from .redundancy import doubled, voted


class _Sweep(wiring.Component):
    """Counts while ``wipe`` is high. Two copies that differ then would never agree again."""

    def __init__(self, bits: int) -> None:
        super().__init__({"wipe": In(1), "address": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sweep = Signal.like(self.address, name="sweep", reset_less=True)
        m.d.sync += sweep.eq(Mux(self.wipe, sweep + 1, 0))
        m.d.comb += self.address.eq(sweep)
        return m


class _Writing(wiring.Component):
    """The address and the enable of a write, a cycle later."""

    def __init__(self, bits: int) -> None:
        super().__init__({"addr": In(bits), "en": In(1), "address": Out(bits), "enable": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        address = Signal.like(self.addr, name="held_address", reset_less=True)
        enable = Signal(name="held_enable", reset_less=True)
        m.d.sync += [address.eq(self.addr), enable.eq(self.en)]
        m.d.comb += [self.address.eq(address), self.enable.eq(enable)]
        return m


class Store(Wipeable):
    """A RAM with one write port and any number of read ports, whose control notices a fault.

    A read takes one cycle, and sees a write made two cycles before it.

    Proofs: ``masked/store/*``.

    Parameters
    ----------
    shape : shape
        Of a word. If it is ``Shared``, each share has memories of its own.
    depth : int
        Words. It is rounded up to a power of two.
    reads : int
        Read ports.

    Attributes
    ----------
    write : write port
        ``addr``, ``data`` and ``en``.
    reads : array of read ports
        ``addr``, ``data`` and ``en``. ``read`` is the first.
    alarm : Out(1), public
        High at most two cycles after the registered address or enable flips, even in a wipe.
    wipe : In(1), public
        Held for ``wipe_cycles``, erases it.
    """

    def __init__(self, shape: ShapeLike, depth: int, reads: int = 1) -> None:
        check_range("depth", depth, 1)
        check_range("reads", reads, 1)
        self._is_shared, bits = isinstance(shape, Shared), address_bits(depth)
        write = memory.WritePort.Signature(addr_width=bits, shape=shape)
        read = memory.ReadPort.Signature(addr_width=bits, shape=shape)
        super().__init__(
            {"write": Out(write), "reads": Out(read).array(reads), "alarm": Out(1)},
            deepest_memory=depth,
        )

    @property
    def read(self) -> Any:
        return self.reads[0]

    def _shares(self, word: Any) -> list[Value]:
        return list(word) if self._is_shared else [Value.cast(word)]

    def _build(self, m: Module) -> None:
        bits = len(self.write.addr)
        m.submodules.sweep = sweep = voted(_Sweep(bits))
        writing, alarm = doubled(m, "writing", lambda: _Writing(bits), during_reset=True)
        m.d.comb += [
            sweep.wipe.eq(self.wipe),
            writing.addr.eq(Mux(self.wipe, sweep.address, self.write.addr)),
            writing.en.eq(self.write.en | self.wipe),
            self.alarm.eq(alarm),
        ]
        for share, written in enumerate(self._shares(self.write.data)):
            pending = Signal(len(written), name=f"pending{share}", reset_less=True)
            m.d.sync += pending.eq(Mux(self.wipe, 0, written))
            for index, read in enumerate(self.reads):
                copy = memory.Memory(shape=len(pending), depth=1 << bits, init=[])
                m.submodules[f"share{share}_copy{index}"] = copy
                write_port, read_port = copy.write_port(), copy.read_port()
                m.d.comb += [
                    write_port.addr.eq(writing.address),
                    write_port.data.eq(pending),
                    write_port.en.eq(writing.enable),
                    read_port.addr.eq(read.addr),
                    read_port.en.eq(read.en | self.wipe),
                    self._shares(read.data)[share].eq(read_port.data),
                ]
