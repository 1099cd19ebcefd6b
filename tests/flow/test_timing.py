"""The clock rate and the hold times of decoded bitstreams."""

from functools import cache

import pytest
from amaranth import ClockDomain, ClockSignal, DomainRenamer, Instance, Module, Signal

from benchmarks.front_ends import OnPins
from mc_hw.flow import BuildError, build_bitstream
from mc_hw.flow.xc7 import router
from mc_hw.flow.xc7.build import _elaborate, part_of
from mc_hw.flow.xc7.circuit import Kind
from mc_hw.flow.xc7.constraints import Constraints
from mc_hw.flow.xc7.decode import decode
from mc_hw.flow.xc7.fasm import Fabric
from mc_hw.flow.xc7.implement import Implementation
from mc_hw.flow.xc7.synthesis import run_synthesis
from mc_hw.flow.xc7.timing import Analysis

from designs import Memories, need_artix7_tools
from random_tops import Exerciser, OnSwitches, Ram, arty

PART = part_of(arty())
ANY_CLOCK = Constraints(pins=[], mhz=100)


@pytest.fixture(autouse=True)
def tools():
    need_artix7_tools()


def implemented():
    rams = [Ram(6, 32, reads=(("comb", None),)), Ram(18, 1024, reads=(("new", 0),))]
    design = _elaborate(OnSwitches(Exerciser(rams)), arty(100))
    netlist = run_synthesis(design.rtlil)
    return Implementation(netlist, PART, design.constraints, seed=1, progress=print)


frames = cache(lambda: implemented().frames)


@pytest.mark.parametrize(
    ("site", "to_output", "setup"),
    [("SLICEL_X1", 0.456, 0.429), ("SLICEM_X0", 0.518, 0.524)],
)
def test_a_flip_flop_has_the_times_of_vivados_reports(site, to_output, setup):
    features = ("AFFMUX.AX", "SRUSEDMUX", "FFSYNC")
    chip = decode(PART, Fabric(PART).assemble(f"CLBLM_L_X8Y0.{site}.{each}" for each in features))
    (launch,), (reset,) = chip.launches, (check for check in chip.checks if check.pin == "reset")
    at_the_pin = reset.data.late - chip.routing.late[reset.data.node] + reset.setup
    assert (launch.delay.late, at_the_pin) == pytest.approx((to_output, setup), abs=5e-4)


@pytest.mark.exhaustive
def test_a_path_may_start_at_the_clock_of_a_lut_ram():
    chip = decode(PART, frames())
    outputs = {c.outputs["Q"] for c in chip.circuit.cells.values() if c.kind == Kind.LUT_RAM}
    chip.launches = [launch for launch in chip.launches if launch.output in outputs]
    assert all(1.25 < launch.delay.late < 1.4 for launch in chip.launches)
    worst = Analysis(chip, ANY_CLOCK).worst
    assert worst.nets[0] in outputs
    assert 1.5 < worst.period < 4


def test_the_period_is_the_longest_sum_along_the_arcs():
    chip, leading = decode(PART, frames()), {}
    for tap, net in chip.arcs:
        leading.setdefault(net, []).append(tap)

    @cache
    def edge(net):
        return max((edge(tap.net) + tap.late for tap in leading.get(net, ())), default=0)

    starts = {out: edge(clock.net) + clock.late + delay.late for out, clock, delay in chip.launches}

    @cache
    def arrival(net):
        through = (arrival(tap.net) + tap.late for tap in leading.get(net, ()))
        return max([starts.get(net, -99), *through])

    period = max(
        arrival(each.data.net)
        + each.data.late
        + each.setup
        - edge(each.clock.net)
        - each.clock.late
        for each in chip.checks
    )
    assert period < Analysis(chip, ANY_CLOCK).worst.period < period + 0.15  # the clock's spread


def test_every_input_of_a_ram_is_checked_for_its_hold_time():
    chip = decode(PART, frames())
    assert Analysis(chip, ANY_CLOCK).races == []
    chip.checks = [check._replace(hold=check.hold + 9) for check in chip.checks]
    raced = {(race.end.cell, race.end.data.net) for race in Analysis(chip, ANY_CLOCK).races}
    launched = {launch.output for launch in chip.launches}
    pins = {
        (name, net)
        for name, cell in chip.circuit.cells.items()
        for pin, net in cell.inputs.items()
        if cell.kind in (Kind.LUT_RAM, Kind.BLOCK_RAM) and net in launched and "read" not in pin
    }
    assert len(pins) > 50
    assert pins <= raced


class LateClock(Memories):
    """Its memories get their clock through a row of gates."""

    def elaborate(self, platform):
        m, clock = Module(), ClockSignal()
        for _ in range(12):
            pins = {"i_I0": clock, "i_I1": self.read, "o_O": (clock := Signal())}
            m.submodules += Instance("LUT2", p_INIT=0b1000, **pins)
        m.domains.late = late = ClockDomain(reset_less=True)
        m.d.comb += late.clk.eq(clock)
        m.submodules.memories = DomainRenamer("late")(super().elaborate(platform))
        return m


@pytest.mark.exhaustive
def test_a_missed_hold_time_ends_the_build():
    with pytest.raises(
        BuildError, match=r"the input .* of RAMB36E1 .* too short for its hold time"
    ):
        build_bitstream(OnPins(LateClock([(36, 1024)])), arty(10))


def test_our_router_shortens_the_longest_path(monkeypatch):
    ours = Analysis(decode(PART, frames()), ANY_CLOCK).worst.period
    monkeypatch.setattr(router, "reroute", lambda fasm, *_: fasm)
    draft = implemented()
    assert ours < 0.95 * 1000 / draft.judge(draft.frames).fmax_mhz
