"""A file's traces with their classes, whatever its format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..moments import Rows
from ..tables import Table, batch_rows, first_fault, spans, take

CLASS_NAME = re.compile(r"class(es)?|labels?|groups?|tvla_set_index", re.IGNORECASE)
_MISTYPED_CLASSES = {0, 1, 2, 3}


def batches_of(table: Table) -> Iterator[Rows]:
    step = batch_rows(table)
    return (take(table, start, start + step) for start in range(0, len(table), step))


def class_column(table: Table) -> int:
    """The first column if it can be the class, or else the only one of zeros and ones."""
    first: set[Any] = set()
    zeros, ones = np.zeros((2, table.shape[1]), np.int64)
    for rows in batches_of(table):
        first.update(np.unique(rows[:, 0])[:5].tolist() if len(first) < 5 else ())
        if len(first) == 2:
            return 0
        zeros, ones = zeros + (rows == 0).sum(axis=0), ones + (rows == 1).sum(axis=0)
    binary = np.flatnonzero((zeros > 0) & (ones > 0) & (zeros + ones == len(table)))
    return int(binary[0]) if len(binary) == 1 and not first <= _MISTYPED_CLASSES else 0


def text_of(label: Any) -> str:
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    return label.strip().lower() if isinstance(label, str) else f"{label:.17g}"


@dataclass
class Recording:
    """The classes are in ``labels``, or in ``column`` of the traces, or there is only one.

    ``names`` are those of the classes 0 and 1. ``counts`` fills up with reading.
    """

    path: Path
    traces: Table
    labels: Table | None = None
    column: int | None = None
    names: Sequence[str] = ()
    row_numbers: Sequence[int] | None = None
    counts: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        traces, labels = self.traces, self.labels
        if traces.dtype.kind not in "biuf" or traces.ndim not in (1, 2) or not traces.size:
            raise ValueError(
                f"{self.path} must hold rows of numbers, not {traces.dtype} {traces.shape}"
            )
        if labels is not None and not labels.size == len(labels) == len(traces):
            raise ValueError(
                f"{self.path} has {len(traces)} rows of measurements, but classes of the shape "
                f"{labels.shape}; each row needs one"
            )

    def _where(self, row: int) -> str:
        return f"{self.path}, row {self.row_numbers[row] if self.row_numbers else row + 1}"

    def batches(self) -> Iterator[tuple[int, Rows]]:
        """Rows of one class, and that class's place in ``counts``."""
        self.counts = dict.fromkeys(self.names, 0)
        for start, stop in spans(len(self.traces), batch_rows(self.traces)):
            labels = None if self.labels is None else take(self.labels, start, stop)[:, 0]
            rows = take(self.traces, start, stop)
            if fault := first_fault(rows):
                raise ValueError(f"{self._where(start + fault[0])}: {fault[1]}")
            if self.column is not None:
                labels = rows[:, self.column]
                rows = np.delete(rows, self.column, axis=1) if self.column else rows[:, 1:]
            if labels is None:
                yield 0, rows
                continue
            for side, chosen in enumerate(self._sides(labels, start)):
                if chosen.any():
                    yield side, rows if chosen.all() else rows[chosen]
        if len(found := [label for label, count in self.counts.items() if count]) == 1:
            numbers = self.row_numbers or range(1, len(self.traces) + 1)
            raise ValueError(
                f"{self.path}: the second class is empty; rows {numbers[0]} to {numbers[-1]} "
                f"are all of class {found[0]!r}"
            )

    def _sides(self, labels: Rows, start: int) -> Rows:
        sides, left = np.zeros((2, len(labels)), bool), np.ones(len(labels), bool)
        while left.any():
            row = int(left.argmax())
            label, same = text_of(labels[row]), labels == labels[row]
            label = dict(zip("01", self.names, strict=False)).get(label, label)
            if not same[row]:
                raise ValueError(f"{self._where(start + row)}: the class is missing")
            if label not in self.counts and len(self.counts) == 2:
                known = " and ".join(map(repr, self.counts))
                raise ValueError(
                    f"{self._where(start + row)}: a third class, {label[:20]!r}, after {known}"
                )
            self.counts[label] = self.counts.get(label, 0) + int(same.sum())
            sides[list(self.counts).index(label)] |= same
            left &= ~same
        return sides
