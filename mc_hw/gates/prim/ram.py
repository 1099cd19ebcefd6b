"""Every memory of the hardware is built here, with its wipe or with the rule for it."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import memory
from amaranth.lib.wiring import Out

from .wipe import Wipeable, address_bits

_BLOCK_WORDS = 2048  # shallower blocks would need too wide a multiplexer behind them


class WipedMemory(Wipeable):
    """A RAM with one write port and any number of read ports, zeroed by ``wipe``.

    The write port is registered: a read sees a write made two cycles before it. ``pending`` is the
    data in that register. Reads take one cycle.

    Every address has a word, unless it is ``trimmed``: then a deep one ends with the block RAM that
    holds word ``depth - 1``, and no read may go beyond.
    """

    def __init__(
        self,
        *,
        shape: ShapeLike,
        depth: int,
        reads: int = 1,
        granularity: int | None = None,
        trimmed: bool = False,
    ) -> None:
        self._shape, self._granularity = shape, granularity
        bits = address_bits(depth)
        self._words = min(1 << bits, depth + -depth % _BLOCK_WORDS) if trimmed else 1 << bits
        write = memory.WritePort.Signature(addr_width=bits, shape=shape, granularity=granularity)
        read = memory.ReadPort.Signature(addr_width=bits, shape=shape)
        super().__init__(
            {"write": Out(write), "reads": Out(read).array(reads), "pending": Out(shape)},
            deepest_memory=depth,
        )

    @property
    def read(self) -> Any:
        return self.reads[0]

    def _build(self, m: Module) -> None:
        sweep = Signal.like(self.write.addr, name="sweep", reset_less=True)
        address = Signal.like(self.write.addr, name="address", reset_less=True)
        enable = Signal(len(self.write.en), reset_less=True)
        pending = Signal(len(Value.cast(self.pending)), reset_less=True)
        m.d.comb += self.pending.eq(pending)
        m.d.sync += [
            sweep.eq(Mux(self.wipe, sweep + 1, 0)),
            address.eq(Mux(self.wipe, sweep, self.write.addr)),
            enable.eq(Mux(self.wipe, -1, self.write.en)),
            pending.eq(Mux(self.wipe, 0, self.write.data)),
        ]
        # A copy for each reader is what block RAM needs anyway, and Yosys maps it much faster.
        for index, read in enumerate(self.reads):
            m.submodules[f"copy{index}"] = copy = memory.Memory(
                shape=self._shape, depth=self._words, init=[]
            )
            write_port = copy.write_port(granularity=self._granularity)
            read_port = copy.read_port()
            m.d.comb += [
                write_port.addr.eq(address),
                write_port.data.eq(pending),
                write_port.en.eq(enable),
                read_port.addr.eq(read.addr),
                read_port.en.eq(read.en | self.wipe),
                read.data.eq(read_port.data),
            ]


def asynchronous_ram(
    m: Module, name: str, *, shape: ShapeLike, depth: int
) -> tuple[memory.WritePort, memory.ReadPort]:
    """Add a LUT-RAM that answers a read in the same cycle. Returns its write and read ports.

    It has no wipe of its own, which would put a multiplexer before each of many small memories.
    During ``wipe`` the owner must write zeros to every address, and count ``depth`` in its
    ``deepest_memory``.
    """
    m.submodules[name] = ram = memory.Memory(shape=shape, depth=depth, init=[])
    write, read = ram.write_port(), ram.read_port(domain="comb")
    return write, read
