"""Draws flips, runs them in chunks, and gathers the verdicts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

from ..checks import check_choice, check_range, check_type
from ..text import matches
from .journal import Journal
from .judge import Verdict
from .lanes import Lanes
from .player import Player
from .result import FaultResult, FaultRun
from .sampling import Extent, draw_flips
from .scenario import Flip
from .sites import CONTROL, DATA, KINDS, MEMORY
from .target import Target
from .trials import Trials, evenly

_CHUNK = 8192

Chunk = Sequence[Flip]
Verdicts = dict[Flip, Verdict]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """``count`` random flips among ``scenarios``, ``bits`` and ``kinds``, or else ``flips``."""

    count: int
    seed: int
    scenarios: str = "*"
    bits: str = "*"
    kinds: Collection[str] = KINDS
    flips: Sequence[Flip] | None = None

    def __post_init__(self) -> None:
        check_range("count", self.count, 1)
        check_range("seed", self.seed, 0, 2**64 - 1)
        if isinstance(self.kinds, str) or not self.kinds:
            raise ValueError(f"kinds must be some of {KINDS}, not {self.kinds!r}")
        for kind in self.kinds:
            check_choice("a kind", kind, KINDS)
        for flip in self.flips or ():
            check_type("a flip", flip, Flip, "a Flip")


class Campaign:
    """The flips of a target. A run's verdict depends on its flip alone."""

    def __init__(self, target: Target) -> None:
        self._target, self._sites = target, target.sites
        self._player = Player(target.component, self._sites)
        self._lanes = cache(partial(Lanes, target, self._player))
        self._latest: Trials | None = None

    def _trials(self, scenario: str) -> Trials:
        """Only one scenario's moments are kept, as they are large."""
        if self._latest is None or self._latest.golden.scenario.name != scenario:
            self._latest = Trials(self._target, self._player, self._lanes, scenario)
        return self._latest

    def extent(self, scenario: str) -> Extent:
        return Extent.of(self._trials(scenario).golden)

    def run_chunk(self, chunk: Chunk) -> Verdicts:
        """Flips of one scenario."""
        return self._trials(chunk[0].scenario).run(chunk)

    def run(
        self,
        selection: Selection,
        *,
        run_chunks: Callable[[Sequence[Chunk]], Iterable[Verdicts]] | None = None,
        journal: Journal | None = None,
        progress: Callable[[int], object] = lambda _: None,
    ) -> FaultResult:
        """``progress`` is told the number of runs so far."""
        verdicts = journal.resume() if journal else {}
        extents = {name: self.extent(name) for name in self._scenarios(selection)}
        flips = self._flips(selection, extents)
        if chunks := list(_chunks(set(flips) - verdicts.keys())):
            for found in run_chunks(chunks) if run_chunks else map(self.run_chunk, chunks):
                verdicts |= found
                if journal:
                    journal.add(found)
                progress(sum(flip in verdicts for flip in flips))
        target, kinds = self._target, [each.kind for each in self._sites.flip_flops]
        memory = sum(ram.width * ram.depth for ram in self._sites.rams)
        return FaultResult(
            runs=[
                FaultRun(flip, target.kind_of(flip), target.unit_of(flip.name), *verdicts[flip])
                for flip in flips
            ],
            bits={CONTROL: kinds.count(CONTROL), DATA: kinds.count(DATA), MEMORY: memory},
            cycles={name: extent.cycles for name, extent in extents.items()},
            unguarded=self._sites.unguarded,
        )

    def _scenarios(self, selection: Selection) -> list[str]:
        known = list(self._target.scenarios)
        if selection.flips is not None:
            names = list(dict.fromkeys(flip.scenario for flip in selection.flips))
            for name in names:
                check_choice("a flip's scenario", name, known)
        elif not (names := [name for name in known if matches(name, selection.scenarios)]):
            pattern = selection.scenarios
            raise ValueError(f"no scenario matches {pattern!r}; there are {', '.join(known)}")
        return names

    def _flips(self, selection: Selection, extents: dict[str, Extent]) -> Sequence[Flip]:
        if selection.flips is None:
            choices = {"count": selection.count, "seed": selection.seed}
            return draw_flips(
                self._sites, extents, bits=selection.bits, kinds=selection.kinds, **choices
            )
        rams = {ram.name: ram for ram in self._sites.rams}
        for flip in selection.flips:
            check_range("a flip's cycle", flip.cycle, 0, extents[flip.scenario].cycles - 1)
            if flip.name in rams:
                check_range(f"a word of {flip.name}", flip.word, 0, rams[flip.name].depth - 1)
                check_range(f"a bit of {flip.name}", flip.bit, 0, rams[flip.name].width - 1)
            elif self._target.kind_of(flip) == MEMORY:
                raise ValueError(f"there is no memory {flip.name!r}")
        return selection.flips


def _chunks(flips: Iterable[Flip]) -> Iterator[Chunk]:
    """Of one scenario each, and of neighbours in time."""
    for _, group in groupby(sorted(flips), attrgetter("scenario")):
        yield from evenly(list(group), _CHUNK)
