import pytest

from mc_hw.flow import Area, ToolError, route, synthesize
from mc_hw.flow._synthesis import area_of
from mc_hw.gates import SparseMultiplier
from mc_hw.kem import HQC


def test_lut_ram_and_half_blocks_are_counted():
    cells = {"LUT6": 10, "INV": 1, "RAM64M": 2, "FDRE": 5, "FDSE": 1, "RAMB36E1": 1, "RAMB18E1": 1}
    assert area_of(cells) == Area(lut=19, ff=6, bram=1.5)


def test_a_lane_costs_luts_and_block_ram():
    one, two = (
        synthesize(SparseMultiplier(length=9000, weights=[9], lanes=lanes, width=32))
        for lanes in (1, 2)
    )
    assert two.lut > one.lut > 0
    assert two.bram == one.bram + 0.5


def test_routing_without_nextpnr_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ToolError, match=r"nextpnr is missing: put .* on PATH"):
        route(None)


@pytest.mark.exhaustive
def test_area_of_hqc_1():
    area = synthesize(HQC("hqc-1", width=128))
    assert area.lut <= 24_000
    assert area.bram <= 48
