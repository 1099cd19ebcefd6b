"""From a top on an Amaranth platform to a bitstream."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from amaranth import Elaboratable
from amaranth.back import rtlil
from amaranth.vendor import XilinxPlatform

from ...checks import check_range
from .artix7 import bitread, frames2bit, nextpnr
from .bitstream import make_bitstream
from .constraints import Constraints, Pin
from .errors import BuildError
from .implement import Implementation, Timing
from .nextpnr import MAX_SEED, Progress
from .parts import Part
from .synthesis import Synthesized, run_synthesis

KEPT_FILES = ("top.bit", "top.json", "top.fasm")


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    """``data`` is the contents of a ``.bit`` file.

    It is ``verified`` if it was decoded and found equal to the synthesized design.
    """

    data: bytes = field(repr=False)
    timing: Timing
    verified: bool = False


@dataclass(frozen=True, kw_only=True)
class _Design:
    rtlil: str
    files: Mapping[str, str | bytes]
    constraints: Constraints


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
    text, platform._name_map = rtlil.convert_fragment(
        design, name="top", emit_src=False, propagate_domains=False
    )
    clocks = dict(platform.iter_port_clock_constraints())
    rates = [hz for _, hz in platform.iter_signal_clock_constraints()] or clocks.values()
    constraints = Constraints(
        pins=[Pin(*bit) for bit in platform.iter_port_constraints_bits()],
        mhz=max(rates, default=0) / 1e6,
        port_mhz={name: clocks[port] / 1e6 for name, port, _ in design.ports if port in clocks},
    )
    return _Design(rtlil=text, files=platform.extra_files, constraints=constraints)


def _synthesize(design: _Design, part: Part, progress: Progress) -> Synthesized:
    progress("Synthesizing")
    netlist = run_synthesis(design.rtlil, design.files)
    part.check_fit(netlist)
    return netlist


def synthesize_top(top: Elaboratable, platform: XilinxPlatform, progress: Progress) -> Synthesized:
    """The first half of :func:`build_bitstream`, which needs only Yosys."""
    part = part_of(platform)
    return _synthesize(_elaborate(top, platform), part, progress)


def check_tools(part: Part) -> None:
    """Fail now, and not after minutes of synthesis."""
    for tool in (nextpnr(), frames2bit(), bitread()):
        tool.require()
    part.folder()


def make_room(keep: Path) -> None:
    """Fail now, and not after the build."""
    keep.mkdir(parents=True, exist_ok=True)
    for path in (keep / name for name in KEPT_FILES):
        if path.is_dir() or not os.access(path if path.exists() else keep, os.W_OK):
            raise PermissionError(f"cannot write {path}")


def build_bitstream(
    top: Elaboratable,
    platform: XilinxPlatform,
    *,
    seed: int = 1,
    progress: Callable[[str], object] = lambda stage: None,
    keep: str | os.PathLike[str] | None = None,
) -> Bitstream:
    """Build ``top`` for a fresh Artix-7 ``platform``. ``progress`` is told of each stage.

    The bitstream is decoded, compared with the synthesized design, and timed. A cell that this
    check does not model gives a :class:`FlowWarning` instead, and a result that is not
    ``verified``. The folder ``keep`` gets ``top.bit``, ``top.json`` and ``top.fasm``.

    Raises :class:`BuildError` if the design does not fit, misses a clock or differs from its
    bitstream, and :class:`ToolError` if a tool is missing or fails. All but the check is cached.
    """
    check_range("seed", seed, 1, MAX_SEED)
    part = part_of(platform)
    check_tools(part)
    if keep is not None:
        make_room(Path(keep))
    design = _elaborate(top, platform)
    if not design.constraints.mhz:
        raise ValueError("the design has no clock constraint; give its clock's resource a Clock")
    netlist = _synthesize(design, part, progress)
    routed = Implementation(netlist, part, design.constraints, seed=seed, progress=progress)
    if keep is not None:
        # The other two help to find out why a build fails, and then no bitstream may lie by them.
        Path(keep, "top.bit").unlink(missing_ok=True)
        Path(keep, "top.json").write_text(routed.netlist, encoding="utf-8")
        Path(keep, "top.fasm").write_text(routed.fasm, encoding="utf-8")
    progress("Writing the bitstream")
    data, frames = make_bitstream(routed.fasm, routed.frames, part)
    verdict = routed.judge(frames)
    timing = routed.timing(verdict)
    if verdict.fmax_mhz < verdict.target_mhz:
        raise BuildError(
            f"the design reaches {timing.fmax_mhz} MHz, not its clock's "
            f"{verdict.target_mhz:g} MHz, so no bitstream was made. Another seed may do.\n"
            f"The critical path takes {timing.critical_path}\nThe log is {timing.log}"
        )
    if verdict.race:
        raise BuildError(
            f"{verdict.race} is too short for its hold time, so no bitstream was made. "
            f"Another seed may do.\nThe log is {timing.log}"
        )
    if keep is not None:
        Path(keep, "top.bit").write_bytes(data)
    return Bitstream(data=data, timing=timing, verified=routed.is_checked)
