"""The order of the latches. One that comes after all its readers can change its bits at once."""

from collections.abc import Iterator, Sequence


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def readers_first(read_by: Sequence[int]) -> Iterator[int]:
    """``read_by`` has each latch's readers, as a mask.

    It follows one pipeline back as far as it can, so that what a job has read is still cached when
    the next one changes it. Where only loops are left, it breaks them at the latch that reads most.
    """
    readers = [mask & ~(1 << latch) for latch, mask in enumerate(read_by)]
    reads = [0] * len(readers)
    for latch, mask in enumerate(readers):
        for reader in _members(mask):
            reads[reader] |= 1 << latch
    left = (1 << len(readers)) - 1
    ready = [latch for latch, mask in enumerate(readers) if not mask]

    def loops(latch: int) -> float:
        return (reads[latch] & left).bit_count() / (readers[latch] & left).bit_count()

    while left:
        latch = ready.pop() if ready else max(_members(left), key=loops)
        left ^= 1 << latch
        ready += [each for each in _members(reads[latch] & left) if not readers[each] & left][::-1]
        yield latch
