import pytest
from amaranth import Instance, Module
from amaranth.lib import io, stream, wiring
from amaranth_boards.arty_a7 import ArtyA7_35Platform

from mc_hw.flow import Area, ToolError, route, synthesize
from mc_hw.flow.xc7.build import synthesize_top
from mc_hw.flow.xc7.synthesis import area_of
from mc_hw.gates import SparseMultiplier
from mc_hw.kem import HQC


def test_lut_ram_and_half_blocks_are_counted():
    cells = {"LUT6": 10, "INV": 1, "RAM64M": 2, "FDRE": 5, "FDSE": 1, "RAMB36E1": 1, "RAMB18E1": 1}
    assert area_of(cells) == Area(lut=19, ff=6, bram=1.5)


@pytest.mark.exhaustive
def test_a_lane_costs_luts_and_block_ram():
    one, two = (
        synthesize(SparseMultiplier(length=9000, weights=[9], lanes=lanes, width=32))
        for lanes in (1, 2)
    )
    assert two.lut > one.lut > 0
    assert two.bram == one.bram + 0.5


def test_a_stream_may_be_always_ready():
    class Register(wiring.Component):
        i: wiring.In(stream.Signature(8, always_ready=True))
        o: wiring.Out(8)

        def elaborate(self, platform):
            m = Module()
            m.d.sync += self.o.eq(self.i.payload)
            return m

    assert synthesize(Register()) == Area(lut=0, ff=8, bram=0)


def test_a_top_may_use_the_platforms_verilog_but_no_platform_twice():
    platform, m = ArtyA7_35Platform(), Module()
    platform.add_file(
        "my ip/gate.v", "module gate(input a, b, output y); assign y = a ^ b; endmodule"
    )
    m.submodules += (a := io.Buffer("i", platform.request("switch", 0, dir="-")))
    m.submodules += (b := io.Buffer("i", platform.request("switch", 1, dir="-")))
    m.submodules += (y := io.Buffer("o", platform.request("led", 0, dir="-")))
    m.submodules += Instance("gate", i_a=a.i, i_b=b.i, o_y=y.o)
    assert synthesize_top(m, platform, print).area == Area(lut=1, ff=0, bram=0)
    with pytest.raises(ValueError, match="serves for one build"):
        synthesize_top(m, platform, print)


def test_routing_without_nextpnr_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path))
    with pytest.raises(ToolError, match=r"nextpnr is missing: run `mc-hw doctor --install`"):
        route(None)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("options", "lut", "ff", "bram"),
    [
        ({"width": 128}, 30_000, 38_000, 66),
        ({"width": 32, "profile": "small"}, 8_000, 6_800, 15),
        ({"width": 32, "profile": "tiny"}, 5_000, 4_500, 6),
    ],
    ids=["fast", "small", "tiny"],
)
def test_area_of_hqc_1(options, lut, ff, bram):
    area = synthesize(HQC("hqc-1", **options))
    assert area.lut <= lut
    assert area.ff <= ff
    assert area.bram <= bram
