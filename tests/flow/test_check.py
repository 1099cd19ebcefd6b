"""The check of a bitstream against its design: what passes, and what planted faults give."""

import re
from functools import cache

import pytest
from amaranth import Cat, ClockSignal, Instance, Module, Signal
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io, wiring
from mc_hw.boards import catalog

from benchmarks.front_ends import OnPins
from mc_hw.flow import BuildError, FlowWarning, build_bitstream
from mc_hw.flow.xc7 import constraints, implement, nextpnr, repair
from mc_hw.flow.xc7.artix7 import database
from mc_hw.flow.xc7.build import _elaborate, part_of
from mc_hw.flow.xc7.circuit import Kind
from mc_hw.flow.xc7.decode import decode
from mc_hw.flow.xc7.fasm import Fabric, fasm_lines
from mc_hw.flow.xc7.synthesis import run_synthesis

from designs import Memories, need_artix7_tools
from random_tops import Exerciser, OnSwitches, Ram, arty, chip_of
from support import cases

PART = part_of(arty())
RAMS = [
    Ram(9, 4096),
    Ram(18, 1024, writes=(9, 9), reads=(("old", 0), ("old", 1))),
    Ram(18, 1024, reads=(("old+reset", None),), filled=True),
    Ram(6, 32, reads=(("comb", None),), filled=True),
]


@pytest.fixture(autouse=True)
def tools():
    need_artix7_tools()


class Troubles(OnSwitches):
    """All that nextpnr is known to get wrong in silence."""

    def elaborate(self, platform):
        m = super().elaborate(platform)
        m.submodules.pin = pin = io.Buffer("io", platform.request("pulled", dir="-"))
        fed, results, seen = Signal(26), Signal(24), Signal(24)
        m.d.sync += [fed.eq(Cat(pin.i, fed)), seen.eq(results ^ seen << 1)]
        m.d.comb += [pin.o.eq(seen[-1]), pin.oe.eq(fed[3])]
        for n, result in enumerate(results):
            inputs = {f"i_I{place}": fed[n + k] for place, k in enumerate((0, 1, 1, 2))}
            m.submodules[f"twice{n}"] = Instance("LUT4", p_INIT=0x6AC0, **inputs, o_O=result)
        return m


class Blinker(wiring.Component):
    def __init__(self, core, *, clock_hz, baud):
        super().__init__({"rx": wiring.In(1), "tx": wiring.Out(1), "leds": wiring.Out(4)})

    def elaborate(self, platform):
        m = Module()
        m.d.sync += [self.tx.eq(self.rx), self.leds.eq(self.leds + self.tx)]
        return m


def troubles():
    pulled = Resource("pulled", 0, Pins("G13"), Attrs(IOSTANDARD="LVCMOS33", PULLUP="TRUE"))
    design = _elaborate(Troubles(Exerciser(RAMS)), arty(25, pulled))
    netlist = run_synthesis(design.rtlil)
    return implement.Implementation(netlist, PART, design.constraints, seed=1, progress=print)


sound, fabric = cache(troubles), cache(lambda: Fabric(PART))


def judge_changed(pattern, replacement):
    """Judge the bitstream of the FASM with the first match changed."""
    fasm, count = re.subn(pattern, replacement, sound().fasm, count=1, flags=re.M)
    assert count
    sound().judge(fabric().assemble(fasm_lines(fasm)))


def flipped(match):
    return match[1] + "10"[int(match[2])]


def test_the_known_faults_are_repaired():
    assert sound().judge(sound().frames).race is None
    cells = decode(PART, sound().frames).circuit.cells
    assert (cells["G13"].settings["pull"], cells["G13"].settings["direction"]) == (
        "PULLUP",
        "inout",
    )
    halves = [cell for cell in cells.values() if cell.kind == Kind.BLOCK_RAM]
    lower, upper = (half for half in halves if half.settings["A paired write"])
    assert lower.inputs["A in 16"] == upper.inputs["A in 16"] > 1
    (dual,) = (half for half in halves if half.settings["B write width"] == 18)
    first, second, third, fourth = (dual.inputs[f"B write {lane}"] for lane in range(4))
    assert first == second != third == fourth


def test_a_flipped_bit_of_a_lut_names_it():
    """With the unused pins high, as they are, the top bit of every table can be reached."""
    lut = sound().places["twice7"].removesuffix("6LUT")
    with pytest.raises(BuildError, match=rf"made:\nLUT4 twice7.*: {lut}6LUT has other inputs"):
        judge_changed(rf"^({lut}LUT.INIT.*'b)(.)", flipped)


def test_a_moved_switch_names_the_cell_that_it_fed():
    chip, lut = decode(PART, sound().frames), sound().places["twice3"].removesuffix("6LUT")
    node = next(tap.node for tap in chip.luts[f"{lut}LUT"].inputs if tap.net > 1)
    switch = chip.routing.sinks.tolist().index(chip.routing.parent[node])
    tile, name = chip.routing.switches[switch]
    known = (pattern.name for pattern in tile.type.patterns("CLB_IO_CLK"))
    other = next(n for n in known if n != name and n.split(".")[0] == name.split(".")[0])
    with pytest.raises(BuildError, match=r"made:\nLUT4 twice3"):
        judge_changed(rf"^{tile.name}\.{name}$", f"{tile.name}.{other}")


@pytest.mark.exhaustive
def test_half_a_differential_pair_is_noticed(monkeypatch):
    monkeypatch.setattr(catalog, "BoardTop", Blinker)
    platform = catalog.BOARDS["nitefury-ii"]()
    design, part = _elaborate(catalog.OnBoard(None), platform), part_of(platform)
    assert (design.constraints.mhz, list(design.constraints.port_mhz.values())) == (100, [200])
    netlist = run_synthesis(design.rtlil)
    routed = implement.Implementation(netlist, part, design.constraints, seed=1, progress=print)
    assert routed.is_checked
    for half, pin in (("Y0", "J19"), ("Y1", "H19")):
        pair, single = f"{half}.LVDS_25_SSTL135_SSTL15.IN_DIFF", f"{half}.SSTL135_SSTL15.IN"
        frames = Fabric(part).assemble(fasm_lines(routed.fasm.replace(pair, single)))
        with pytest.raises(BuildError, match=f"IBUFDS .* at pin {pin}: its input standard"):
            routed.judge(frames)


PLANTED = {
    "RAM mode": (r"^.*WRITE_MODE_A_READ_FIRST$", "", r"RAMB.*its A write mode .* is WRITE_FIRST"),
    "RAM width": (r"WRITE_WIDTH_A_18$", "WRITE_WIDTH_A_9", r"RAMB18E1.* is 9, not 18"),
    "odd width": (r"^.*BRAM36_WRITE_WIDTH_A_1$", "", r"RAMB36E1.*its A paired write"),
    "RAM contents": (r"(INIT_3F.*'b)(.)", flipped, r"RAMB.*its contents .* differs in bit 16383"),
    "RAM clock": (r"^.*ZINV_CLKBWRCLK$", "", r"RAMB.*its input B clock"),
    "LUT-RAM mode": (r"^.*ALUT.SMALL$", "", r"RAM32M .*it is missing"),
    "pad's pull": (r"^(\w+Y\d+.IOB_Y.).PULLTYPE.NONE", r"\1.PULLTYPE.KEEPER", r"pin \w+: its pull"),
    "pad's standard": (r"LVCMOS25_LVCMOS33_LVTTL.IN$", "LVCMOS12_LVCMOS15_LVCMOS18.IN", "standard"),
    "pad's drive": (r"DRIVE.I12_I16", "DRIVE.I4", r"BUF.*its drive"),
    "pad's enable": (r"^.*OLOGIC_Y..ZINV_T1$", "", r"BUF.*its input off"),
    "first value": (r"^.*FF.ZINI$", "", r"FD.E .*its first value"),
    "reset value": (r"^.*FF.ZRST$", "", r"FDRE .*its reset value"),
    "asynchronous": (r"^.*FFSYNC$", "", r"FD.E .*its synchronous"),
    "clock's edge": (r"NOCLKINV\n(?=.*USEDMUX)", "CLKINV\n", r"its input clock"),
    "carry": (r"^.*CARRY4.ACY0$", "", r"CARRY4 .*has other inputs"),
    "clock's enable": (r"^.*ENABLE_BUFFER.*$", "", r"ENABLE_BUFFER\S+ is not set"),
    "clock's buffer": (r"^.*BUFHCE.*ZINV_CE$", "", r"its input clock"),
    "idle switch": (r"\Z", "INT_L_X0Y0.EE2BEG0.EE2END0", r"EE2END0 is on, but leads to no cell"),
    "idle LUT": (r"\Z", "CLBLL_L_X2Y0.SLICEL_X0.ALUT.INIT[5]", r"the LUT at \S+ is not in the"),
    "idle flip-flop": (r"\Z", "CLBLL_L_X2Y0.SLICEL_X0.AFFMUX.AX", r"flip-flop at \S+ is not in"),
    "idle feature": (r"\Z", "BRAM_L_X6Y0.RAMB18_Y0.DOA_REG", r"DOA_REG is set, but belongs to no"),
}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_caught(fault):
    pattern, replacement, message = PLANTED[fault]
    with pytest.raises(BuildError, match=rf"(?s)does not hold the design.*{message}"):
        judge_changed(pattern, replacement)


@pytest.mark.parametrize(("address", "bit"), [(0x400000, 0), (0x400100, 50 * 32 + 31)])
def test_a_bit_that_nothing_explains_is_a_fault(address, bit):
    frames = sound().frames | {address: sound().frames.get(address, 0) | 1 << bit}
    with pytest.raises(
        BuildError, match=f"frame {address:#010x} is set, but is part of no feature"
    ):
        sound().judge(frames)


def test_wrong_hints_cannot_pass_a_bitstream(monkeypatch):
    places = dict(sound().places)
    first, second = [n for n, c in sound().design.circuit.cells.items() if c.kind == Kind.FLOP][:2]
    places[first], places[second] = places[second], places[first]
    monkeypatch.setattr(sound(), "places", places)
    with pytest.raises(BuildError, match="does not hold the design"):
        sound().judge(sound().frames)


def keep_pull_attribute(pin):
    return {"LOC": pin.name, **pin.attributes}


REPAIRS = {
    "parity": (repair, "_repair_block_ram", lambda cell: None, r"RAMB36E1.*its input A in 16"),
    "memories": (implement, "memory_features", lambda *_: [], r"RAM.*its (contents|. \w+ value)"),
    "drive": (implement, "drive_corrections", lambda *_: {}, r"BUF.*its drive"),
    "pull": (constraints.Pin, "properties", keep_pull_attribute, "G13: its pull at G13 is NONE"),
    "LUT": (repair, "_merge_lut_inputs", lambda cell: None, r"LUT4 twice\d+"),
    "byte enables": (nextpnr, "_HOOKS", nextpnr._HOOKS[::2], r"RAMB18E1.*its input B write 1"),
}


@pytest.mark.parametrize("name", cases(REPAIRS, quick=["parity"]))
def test_without_a_repair_the_check_finds_nextpnrs_fault(name, monkeypatch):
    *patch, message = REPAIRS[name]
    monkeypatch.setattr(*patch)
    faulty = troubles()
    with pytest.raises(BuildError, match=message):
        faulty.judge(faulty.frames)


@pytest.mark.parametrize("name", ["arty-a7/pmod", "arty-a7/uart", "basys3/swbut"])
def test_every_bit_that_vivado_sets_is_explained(name):
    """Project X-Ray's database comes with a few of Vivado's bitstreams, and lists their pins."""
    folder = database() / "harness" / name
    chip = chip_of((folder / "design.bit").read_bytes())
    assert chip.faults == []
    ports = [line.split() for line in (folder / "design.txt").read_text().splitlines()[1:]]
    assert len(ports) >= 5
    for port, _, pin, _ in ports:
        settings = chip.circuit.cells[pin].settings
        if port.startswith("dout"):
            assert (settings["direction"], settings["slew"]) == ("output", "SLOW")
            assert ("LVCMOS33", 12) in settings["drive"]
        else:
            assert (settings["direction"], settings["pull"]) == ("input", "NONE")
            assert "LVCMOS33" in settings["input standard"]


class WithPll(OnPins):
    def elaborate(self, platform):
        m, feedback, locked = Module(), Signal(), Signal()
        m.submodules.design = super().elaborate(platform)
        m.submodules.pll = Instance(
            "PLLE2_ADV",
            **{"p_CLKFBOUT_MULT": 8, "p_CLKIN1_PERIOD": 10.0, "p_COMPENSATION": "INTERNAL"},
            **{"i_CLKIN1": ClockSignal(), "i_CLKFBIN": feedback, "o_CLKFBOUT": feedback},
            o_LOCKED=locked,
        )
        m.submodules.led = led = io.Buffer("o", platform.request("led", 1, dir="-"))
        m.d.comb += led.o.eq(locked)
        return m


def build_with_pll(mhz, stages):
    with pytest.warns(FlowWarning, match="does not model PLLE2_ADV pll, so the result is not"):
        return build_bitstream(WithPll(Memories([(36, 1024)])), arty(mhz), progress=stages.append)


@pytest.mark.exhaustive
def test_a_cell_without_a_model_gives_a_warning_and_an_unverified_bitstream():
    bitstream = build_with_pll(100, [])
    assert not bitstream.verified
    assert any("CMT" in fault.text for fault in chip_of(bitstream.data).faults)


@pytest.mark.exhaustive
def test_an_unchecked_near_miss_is_rerouted_but_not_placed_again():
    stages = []
    with pytest.raises(BuildError, match=r"not its clock's 312\.5 MHz"):
        build_with_pll(312.5, stages)
    again = next(n for n, stage in enumerate(stages) if "trying again" in stage)
    assert not any("Placing" in stage for stage in stages[again:])
