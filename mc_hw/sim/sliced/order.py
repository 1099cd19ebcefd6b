"""The order of the latches. The state outgrows the processor's cache, so it decides the speed."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

# Added to each latch's size, or the smallest would always come next.
_BITS_OF_OVERHEAD = 8


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def neighbours_together(count: int, users: Iterable[int]) -> Iterator[int]:
    """``users`` has for each bit of state the latches that read or write it, as a mask.

    A bit that has been used is cached, and pulls its other users, the more the fewer are left.
    The latch with the greatest pull for its size comes next.
    """
    bits = Counter(users)
    members = {mask: np.fromiter(_members(mask), np.intp) for mask in bits}
    used: list[list[int]] = [[] for _ in range(count)]
    sizes, pulls = np.full(count, _BITS_OF_OVERHEAD), np.zeros(count)
    for mask, latches in members.items():
        sizes[latches] += bits[mask]
        for latch in latches:
            used[latch].append(mask)
    waiting, exerted = {mask: mask.bit_count() for mask in bits}, dict.fromkeys(bits, 0.0)
    for _ in range(count):
        chosen = int((pulls / sizes).argmax())
        pulls[chosen] = -np.inf
        for mask in used[chosen]:
            waiting[mask] -= 1
            pull = bits[mask] / max(waiting[mask], 1)
            pulls[members[mask]] += pull - exerted[mask]
            exerted[mask] = pull
        yield chosen
