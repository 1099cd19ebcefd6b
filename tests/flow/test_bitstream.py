"""Tops on a platform, through the real tools."""

import re
import sys
from copy import deepcopy
from functools import partial

import pytest
from amaranth.build import Attrs, Clock, Pins, Resource
from amaranth_boards.arty_a7 import ArtyA7_35Platform

from benchmarks.front_ends import OnPins
from mc_hw.flow import BuildError, build_bitstream, route
from mc_hw.flow.xc7.artix7 import database
from mc_hw.flow.xc7.bitstream import read_frames
from mc_hw.flow.xc7.fasm import Fabric
from mc_hw.flow.xc7.parts import Part
from mc_hw.flow.xc7.route import fixture_pins
from mc_hw.gates import SparseMultiplier

from designs import Memories, has_feature, need_artix7_tools

PART = Part.parse("xc7a35tcsg324-1")


@pytest.fixture(autouse=True)
def tools():
    need_artix7_tools()


def build_memories(mhz=100, **options):
    """Block RAMs of width 9, 1 and 36, between pins at the ends of two banks, one at 1.8 V."""

    class Platform(ArtyA7_35Platform):
        resources = deepcopy(ArtyA7_35Platform.resources)
        resources[0].clock = Clock(mhz * 1e6)
        resources[2] = Resource("led", 0, Pins("F5", dir="o"), Attrs(IOSTANDARD="LVCMOS33"))
        resources.append(Resource("low", 0, Pins("K6", dir="i"), Attrs(IOSTANDARD="LVCMOS18")))

    top = OnPins(Memories([(9, 4096), (1, 32768), (36, 1024)]), source="low")
    return build_bitstream(top, Platform(), **options)


@pytest.mark.exhaustive
def test_the_multiplier_of_hqc_1_becomes_a_bitstream():
    stages = []
    top = OnPins(SparseMultiplier(length=17_669, weights=[66], lanes=1, width=32))
    bitstream = build_bitstream(top, ArtyA7_35Platform(), progress=stages.append)
    timing = bitstream.timing
    assert (timing.part, stages[0]) == (str(PART), "Synthesizing")
    assert bitstream.verified
    assert timing.fmax_mhz >= 100
    assert timing.area.bram >= 1
    log = timing.log.read_text()
    assert "Critical path report" in log
    # Our placer has left nextpnr only the pins and the clock buffer.
    assert max(map(int, re.findall(r"Strict legalising (\d+) cells", log))) < 20
    # The synchronization word, and the ID code of the 35t and not of the 50t.
    assert bytes.fromhex("aa995566") in bitstream.data[:400]
    assert bytes.fromhex("30018001 0362d093") in bitstream.data[:600]
    frames = read_frames(PART, bitstream.data)
    assert sum(bits.bit_count() for bits in frames.values()) > 10_000
    assert has_feature(
        Fabric(PART), frames, "RIOI3_X43Y51.OLOGIC_Y1.ZINV_T1"
    )  # the LED's pin is driven


def test_the_bitstream_has_what_nextpnr_leaves_out():
    fabric = Fabric(PART)
    has = partial(has_feature, fabric, read_frames(PART, build_memories().data))
    rams = [name for name, tile in fabric.tiles.items() if tile["type"] in ("BRAM_L", "BRAM_R")]
    odd = [ram for ram in rams if has(f"{ram}.RAMB36.BRAM36_WRITE_WIDTH_A_1")]
    halves = [
        width
        for width in (1, 4, 18)
        for ram in odd
        if has(f"{ram}.RAMB18_Y0.WRITE_WIDTH_A_{width}")
        and has(f"{ram}.RAMB36.BRAM36_READ_WIDTH_B_1")
    ]
    assert (len(odd), halves) == (2, [1, 4])

    assert has("RIOI3_SING_X43Y99.OLOGIC_Y1.ZINV_T1")  # or the LED's pin floats
    assert has("LIOB33_X0Y43.IOB_Y0.PULLTYPE.PULLUP")  # PUDC_B
    assert has("HCLK_IOI3_X113Y26.STEPDOWN")
    assert not has("HCLK_IOI3_X113Y78.STEPDOWN")
    for pin in PART.pins():
        buffer = f"{pin['tile']}.IOB_Y{int(pin['site'][-1]) % 2}"
        stepdown = f"{buffer}.LVCMOS12_LVCMOS15_LVCMOS18_SSTL135_SSTL15.STEPDOWN"
        assert has(stepdown) == (pin["bank"] == "34")


def test_fasm2frames_on_path_is_used_and_its_frames_are_checked(tmp_path, monkeypatch):
    program = tmp_path / "fasm2frames"
    program.write_text(
        f"#!{sys.executable}\nimport sys\n"
        "if len(sys.argv) > 2: open(sys.argv[-1], 'w').write('0x00000000 ' + '0x1,' * 100 + '0x1')"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(BuildError, match=r"does not hold the design.*\n.*it is missing"):
        build_memories()


def test_a_missed_clock_gives_the_critical_path_and_no_bitstream(tmp_path):
    with pytest.raises(
        BuildError, match=r"(?s)not its clock's 312.5 MHz.*takes 3.*reader__data.*\.log"
    ):
        build_memories(312.5, keep=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["top.fasm", "top.json"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["CLBLL_L_X2Y0.SLICEL_X0.NONSENSE"], "does not know CLBLL_L_X2Y0.SLICEL_X0.NONSENSE"),
        (["CLBLL_L_X2Y0.SLICEL_X0.ALUT.INIT[64]"], "does not know"),
        (["RIOI3_SING_X43Y99.OLOGIC_Y0.ZINV_T1"], "outside its tile"),
        (["NO_TILE.FEATURE"], "cannot read this line"),
        ([f"BRAM_L_X6Y0.RAMB18_Y0.READ_WIDTH_A_{width}" for width in (1, 18)], "contradicts"),
    ],
)
def test_fasm_that_cannot_be_assembled(lines, cause):
    with pytest.raises(BuildError, match=cause):
        Fabric(PART).assemble(lines)


def test_a_feature_lands_where_the_database_says():
    # BRAM_L_X6Y5 starts at word 10 of frame 0xC00000; bit 2 of INIT_00 is its bit 32.
    line = "BRAM_L_X6Y5.RAMB18_Y0.INIT_00[255:0] = 256'b101"
    assert Fabric(PART).assemble([line]) == {0xC00000: (1 | 1 << 32) << 320}


def test_every_part_has_pins_for_the_fixture():
    names = [folder.name for folder in database().glob("xc7a*-*")]
    assert len(names) > 50
    for name in names:
        part = Part.parse(name)
        assert len({part.pull_up_pin(), *(pin.name for pin in fixture_pins(part))}) == 5


@pytest.mark.parametrize(
    "part",
    [
        "xc7a50tcpg236-2",
        pytest.param("xc7a100tcsg324-1", marks=pytest.mark.exhaustive),
        pytest.param("xc7a200tsbg484-1", marks=pytest.mark.exhaustive),
    ],
)
def test_a_bare_component_is_routed_on_any_part(part):
    timing = route(Memories([(6, 32)]), part=part, target_mhz=900)
    assert timing.part == part
    assert 100 < timing.fmax_mhz < 900
