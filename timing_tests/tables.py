"""Arrays that may be larger than memory, read in batches."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

from .moments import Rows

# An array, mapped or not, or an HDF5 dataset. It has a trace in each row, or one number.
Table = Any

BATCH_BYTES = 16 << 20
_BATCH_ROWS = 1 << 18
_EXACT = 2**53


def _release(table: Table) -> None:
    """Give back the pages of a mapped file, which would count as the process's memory."""
    while isinstance(table, np.ndarray) and isinstance(table.base, np.ndarray):
        table = table.base
    # A copy on write would lose its changes. Windows cannot do it, and trims by itself.
    shared = isinstance(table, np.memmap) and table.mode != "c"
    if shared and isinstance(table.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        table.base.madvise(mmap.MADV_DONTNEED)


def batch_rows(table: Table) -> int:
    """A column of a mapped file brings its rows' pages with it."""
    size = table.dtype.itemsize * table.size // len(table)
    stride = abs(table.strides[0]) if isinstance(table, np.ndarray) else 0
    return max(1, min(BATCH_BYTES // max(size, stride), _BATCH_ROWS))


def take(table: Table, start: int, stop: int) -> Rows:
    """Some rows. Taking them releases those taken before."""
    _release(table)
    rows = np.asarray(table[start:stop])
    if rows.ndim == 2 and abs(rows.strides[1]) > abs(rows.strides[0]):
        # Saved by columns, so these rows lie all over the file.
        gathered, step = np.empty_like(rows, order="C"), max(1, BATCH_BYTES // abs(rows.strides[1]))
        for first in range(0, rows.shape[1], step):
            gathered[:, first : first + step] = rows[:, first : first + step]
            _release(table)
        return gathered
    return rows[:, None] if rows.ndim == 1 else rows


def spans(count: int, most: int) -> Iterator[tuple[int, int]]:
    """Ranges that cover ``count`` rows. They start short, so that t can be drawn as it grows."""
    start = 0
    while start < count:
        stop = min(start + min(most, max(count // 64, start // 3, 1)), count)
        yield start, stop
        start = stop


def first_fault(rows: Rows) -> tuple[int, str] | None:
    """The first row that no test can take, and why."""
    if rows.dtype.kind == "f":
        good, cause = np.isfinite(rows), "a value is not a finite number"
    elif rows.itemsize == 8:
        good = (rows <= _EXACT) & (rows >= (-_EXACT if rows.dtype.kind == "i" else 0))
        cause = "a value is past 2^53, where its last digits would be lost; subtract an offset"
    else:
        return None
    return None if good.all() else (int(good.all(axis=1).argmin()), cause)
