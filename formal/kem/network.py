"""The contracts of a core's parts, and which port meets which."""

from collections.abc import Iterable
from dataclasses import dataclass

from .contract import Behaviour, Piece
from .contracts.shell import Shell
from .core import Core
from .design import Design, Program
from .ports import Port
from .verdicts import Refuted

RANDOM = Port("random", gives=True)
"""The one port of the core that passes the shell by."""


@dataclass(frozen=True)
class End:
    """A unit, as steps name it: its ``port``, and that of its ``load`` if it has one."""

    port: Port
    load: Port | None

    @property
    def task(self) -> Port | None:
        """That which starts its task, if it has one."""
        return next((port for port in (self.port, self.load) if port and port.task), None)


class Network:
    """``ends`` are the ports on the crossbar. Each other one is on a wire."""

    def __init__(self, design: Design, core: Core, units: Iterable[Behaviour]) -> None:
        self.design, self.core = design, core
        self.shell, self.units = Shell(design), list(units)
        self.ends: dict[str, End] = {}
        used = {end.unit.name for step in design.steps for end in step.ends}
        used -= {step.ends[0].unit.name for step in design.steps if design.is_at_hand(step)}
        loose: list[Port] = []
        parts: list[Piece] = [self.shell, *self.units]
        for part in parts:
            for port in part.ports.values():
                jobs = part.ports[port.job] if port.job else None
                if port.unit in used:
                    is_load = jobs and jobs.pulse and jobs.task in ("", port.unit)
                    self.ends[port.unit] = End(port, jobs if is_load else None)
                elif not (port.pulse or port.shared or port.overhears):
                    loose.append(port)
        if missing := used - self.ends.keys():
            raise Refuted(f"no contract has the unit {min(missing)}")
        self.drawers = {
            port: unit for unit in self.units for port in unit.ports.values() if port.shared
        }
        loose += [RANDOM] * (design.draws_random and not self.drawers)
        self._wires = {port: self._taker(port, loose) for port in loose if port.gives}
        if unfed := {port for port in loose if not port.gives} - {*self._wires.values()}:
            raise Refuted(f"nothing is wired to {min(port.name for port in unfed)}")

    def wires(self, program: Program) -> dict[Port, Port]:
        """From each giver to its taker. Of those that share ``random``, a program may use one."""
        used = {end.unit.name for step in self.design.programs[program] for end in step.ends}
        takers = [
            port
            for port, unit in self.drawers.items()
            if any(each.unit in used for each in unit.ports.values())
        ]
        if len(takers) > 1:
            raise Refuted(f"{takers[0].name} and {takers[1].name} both take from `random`")
        return self._wires | dict(zip([RANDOM], takers, strict=False))

    def _taker(self, giver: Port, ports: list[Port]) -> Port:
        """The port whose every signal is the same net as one of ``giver``."""
        ours = self._nets(giver).items()
        takers = [port for port in ports if not port.gives and self._nets(port).items() <= ours]
        if len(takers) != 1:
            raise Refuted(f"{giver.name} is not wired straight to one other port")
        return takers[0]

    def _nets(self, port: Port) -> dict[str, object]:
        names = dict(zip(("valid", "ready"), port.handshake(), strict=True))
        names |= port.fields(self.core)
        return {signal: self.core.nets(name) for signal, name in names.items() if name}

    def word_bytes(self, port: Port) -> int:
        return port.bytes_in_a_word(self.core)
