"""Pins and cells that users place by hand."""

import pytest
from amaranth import Cat, ClockSignal, Elaboratable, Instance, Module, Signal
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io

from mc_hw.flow import build_bitstream
from mc_hw.flow.xc7.build import part_of
from mc_hw.flow.xc7.simulation import Simulation

from designs import need_artix7_tools
from random_tops import CLOCK, arty, chip_of

BUTTON = "C2"
OTHER_PINS = [pin["pin"] for pin in part_of(arty()).pins() if pin["pin"] not in (CLOCK, BUTTON)]


@pytest.fixture(autouse=True)
def tools():
    need_artix7_tools()


class Top(Elaboratable):
    def __init__(self, describe):
        self.describe = describe

    def elaborate(self, platform):
        m = Module()
        self.describe(m, platform)
        return m


def buffer(m, way, port):
    m.submodules += (pad := io.Buffer(way, port))
    return pad


@pytest.mark.exhaustive
@pytest.mark.parametrize("first", [0, 1])
def test_every_pin_of_the_package(first):
    """Each input is shown by one output, two cycles later. Then the two swap parts."""
    inputs, outputs = OTHER_PINS[first::2], OTHER_PINS[1 - first :: 2]
    resources = [
        Resource(name, 0, Pins(" ".join(pins)), Attrs(IOSTANDARD="LVCMOS33"))
        for name, pins in (("inputs", inputs), ("outputs", outputs))
    ]

    def describe(m, platform):
        sources = buffer(m, "i", platform.request("inputs", dir="-"))
        sinks = buffer(m, "o", platform.request("outputs", dir="-"))
        m.d.sync += [(middle := Signal(len(inputs))).eq(sources.i), sinks.o.eq(middle)]

    bitstream = build_bitstream(Top(describe), arty(25, *resources))
    assert bitstream.verified
    board = Simulation(chip_of(bitstream.data).circuit, {BUTTON: 1})
    for place, pin in enumerate(inputs):
        board.drive(pin, 1)
        for level in (1, 0) * 5:
            board.drive(CLOCK, level)
        assert [n for n, output in enumerate(outputs) if board.sense(output)] == [place]
        board.drive(pin, 0)


def by_hand(m, platform):
    fed, results, seen = Signal(16), Signal(12), Signal(12)
    m.d.sync += fed.eq(Cat(buffer(m, "i", platform.request("switch", 0, dir="-")).i, fed))
    m.d.sync += seen.eq(results ^ seen << 1)
    port, clock = platform.request("led", 0, dir="-"), ClockSignal()
    m.submodules += Instance("OBUF", p_DRIVE=4, p_SLEW="FAST", i_I=seen[-1], o_O=port.io)
    m.d.comb += buffer(m, "o", platform.request("three", dir="-")[1]).o.eq(seen[3])
    flop = {"i_C": clock, "i_CE": fed[0], "i_D": fed[1]}
    address = {f"i_A{n}": fed[n] for n in range(5)} | {
        "i_WCLK": clock,
        "i_WE": fed[5],
        "i_D": fed[6],
    }
    reads = {f"i_DPRA{n}": fed[7 + n] for n in range(5)}
    m.submodules += [
        Instance("FDRE", p_IS_R_INVERTED=1, p_IS_D_INVERTED=1, **flop, i_R=fed[2], o_Q=results[0]),
        Instance("FDSE", **flop, i_S=fed[2], o_Q=results[1]),
        Instance("FDCE", p_IS_C_INVERTED=1, **flop, i_CLR=fed[3], o_Q=results[2]),
        Instance("LUT3", p_INIT=0x96, i_I0=fed[0], i_I1=fed[4], i_I2=0, o_O=results[3]),
        Instance("MUXF7", i_I0=fed[0] ^ fed[8], i_I1=fed[1] & fed[9], i_S=fed[2], o_O=results[4]),
        Instance("RAM32X1S", p_INIT=0x12345678, **address, o_O=results[6]),
        Instance(
            "RAM32X1D", p_INIT=0x1ABCDEF0, **address, **reads, o_SPO=results[7], o_DPO=results[8]
        ),
        Instance(
            "RAMB18E1",
            **{"p_READ_WIDTH_A": 2, "p_WRITE_WIDTH_A": 2, "p_INIT_A": 1, "p_SRVAL_A": 2},
            **{"i_CLKARDCLK": clock, "i_ENARDEN": 1, "i_WEA": fed[15].replicate(2)},
            **{
                "i_ADDRARDADDR": fed[:14],
                "i_DIADI": fed,
                "o_DOADO": Cat(results[9:11], Signal(14)),
            },
        ),
    ]


@pytest.mark.exhaustive
def test_cells_placed_by_hand():
    three = Resource("three", 0, Pins("G13 B11 A11"), Attrs(IOSTANDARD="LVCMOS33"))
    bitstream = build_bitstream(Top(by_hand), arty(25, three))
    assert bitstream.verified
    led = chip_of(bitstream.data).circuit.cells["H5"].settings
    assert (("LVCMOS33", 4) in led["drive"], led["slew"]) == (True, "FAST")


def test_a_pin_cannot_have_two_pulls():
    def describe(m, platform):
        m.d.sync += buffer(m, "o", platform.request("both", dir="-")).o.eq(1)

    both = Resource("both", 0, Pins("G13"), Attrs(PULLUP="TRUE", PULLTYPE="pulldown"))
    with pytest.raises(ValueError, match="G13 cannot have both PULLDOWN and PULLUP"):
        build_bitstream(Top(describe), arty(25, both))
