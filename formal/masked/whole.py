"""The proof of a whole masked engine, stage by stage, on the netlist of the core that has it."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from mc_hw import spec
from mc_hw.kem import HQC
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters
from mc_hw.tools.cache import source_digest

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..kem.whole import Stage, once
from . import reed_muller, reed_solomon, samplers
from .alu import check_alu
from .equivalence import MaskedEquivalence
from .execution import routines_of
from .hazards import check_hazards
from .keccak import check_keccak
from .machine import check_machine
from .multiplier import check_multiplier
from .translation import check_translation, in_rom

ROUTINES: dict[str, Callable[[Assembler, Call, HQCParameters, float], None]] = {
    "rm_decode": reed_muller.check_decode,
    "rs_decode": reed_solomon.check_decode,
    "rs_encode": reed_solomon.check_encode,
    "add_codeword": reed_muller.check_add_codeword,
    **dict.fromkeys(samplers.ROUTINES, samplers.check_call),
}
_ENGINE = "engine"
_PARTS = {
    "sequencer",
    "datapath",
    "registers",
    "public",
    "relay",
    "alu",
    "keccak",
    "multiplier",
    "generators",
}


class WholeEngine:
    """Each of ``stages`` raises ``Refuted``, or ``TimeoutError`` after its deadline."""

    def __init__(self, component: HQC) -> None:
        """All that a planted mutant can change is read here."""
        self._component, self._params = component, component.params
        self._engine = engine = component._masked_engine()
        unused: Any
        for unused in (engine, *engine.parts.values()):
            unused._MustUse__silence = True
        self._core, self._mutants = Core.of(component), list(map(str, Mutant.in_effect))
        self.stages: dict[str, Callable[[float], object]] = {
            "schedule": self._schedule,
            "programs": self._programs,
            "routines": self._routines,
            "machine": self._machine,
            "alu": lambda end: check_alu(self._core, self._params.rs.field, f"{_ENGINE}.alu", end),
            "keccak": lambda end: check_keccak(self._core, f"{_ENGINE}.keccak", end),
            "multiplier": lambda end: check_multiplier(
                self._core, engine.plan, f"{_ENGINE}.multiplier", end
            ),
        }

    @cached_property
    def key(self) -> list[object]:
        """The netlist, and all the source that the stages take their problems from."""
        formal = source_digest(
            Path(__file__).parents[1], ["*.py", "kem/*.py", "masked/*.py", "claims/*.py"]
        )
        ours = source_digest(Path(spec.__file__).parents[1], ["spec/**/*.py", "*/masked/*.py"])
        return [self._core.digest, repr(self._component), self._params, formal, ours, self._mutants]

    def stage(self, name: str, check: Callable[[], object]) -> Stage:
        start = time.monotonic()
        _, was_kept = once([name, *self.key], lambda: check() and None)
        return Stage(name, round(time.monotonic() - start, 1), was_kept)

    def prove(self, seconds: float) -> Iterator[Stage]:
        for name, check in self.stages.items():
            yield self.stage(name, lambda check=check: check(time.monotonic() + seconds))  # type: ignore[misc]

    def _schedule(self, deadline: float) -> None:
        firmware, plan = self._engine.firmware, self._engine.plan
        for op in self._engine.commands:
            check_hazards(in_rom(firmware, op), plan, op)
            check_translation(self._params.rs.field, firmware, plan, op)

    def _programs(self, deadline: float) -> None:
        engine, exports = self._engine, self._component.export_key
        MaskedEquivalence(
            self._params, engine.firmware, engine.plan, engine.commands, export_key=exports
        )

    def _routines(self, deadline: float) -> None:
        for source in self._engine.firmware.sources.values():
            for call in routines_of(source):
                ROUTINES[call.name](source, call, self._params, deadline)

    def _machine(self, deadline: float) -> None:
        scopes = (cell.scope.split(".") for cell in self._core.cells)
        if stray := {path[1] for path in scopes if path[0] == _ENGINE and path[1:]} - _PARTS:
            raise Refuted(f"no stage is about the engine's part {min(stray)}")
        check_machine(self._core, self._engine.firmware, self._engine.commands, _ENGINE, deadline)
