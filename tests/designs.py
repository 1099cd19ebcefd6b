"""Small designs for the tests of the flow."""

from amaranth import Cat, Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.flow.xc7.artix7 import bitread, database, frames2bit, nextpnr
from mc_hw.tools.errors import ToolError

from support import unavailable

# Widths and depths that Yosys maps to each mode of RAMB36E1 and RAMB18E1, and to LUT-RAM.
SHAPES = [(9, 4096), (1, 32768), (72, 512), (36, 1024), (36, 512), (18, 1024), (4, 4096), (6, 32)]


class Memories(wiring.Component):
    """Memories of several shapes, all written and read at once."""

    def __init__(self, shapes=SHAPES):
        self.shapes = shapes
        ports = {"write_at": In(15), "read_at": In(15), "data": In(72), "write": In(1)}
        super().__init__({**ports, "read": In(1), "words": Out(sum(w for w, _ in shapes))})

    def elaborate(self, platform):
        m = Module()
        words = []
        for width, depth in self.shapes:
            ram = memory.Memory(shape=width, depth=depth, init=[])
            m.submodules += ram
            writer, reader = ram.write_port(), ram.read_port()
            m.d.comb += [writer.addr.eq(self.write_at), writer.data.eq(self.data)]
            m.d.comb += [writer.en.eq(self.write), reader.en.eq(self.read)]
            m.d.comb += reader.addr.eq(self.read_at)
            words.append(reader.data)
        m.d.comb += self.words.eq(Cat(words))
        return m


def has_feature(fabric, frames, feature):
    bits = list(fabric.bits(feature))
    assert bits
    return all(frames.get(at, 0) >> bit & 1 == high for at, bit, high in bits)


def need_artix7_tools():
    try:
        for tool in (nextpnr(), frames2bit(), bitread()):
            tool.require()
        database()
    except ToolError:
        unavailable("a tool of `mc-hw doctor --install`")
