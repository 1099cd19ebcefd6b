"""From a synthesized netlist to configuration frames, and the judgement of a bitstream's frames."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ...garbage import uncollected
from ...tools.errors import ToolError
from ...tools.netlist import Netlist
from .artix7 import version_warning
from .constraints import Constraints
from .design import Design
from .errors import BuildError, FlowWarning
from .fasm import Fabric, Frames, fasm_lines
from .fasm_text import feature_of, rewrite
from .memory_features import memory_features
from .nextpnr import Progress, Routed, Verdict, place_and_route
from .pad_features import (
    drive_corrections,
    output_enable_features,
    part_features,
    with_pads_in_place,
)
from .parts import Part
from .repair import repair_netlist
from .synthesis import Area, Synthesized

# Of the clock rate. A miss above this is most often one wire's detour through a crowded region.
_NEAR_MISS = 0.7
_NAMED = 5
# nextpnr's names for the LUTs of a RAM of up to 64 words, and ours. The later one counts.
_COLUMNS = {"ADDR": "ADDR0", "SP": "ADDR0", "DP": "DPR0"}


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The highest clock rate by static timing analysis, and the ``area`` that was routed.

    Of several clocks, this is the one with the least margin. ``critical_path`` is text for people,
    and ``log`` is nextpnr's, in the cache.
    """

    part: str
    fmax_mhz: float
    area: Area
    critical_path: str
    log: Path


def _some(names: list[str], separator: str) -> str:
    more = [f"and {len(names) - _NAMED:,} more"] if names[_NAMED:] else []
    return separator.join(names[:_NAMED] + more)


class Implementation:
    """A routed design: the ``netlist`` that nextpnr was given, its ``fasm``, and its ``frames``."""

    @uncollected()
    def __init__(
        self,
        synthesized: Synthesized,
        part: Part,
        constraints: Constraints,
        *,
        seed: int,
        progress: Progress,
    ) -> None:
        part.check_fit(synthesized)
        self._area, self._part = synthesized.area, part
        self._progress, self._fabric = progress, Fabric(part)
        text = synthesized.json()
        self.design = Design(Netlist(text), constraints.pins)
        self._constraints = replace(constraints, pins=list(self.design.pins.values()))
        if not self.is_checked:
            warnings.warn(
                f"the check does not model {_some(self.design.unmodelled, ', ')}, so the result is "
                "not verified, and its clock rate is nextpnr's estimate, which is too high",
                FlowWarning,
                stacklevel=4,
            )
        if warning := version_warning():
            warnings.warn(warning, FlowWarning, stacklevel=4)
        self.netlist, self._aliases = repair_netlist(text)
        self._routed = self._route(seed)
        self.fasm = self._completed_fasm()
        if self.is_checked:
            from .router import reroute  # SciPy is slow to load

            self.fasm = reroute(self.fasm, part, self._constraints, progress)

    @property
    def is_checked(self) -> bool:
        return not self.design.unmodelled

    @cached_property
    def frames(self) -> Frames:
        return self._fabric.assemble(fasm_lines(self.fasm))

    def _route(self, seed: int) -> Routed:
        arguments = self.netlist, self._part, self._constraints
        run = partial(place_and_route, *arguments, seed=seed, progress=self._progress)
        routed = run()
        # Our own router does better, but it needs the decoded design.
        first = None if self.is_checked else routed.estimate()
        if first and _NEAR_MISS <= first.fmax_mhz / first.target_mhz < 1:
            self._progress(
                f"Reached {first.fmax_mhz:.1f} MHz; trying again, with late paths rerouted"
            )
            with suppress(ToolError):  # the first miss stands
                return run(reroute_late=True)
        return routed

    @cached_property
    def places(self) -> dict[str, str]:
        """Where nextpnr says that each cell is, as features name that place."""
        tiles = {
            (tile["grid_x"], tile["grid_y"]): name for name, tile in self._fabric.tiles.items()
        }
        places = {}
        for cell, bel in sorted(self._routed.bels().items()):
            tile, (owner, _, column) = tiles[bel.x, bel.y], cell.rpartition("/")
            if site := re.fullmatch(r"SLICE_X(\d)Y0", bel.site):
                kind = "M" if tile.startswith("CLBLM") and site[1] == "0" else "L"
                name = f"{owner}/{_COLUMNS[column]}" if owner and column in _COLUMNS else cell
                places[name] = f"{tile}.SLICE{kind}_X{site[1]}.{bel.name}"
            elif bel.site.startswith("RAMB18"):
                places[cell] = f"{tile}.RAMB18_Y{bel.site[-1]}"
            elif bel.site.startswith("RAMB36"):
                places |= {f"{cell}/{half}": f"{tile}.RAMB18_Y{half}" for half in (0, 1)}
        return places | {old: places[new] for old, new in self._aliases.items()}

    def _completed_fasm(self) -> str:
        part, fabric = self._part, self._fabric
        text = with_pads_in_place(fabric, self._routed.fasm())
        lines = fasm_lines(text)
        added = [*part_features(part, fabric, lines), *output_enable_features(fabric, lines)]
        added += memory_features(Netlist(self.netlist), self.places)
        changes = {feature_of(line): [line] for line in added}
        wrong = drive_corrections(part, self._constraints.pins)
        changes |= {line: [wrong[line]] for line in lines if line in wrong}
        return rewrite(text, changes, "what nextpnr leaves out")

    @uncollected()
    def judge(self, frames: Frames) -> Verdict:
        """The timing of a bitstream's ``frames``. Raises if they do not hold the design."""
        verdict = self._verify(frames) if self.is_checked else self._routed.estimate()
        if wrong := sorted(address for address, _ in frames.items() ^ self.frames.items()):
            raise BuildError(
                f"the bitstream differs from the FASM, first in frame {wrong[0]:#010x}"
            )
        if verdict is None:
            raise ValueError(
                "the design has no path from a register to a register, so no clock rate"
            )
        return verdict

    def _verify(self, frames: Frames) -> Verdict | None:
        from .compare import Comparison
        from .decode import decode
        from .timing import Analysis
        from .verdict import verdict_of

        self._progress("Decoding the result, comparing it with the design, and timing it")
        chip = decode(self._part, frames)
        comparison = Comparison(self.design, chip, self.places, self._part.pull_up_pin())
        if differences := comparison.differences():
            raise BuildError(
                "the bitstream does not hold the design, so none was made:\n"
                + _some(differences, "\n")
            )
        return verdict_of(Analysis(chip, self._constraints), comparison)

    def timing(self, verdict: Verdict) -> Timing:
        return Timing(
            part=str(self._part),
            fmax_mhz=int(verdict.fmax_mhz * 10) / 10,  # a miss must not round up to its target
            area=self._area,
            critical_path=verdict.critical_path,
            log=self._routed.log,
        )
