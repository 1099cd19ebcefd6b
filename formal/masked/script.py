"""One item's way through a pipeline, whatever the other items are."""

from collections.abc import Mapping

from ..kem.verdicts import Refuted
from ..logic.gates import Circuit
from ..logic.word import Number, Word
from .part import Part, Signals
from .symbolic import Simulation, secret
from .unknowns import Unknowns


class Script:
    """What is given in each of some ``stages``, and what is then expected. All else is unknown."""

    def __init__(self, part: Part, held: Mapping[str, int], stages: range, what: str) -> None:
        self._logic, self._stages, self._what = Unknowns(Circuit()), stages, what
        self.run = Simulation(part, self._logic, held)
        self._given = {stage: list[tuple[Signals, Number]]() for stage in stages}
        self._expected = {stage: list[tuple[Signals, Number, bool]]() for stage in stages}

    def symbols(self, width: int) -> Word:
        return self._logic.symbols(width)

    def give(self, stage: int, signals: Signals, value: Number | None = None) -> Word:
        """Without a ``value``, any."""
        word = self.symbols(len(self.run.part.nets(signals))) if value is None else value
        self._given[stage].append((signals, word))
        return Word.of(self._logic, word)

    def expect(
        self, stage: int, signals: Signals, value: Number, *, is_shared: bool = False
    ) -> None:
        """The signals, or the XOR of their halves, have as many of its low bits as they can."""
        self._expected[stage].append((signals, value, is_shared))

    def follow(self) -> None:
        run = self.run
        for stage in self._stages:
            for signals, value in self._given[stage]:
                run[signals] = value
            for signals, value, is_shared in self._expected[stage]:
                found = secret(run[signals]) if is_shared else run[signals]
                if found.bits != Word.of(self._logic, value).low(len(found.bits)):
                    name = self._name_of(signals)
                    raise Refuted(f"{name} is wrong at stage {stage} of {self._what}")
            run.tick()

    def _name_of(self, signals: Signals) -> str:
        return signals if isinstance(signals, str) else self.run.part.core.name_of(signals[0])
