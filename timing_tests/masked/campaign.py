"""The campaign of a masked core. It runs, merges and resumes as any other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import ClassVar

from mc_hw.host import Device
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import commands_of
from mc_hw.sim.model import Design
from mc_hw.sim.sliced import HALF, Sums
from mc_hw.spec import HQCParameters
from mc_hw.tools.netlist import Bit, Netlist
from mc_hw.workers import ELABORATING

from ..campaign import Campaign, Chunk, part_of
from ..state import Totals
from .classes import Case, cases
from .lanes import Lanes
from .model import Model, prepare
from .tally import GroupTally

_SAMPLES = 1024
# Raise it when a test's inputs or its cycles change: saved states would no longer fit.
_METHOD = 1
# With one share, the register at the secret outputs. The inputs have none before `conceal`.
_UNPROTECTED = ("held0",)
# What a reset does to the gadgets shows at once. The rest of a wipe, the memories', is long.
_RESETS, _WHOLE_WIPES, _FLUSH_CYCLES = 32, 4, 64


def unit_of(name: str, bit: Bit | None) -> str:
    return part_of(name)


@cache
def _cases(core: CoreChoice, seed: int) -> dict[str, Case]:
    assert isinstance(core.params, HQCParameters)
    commands = commands_of(core.ops, peer_key=False, batch=False)
    return {case.name: case for case in cases(core.params, Random(seed)) if case.op in commands}


@dataclass(frozen=True, kw_only=True)
class MaskedCampaign(Campaign):
    """Its cached properties go to the workers with each task, so those elaborate nothing."""

    power: bool = True

    _chunk: ClassVar[int] = 32 * HALF
    _totals: ClassVar[type[Totals]] = GroupTally

    def _netlist(self) -> Netlist:
        with ELABORATING:
            return Design(self.core.build()).netlist()

    @cached_property
    def model(self) -> Model:
        return prepare(
            self._netlist(),
            unit_of,
            order=self.order,
            leave_out=_UNPROTECTED if self.core.secret_shares == 1 else (),
        )

    @cached_property
    def _cycles(self) -> dict[Op, int]:
        by_op = {case.op: case for case in map(self._case, self.names)}
        return {op: self._cycles_of(case) for op, case in by_op.items()}

    def _cycles_of(self, case: Case) -> int:
        lanes = Lanes(self.core, self.model.circuit, case, Random(0))
        lanes.start()
        start = lanes.bench.cycle
        lanes.finish()
        return lanes.bench.cycle - start

    def _case(self, name: str) -> Case:
        return _cases(self.core, self.seed)[name]

    def _usual_samples(self) -> Mapping[str, int]:
        return dict.fromkeys(_cases(self.core, self.seed), _SAMPLES)

    def _prepare(self, *, is_local: bool) -> None:
        assert self.model and self._cycles

    def _check(self, device: Device | None, state: Path | None, traces_out: Path | None) -> None:
        if traces_out is not None:
            raise ValueError("a masked core's toggles are summed as they come, so it has no traces")
        super()._check(device, state, traces_out)

    def _settings(self, device: Device | None) -> dict[str, object]:
        settings = super()._settings(device)
        return {**settings, "version of mc-hw": _METHOD, "netlist": self.model.digest}

    def _windows(self, case: Case, wipe_cycles: int) -> list[tuple[int, int]]:
        """When each reset comes, or else the command, and how many cycles are then measured."""
        cycles = self._cycles[case.op]
        if not case.resets:
            return [(0, cycles)]
        rng, step = Random(f"{self.seed} {case.name}"), cycles // _RESETS
        lengths = [wipe_cycles, *[_FLUSH_CYCLES] * (_RESETS // _WHOLE_WIPES - 1)] * _WHOLE_WIPES
        return [(n * step + rng.randrange(step), each) for n, each in enumerate(lengths[::-1])]

    def _record(self, lanes: Lanes, case: Case, sums: Sums, runs: int) -> None:
        bench, start = lanes.bench, lanes.bench.cycle
        for cycle, length in self._windows(case, lanes.wipe_cycles):
            bench.run(start + cycle - bench.cycle)
            measured = bench.copy() if case.resets else bench
            measured.count_toggles(sums[:length], runs)
            if case.resets:
                measured.reset()
            measured.run(start + cycle + length - measured.cycle)
            sums = sums[length:]
        lanes.finish()

    def _measure(self, name: str, start: int, traces: bool, device: Device | None = None) -> Chunk:
        case, circuit = self._case(name), self.model.circuit
        lanes = Lanes(self.core, circuit, case, Random(f"{self.seed} {name} {start}"))
        cycles = sum(length for _, length in self._windows(case, lanes.wipe_cycles))
        sums = circuit.empty_sums(cycles, self.order)
        runs = min(self._chunk, self._samples(name) - start)
        for done in range(0, runs, HALF):
            lanes.start()
            self._record(lanes, case, sums, min(HALF, runs - done))
        return Chunk(GroupTally.of(name, case.classes, self.model, sums, runs), [])
