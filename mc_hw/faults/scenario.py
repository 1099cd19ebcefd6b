"""What a design is made to do while a bit flips, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..checks import check_range, check_type

Words = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """Offers ``inputs``, the words for each stream, until each of ``outputs`` gave so many words.

    It then lasts ``cycles`` more. A step that ``wipes`` must leave the memories empty.
    """

    inputs: Mapping[str, Sequence[int]] = field(default_factory=dict, repr=False)
    outputs: Mapping[str, int] = field(default_factory=dict)
    cycles: int = 0
    wipes: bool = False

    def __post_init__(self) -> None:
        check_type("inputs", self.inputs, Mapping, "a mapping from streams to their words")
        check_type("outputs", self.outputs, Mapping, "a mapping from streams to numbers of words")
        for stream, count in self.outputs.items():
            check_range(f"the number of words from {stream}", count, 1)
        check_range("cycles of a step", self.cycles, 0 if self.outputs else 1)


@dataclass(frozen=True)
class Scenario:
    """After the steps of ``setup``, a bit flips during ``step``.

    ``follow_up`` comes next, and brings out a flip that lay dormant. A run leaks if a port shows a
    piece of one of ``secrets`` that it does not show without a flip.
    """

    name: str
    step: Step
    setup: Sequence[Step] = ()
    follow_up: Step | None = None
    secrets: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for step in (*self.setup, *self.steps):
            check_type("a scenario's step", step, Step, "a Step")
        for name, secret in self.secrets.items():
            check_type(f"the secret {name!r}", secret, bytes, "bytes")

    @property
    def steps(self) -> list[Step]:
        """Those that are judged."""
        return [self.step] if self.follow_up is None else [self.step, self.follow_up]


class Flip(NamedTuple):
    """Bit ``bit`` of the register ``name``, or of ``word`` in the memory of that name, flips.

    It does so just before ``cycle`` of the scenario's step, counted from 0.
    """

    scenario: str
    cycle: int
    name: str
    bit: int
    word: int | None = None


class Reply(NamedTuple):
    """What came of a step: each output's ``words``, and the number ``left`` at each input.

    ``glimpses`` were on an output that was not valid. ``ones`` counts those in the memories.
    """

    finished: bool
    words: Mapping[str, Words]
    left: Mapping[str, int]
    glimpses: Mapping[str, Words] = {}
    ones: int = 0
