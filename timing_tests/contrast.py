"""What a scheme supplies to a campaign: pairs of classes of input."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random

from mc_hw.host import Response
from mc_hw.kem import Op


@dataclass(frozen=True, kw_only=True)
class Stimulus:
    """One command's input. ``key`` is loaded first, outside the measurement.

    So is the command ``before`` run, with its frame.
    """

    random: bytes = field(default=b"", repr=False)
    frame: bytes = field(default=b"", repr=False)
    key: bytes | None = field(default=None, repr=False)
    before: tuple[Op, bytes] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Contrast:
    """Two classes that an observer of ``op`` must not be able to tell apart.

    ``key`` is loaded once for all. If ``op`` retries by design, ``attempts`` counts its attempts.
    ``samples`` is how many runs of each class a campaign takes unless it is told otherwise.
    ``level`` is chosen first, on a core that has levels.
    """

    op: Op
    topic: str
    classes: Mapping[str, Callable[[Random], Stimulus]]
    key: bytes | None = field(default=None, repr=False)
    attempts: Callable[[Stimulus, Response], int] = lambda stimulus, response: 1
    samples: int = 200
    level: int | None = None

    @property
    def name(self) -> str:
        level = "" if self.level is None else f"/level-{self.level}"
        return f"{self.op.name.lower()}/{self.topic}{level}"
