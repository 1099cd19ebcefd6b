"""From a top on an Amaranth platform to a bitstream."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from amaranth import Elaboratable
from amaranth.back import rtlil
from amaranth.vendor import XilinxPlatform

from .._checks import check_range
from ._artix7 import bitread, frames2bit, nextpnr
from ._bitstream import make_bitstream
from ._nextpnr import MAX_SEED, Progress, Routed, Timing, pin_constraints, place_and_route
from ._parts import Part
from ._synthesis import Synthesized, run_synthesis
from ._tools import BuildError, ToolError

# Of the clock rate. A miss above this is most often one wire's detour through a crowded region.
_NEAR_MISS = 0.7


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    """``data`` is the contents of a ``.bit`` file."""

    data: bytes = field(repr=False)
    timing: Timing


@dataclass(frozen=True, kw_only=True)
class _Design:
    rtlil: str
    files: Mapping[str, str | bytes]
    xdc: str
    clocks_hz: list[float]


def part_of(platform: XilinxPlatform) -> Part:
    if not isinstance(platform, XilinxPlatform):
        raise TypeError(f"the platform must be an instance of XilinxPlatform, not {platform!r}")
    return Part.parse(f"{platform.device}{platform.package}-{platform.speed}")


def _elaborate(top: Elaboratable, platform: XilinxPlatform) -> _Design:
    if platform._prepared:
        raise ValueError("a platform serves for one build; make a new one")
    # This choice avoids primitives that nextpnr lacks. Its scripts are for older tools, so take
    # the design before they are written.
    platform.toolchain = "Xray"
    platform.toolchain_prepare = lambda design, name: design
    design = platform.prepare(top, "top")
    text, _ = rtlil.convert_fragment(design, name="top", emit_src=False, propagate_domains=False)
    pin_clocks = dict(platform.iter_port_clock_constraints())
    xdc = pin_constraints(platform.iter_port_constraints_bits())
    for name, port, _ in design.ports:
        if port in pin_clocks:
            xdc += f"create_clock -period {1e9 / pin_clocks[port]} [get_ports {{{name}}}]\n"
    clocks = [*pin_clocks.values(), *(hz for _, hz in platform.iter_signal_clock_constraints())]
    return _Design(rtlil=text, files=platform.extra_files, xdc=xdc, clocks_hz=clocks)


def _synthesize(design: _Design, part: Part, progress: Progress) -> Synthesized:
    progress("Synthesizing")
    netlist = run_synthesis(design.rtlil, design.files)
    part.check_fit(netlist)
    return netlist


def _route(
    design: _Design, netlist: Synthesized, part: Part, seed: int, progress: Progress
) -> Routed:
    mhz = max(design.clocks_hz) / 1e6
    run = partial(place_and_route, netlist, part, design.xdc, mhz=mhz, seed=seed, progress=progress)
    routed = run()
    if not routed.met and routed.timing.fmax_mhz >= _NEAR_MISS * routed.target_mhz:
        progress(f"Reached {routed.timing.fmax_mhz} MHz; trying again, with late paths rerouted")
        with suppress(ToolError):  # the first miss stands
            return run(reroute_late=True)
    return routed


def synthesize_top(top: Elaboratable, platform: XilinxPlatform, progress: Progress) -> Synthesized:
    """The first half of :func:`build_bitstream`, which needs only Yosys."""
    part = part_of(platform)
    return _synthesize(_elaborate(top, platform), part, progress)


def check_tools(part: Part) -> None:
    """Fail now, and not after minutes of synthesis."""
    for tool in (nextpnr(), frames2bit(), bitread()):
        tool.require()
    part.folder()


def build_bitstream(
    top: Elaboratable,
    platform: XilinxPlatform,
    *,
    seed: int = 1,
    progress: Callable[[str], object] = lambda stage: None,
) -> Bitstream:
    """Build ``top`` for a fresh Artix-7 ``platform``. ``progress`` is told of each stage.

    Raises :class:`BuildError` if the design does not fit or misses a clock, and :class:`ToolError`
    if a tool is missing or fails. Synthesis and routing are cached.
    """
    check_range("seed", seed, 1, MAX_SEED)
    part = part_of(platform)
    check_tools(part)
    design = _elaborate(top, platform)
    if not design.clocks_hz:
        raise ValueError("the design has no clock constraint; give its clock's resource a Clock")
    netlist = _synthesize(design, part, progress)
    routed = _route(design, netlist, part, seed, progress)
    timing = routed.timing
    if not routed.met:
        raise BuildError(
            f"the design reaches {timing.fmax_mhz} MHz, not its clock's {routed.target_mhz:g} MHz, "
            f"so no bitstream was made. Another seed may do.\n"
            f"The critical path takes {timing.critical_path}\nThe log is {timing.log}"
        )
    if not routed.holds:
        raise BuildError(
            "a path is too short for its hold time, so no bitstream was made. "
            f"Another seed may do.\nThe log is {timing.log}"
        )
    progress("Writing the bitstream and reading it back")
    return Bitstream(data=make_bitstream(routed, part), timing=timing)
