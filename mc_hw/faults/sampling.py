"""Which bits flip, and when."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple, Self

import numpy as np

from ..text import matches
from .golden import Golden
from .scenario import Flip
from .sites import CONTROL, DATA, MEMORY, FlipFlop, Ram, Sites


class Extent(NamedTuple):
    """The ``cycles`` of a scenario's step, and the ``words`` that it uses in each memory."""

    cycles: int
    words: Mapping[str, Sequence[int]]

    @classmethod
    def of(cls, golden: Golden) -> Self:
        words = {name: np.flatnonzero(used).tolist() for name, used in golden.occupied.items()}
        return cls(golden.cycles[0], words)


class _MemoryBits:
    """The bits of the words that a scenario uses."""

    def __init__(self, rams: Sequence[Ram], extent: Extent) -> None:
        self._rams, self._words = rams, extent.words
        sizes = (ram.width * len(extent.words[ram.name]) for ram in rams)
        self._starts = list(accumulate(sizes, initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, number: int) -> tuple[str, int, int]:
        index = bisect_right(self._starts, number) - 1
        ram = self._rams[index]
        word, bit = divmod(number - self._starts[index], ram.width)
        return ram.name, bit, self._words[ram.name][word]


_Pool = _MemoryBits | list[tuple[str, int, None]]


def _of_kind(flip_flops: Sequence[FlipFlop], kind: str) -> list[tuple[str, int, None]]:
    return [(each.name, each.bit, None) for each in flip_flops if each.kind == kind]


def draw_flips(
    sites: Sites,
    extents: Mapping[str, Extent],
    *,
    count: int,
    seed: int,
    bits: str,
    kinds: Collection[str],
) -> list[Flip]:
    """Each pair of a scenario and a kind gets its turn; bit and cycle are then uniform.

    Most of a design's bits are memory, so a uniform choice would hardly ever meet control. A larger
    ``count`` only adds flips.
    """
    flip_flops = [each for each in sites.flip_flops if matches(each.name, bits)]
    rams = [ram for ram in sites.rams if matches(ram.name, bits)]
    registers = {kind: _of_kind(flip_flops, kind) for kind in (CONTROL, DATA)}
    strata = []
    for name, extent in extents.items():
        pools: dict[str, _Pool] = {**registers, MEMORY: _MemoryBits(rams, extent)}
        for kind, pool in pools.items():
            if kind in kinds and len(pool):
                strata.append((name, extent.cycles, pool))
    if not strata:
        raise ValueError(f"no bit of the kind {' or '.join(kinds)} matches {bits!r}")
    rng, flips = Random(seed), []
    for turn in range(count):
        name, cycles, pool = strata[turn % len(strata)]
        flips.append(Flip(name, rng.randrange(cycles), *pool[rng.randrange(len(pool))]))
    return flips
