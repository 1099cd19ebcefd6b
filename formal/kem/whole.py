"""The proof of a whole core, stage by stage."""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from mc_hw.garbage import uncollected
from mc_hw.kem import Op
from mc_hw.kem.engine.hazards import find_hazards
from mc_hw.tools.cache import cached, source_digest
from mc_hw.tools.netlist import Bit

from ..logic import induction
from .contract import Behaviour, Part, parts_of
from .contracts.scratchpad import Scratchpad
from .contracts.sequencer import Sequencer
from .core import SEQUENCER, Core
from .design import Design, Program
from .execution import Execution
from .ledger import check_markers, check_parts, check_premises
from .monitor import Monitor
from .network import Network
from .order import check_keys_stay, check_order
from .termination import check_termination
from .verdicts import Counterexample, Refuted
from .wipe import after_reset, after_zeroize
from .witness import check_witness

Wipe = Callable[[Core, float], dict[Bit, int]]
_Design = TypeVar("_Design", bound=Design)
_FORMAL = Path(__file__).parents[1]


@dataclass(frozen=True)
class Stage:
    """A stage that has passed, now or when the same was ``cached``."""

    name: str
    seconds: float
    cached: bool


def once(key: Iterable[object], check: Callable[[], object]) -> tuple[Any, bool]:
    """What ``check`` returns, and that it was in the cache.

    Only what has passed is kept, under the hash of the problem and of the checker.
    """
    ran = list[bool]()

    def make(folder: Path) -> None:
        ran.append(True)
        with uncollected():
            (folder / "proven.json").write_text(json.dumps(check()))

    inputs = [*key, source_digest(_FORMAL, ["logic/*.py", "logic/*.c"])]
    return json.loads(cached("proven.json", inputs, make).read_text()), not ran


class WholeCore(ABC, Generic[_Design]):
    """Each method raises ``Refuted``, or ``TimeoutError`` after ``seconds`` for one stage.

    It is about the core at its highest level, but for ``prove`` and ``levels``.
    """

    def __init__(self, design: _Design, core: Core, seconds: float) -> None:
        """All that a planted mutant can change has been read when this returns."""
        self.design, self.core = design, core
        self._waits = {
            op: find_hazards(*(variant.programs[op] for variant in self.design.variants))
            for op in self.design.programs
        }
        self._seconds, self.stages = seconds, list[Stage]()

    @abstractmethod
    def _units(self, design: _Design) -> Iterable[Behaviour]:
        """The contracts of all parts but the shell and the sequencer."""

    @abstractmethod
    def _executions(self, design: _Design, network: Network) -> dict[Program, Execution]:
        """A run of each program, which has given the specification's bytes."""

    @cached_property
    def levels(self) -> list[Self]:
        """The same core, held at each of its levels."""
        return [self, *map(self._at, self.design.levels[1:])]

    def _at(self, design: _Design) -> Self:
        whole = copy(self)
        whole.design, whole.core = design, replace(self.core, level=design.level)
        whole.levels = [whole]
        for derived in ("network", "sequencer"):
            vars(whole).pop(derived, None)
        return whole

    @property
    def wipes(self) -> dict[str, Wipe]:
        """Those that leave the core at this level, by cause."""
        design = self.design
        commands = (op for op, level in design.wiping_commands.items() if level == design.level)
        wipes: dict[str, Wipe] = {} if design.level else {"reset": after_reset}
        for op in commands:
            if op is Op.ZEROIZE or len(design.slots) == 1:
                wipes[op.name.lower()] = partial(after_zeroize, command=op)
                continue
            for slot in range(len(design.slots)):  # a choice of level keeps it
                cause = f"{op.name.lower()} in slot {slot}"
                wipes[cause] = partial(after_zeroize, command=op, slot=slot)
        return wipes

    def _passed(self, stage: str, start: float, *, cached: bool) -> None:
        name = f"{stage} at {self.design.params.name}" if len(self.design.levels) > 1 else stage
        self.stages.append(Stage(name, round(time.monotonic() - start, 1), cached))

    @property
    def deadline(self) -> float:
        return time.monotonic() + self._seconds

    @cached_property
    def network(self) -> Network:
        return Network(self.design, self.core, self._units(self.design))

    @cached_property
    def sequencer(self) -> Sequencer:
        """Checks the programs, which gives the sizes of their steps."""
        start = time.monotonic()
        slots = list(map(self._runs, self.design.slots))
        check_keys_stay(slots)
        sizes = [{op: run.sizes for op, run in runs.items()} for runs in slots]
        if any(each != sizes[0] for each in sizes):
            raise Refuted("a step moves more bytes in one key slot than in another")
        self._passed("programs", start, cached=False)
        return Sequencer(self.network, sizes[0], self._waits)

    def _runs(self, design: _Design) -> dict[Program, Execution]:
        network = Network(design, self.core, self._units(design))
        words = {u.part: u.word_bytes for u in network.units if isinstance(u, Scratchpad)}
        with uncollected():
            runs = self._executions(design, network)
        for op, run in runs.items():
            check_order(run, self._waits[op], words)
            check_termination(network, run, self._waits[op])
        return runs

    def part(self, name: str) -> Part:
        if name == SEQUENCER:
            return self.sequencer
        return next(
            part
            for part in (self.network.shell, *parts_of(self.network.units))
            if part.part == name
        )

    @property
    def parts(self) -> list[Part]:
        return [self.network.shell, self.sequencer, *parts_of(self.network.units)]

    def monitor(self, part: Part, core: Core | None = None) -> Monitor:
        """Of this core, or of one that has a fault planted."""
        p = Monitor(core or self.core, [part.part])
        with uncollected():
            part.watch(p)
            p.close()
        return p

    def _stage(self, name: str, key: Iterable[object], check: Callable[[], object]) -> Any:
        start = time.monotonic()
        result, was_kept = once(key, check)
        self._passed(name, start, cached=was_kept)
        return result

    def wiped(self, cause: str) -> dict[Bit, int]:
        """The registers after a wipe."""

        def check() -> list[tuple[Bit, int]]:
            return list(self.wipes[cause](self.core, self.deadline).items())

        key = [cause, self.core.digest, source_digest(_FORMAL, ["kem/wipe.py", "kem/sweeps.py"])]
        return dict(self._stage(f"wipe by {cause}", key, check))

    def induct(self, part: Part, p: Monitor, states: Iterable[Mapping[Bit, int]]) -> None:
        starts = list({repr(start): start for start in map(p.start, states)}.values())

        def check() -> None:
            refute(part, p, induction.answers(p, starts, self.deadline))

        self._stage(part.part, [p.digest(), starts], check)

    def hunt(self, part: Part) -> None:
        """Look for a planted bug. A broken claim is reported before a broken invariant."""
        p = self.monitor(part)
        failures: list[induction.Answer] = []
        for answer in induction.answers(p, [], self.deadline):
            if answer.trace is not None:
                failures.insert(len(failures) * answer.is_invariant, answer)
                if not answer.is_invariant:
                    break
        refute(part, p, iter(failures))

    def compose(self) -> dict[Part, Monitor]:
        """All but the solvers' work."""
        check_parts(self.core, self.parts)
        monitors = {part: self.monitor(part) for part in self.parts}
        check_premises(monitors)
        check_markers(self.core, monitors.values())
        return monitors

    def prove(self) -> None:
        """A level lasts from one wipe to the next, so each has a proof of its own."""
        for level in self.levels:
            level._prove_level()

    def _prove_level(self) -> None:
        monitors = self.compose()
        states = [self.wiped(cause) for cause in self.wipes]
        digests = hashlib.sha256()
        for part in self.parts:
            digests.update(monitors[part].digest().encode())
            self.induct(part, monitors.pop(part), states)
        self._stage(
            "witness",
            [self.core.digest, digests.hexdigest(), source_digest(_FORMAL, ["kem/witness.py"])],
            lambda: check_witness(self.network, self.parts, states[0], self.deadline),
        )


def refute(part: Part, p: Monitor, answers: Iterator[induction.Answer]) -> None:
    """Raises at the first counterexample, if there is one."""
    for answer in answers:
        if answer.trace is not None:
            widths = {name: len(word.bits) for name, word in p.names.items()}
            raise Counterexample(f"{part.part}: {answer.label}", answer, widths)
