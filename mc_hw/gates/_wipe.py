"""How components forget secrets: the ``wipe`` port, and a memory that obeys it."""

from abc import ABCMeta, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

# No pipeline is deeper, so zeros have reached the end of each by then.
_FLUSH_CYCLES = 40

_Part = TypeVar("_Part", bound="Wipeable")


def address_bits(depth: int) -> int:
    return max(1, ceil_log2(depth))


class Wipeable(wiring.Component, metaclass=ABCMeta):
    """A component with a ``wipe`` input.

    ``wipe`` resets the component. Held for ``wipe_cycles`` cycles, it also leaves no trace of
    earlier data in any register or memory. Leave it unconnected if you need neither.

    Wide datapath registers have no reset, which would cost timing. Zeros flow through them instead.
    """

    def __init__(self, members: Mapping[str, Any], *, deepest_memory: int = 1) -> None:
        super().__init__({**members, "wipe": In(1)})
        self.wipe_cycles = (1 << address_bits(deepest_memory)) + _FLUSH_CYCLES

    @abstractmethod
    def _build(self, m: Module) -> None:
        """Add the component's logic to ``m``."""

    def _add(self, m: Module, name: str, part: _Part) -> _Part:
        """Add a submodule that is wiped along with this component."""
        m.submodules[name] = part
        m.d.comb += part.wipe.eq(self.wipe)
        return part

    def elaborate(self, platform: object) -> Any:
        m = Module()
        self._build(m)
        return ResetInserter(self.wipe)(m)


class WipedMemory(Wipeable):
    """A RAM with one write port and any number of read ports, zeroed by ``wipe``.

    The write port is registered: a read sees a write made two cycles before it. ``pending`` is the
    data in that register. Reads take one cycle.
    """

    def __init__(
        self, *, shape: ShapeLike, depth: int, reads: int = 1, granularity: int | None = None
    ) -> None:
        self._shape, self._granularity = shape, granularity
        bits = address_bits(depth)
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
                shape=self._shape, depth=1 << len(address), init=[]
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
