"""Tests on measurements that exist already."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .cropping import Batches, Pilot, crops
from .moments import Rows
from .result import LeakageResult
from .tables import Table, batch_rows, first_fault, spans, take
from .tally import Tally

# A checkpoint costs as much as some hundred traces, so long ones get fewer.
_GROWTH, _SLOW_GROWTH, _LONG = 1.25, 3, 5000


def welch_test(
    classes: Mapping[str, ArrayLike],
    *,
    name: str = "measurements",
    order: int = 1,
    crop: bool = True,
) -> LeakageResult:
    """Test two classes of measurements: each a list of numbers, or an array with a trace a row.

    ``order`` 1 compares the means, 2 the variances and 3 the skewness. With ``crop``, points with
    outliers are also tested without them. Arrays are read in batches, so memory-mapped ones and
    HDF5 datasets may be of any size.
    """
    tally = Tally(name, list(classes), order=order)
    tables = [_table(label, values) for label, values in classes.items()]
    return judge(tally, lambda: _side_by_side(list(classes), tables), crop=crop)


def judge(tally: Tally, batches: Callable[[], Batches], *, crop: bool) -> LeakageResult:
    """``batches`` is called a second time only if there are outliers."""
    pilots, previous = [Pilot(), Pilot()], 0
    for side, rows in batches():
        if side <= previous:  # both classes have had their turn
            tally.checkpoint(_GROWTH if rows.shape[1] < _LONG else _SLOW_GROWTH)
        tally.add(previous := side, rows)
        if crop:
            pilots[side].add(rows)
    return tally.result((lambda whole: crops(whole, pilots, batches())) if crop else None)


def _side_by_side(labels: Sequence[str], tables: Sequence[Table]) -> Iterator[tuple[int, Rows]]:
    longest = max(map(len, tables))
    most = min(batch_rows(table) * longest // len(table) for table in tables)
    doubles = any(table.dtype == np.float64 for table in tables)
    for span in spans(longest, most):
        for side, (label, table) in enumerate(zip(labels, tables, strict=True)):
            start, stop = (row * len(table) // longest for row in span)
            if start == stop:
                continue
            rows = take(table, start, stop)
            if fault := first_fault(rows):
                raise ValueError(f"class {label!r}, row {start + fault[0] + 1}: {fault[1]}")
            yield side, rows.astype(np.float64, copy=False) if doubles else rows


def _table(label: str, values: Any) -> Table:
    try:
        # A dataset of HDF5 stays on the disk.
        table = values if hasattr(values, "read_direct") else np.asarray(values)
    except ValueError:
        sizes = [np.size(row) for row in values]
        row = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
        raise ValueError(
            f"class {label!r}, row {row + 1}: {sizes[row]} points, but row 1 has {sizes[0]}"
        ) from None
    if table.dtype.kind not in "biuf" or table.ndim not in (1, 2):
        raise ValueError(f"class {label!r} must be a list of numbers, or rows of them")
    check_count(label, len(table) if table.size else 0)
    return table


def check_count(label: str, count: int) -> None:
    if count < 2:
        cause = "has only one sample" if count else "is empty"
        raise ValueError(f"class {label!r} {cause}; a test needs at least two")
