"""Which of a binary file's arrays are the traces, and which the classes."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ..tables import Table
from .binary import Arrays
from .recording import CLASS_NAME, Recording, batches_of, class_column, text_of

NAMES = "class_names"
_TRACES_NAME = re.compile(r"traces?|samples|waves?|times|timings|measurements|x", re.IGNORECASE)


def _values(table: Table) -> set[Any]:
    """Those of a single column, until there are more than two."""
    found: set[Any] = set()
    for rows in batches_of(table):
        found.update(np.unique(rows)[:3].tolist())
        if len(found) > 2:
            break
    return found


def are_labels(labels: Table, traces: Table) -> bool:
    """Whether ``labels`` gives each trace one of two classes, and cannot be a class of traces."""
    if not labels.ndim or not traces.ndim or not labels.size == len(labels) == len(traces) > 0:
        return False
    if traces.dtype.kind not in "biuf" or len(values := _values(labels)) != 2:
        return False
    if traces.size > len(traces) or labels.dtype.kind in "SUO":
        return True
    return values == {0, 1} and not _values(traces) <= values


def _named(arrays: Arrays, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in arrays if pattern.fullmatch(name.rpartition("/")[2])]


def _doubt(path: Path, arrays: Arrays, remedy: str) -> ValueError:
    listed = ", ".join(f"{name!r} {table.shape}" for name, table in list(arrays.items())[:8])
    return ValueError(f"{path} holds {listed or 'no array'}; {remedy}")


def one_class(path: Path, arrays: Arrays) -> Recording:
    traces = _named(arrays, _TRACES_NAME) or list(arrays)
    if len(traces) != 1:
        raise _doubt(path, arrays, "name the measurements 'traces'")
    if any(
        len(_values(arrays[name])) > 1 for name in _named(arrays, CLASS_NAME) if name != traces[0]
    ):
        raise ValueError(f"{path} has more than one class")
    return Recording(path, arrays[traces[0]])


def two_classes(path: Path, arrays: Arrays) -> list[tuple[str, Recording]]:
    """One recording with both classes, or two with their names."""
    names = [text_of(name) for name in np.ravel(arrays.get(NAMES, ()))[:2]]
    arrays = {name: table for name, table in arrays.items() if name != NAMES and table.ndim}
    if len(arrays) == 1:
        ((_, table),) = arrays.items()
        recording = Recording(path, table, names=names)
        if table.size == len(table):
            raise ValueError(f"{path}: a row needs its class and then at least one value")
        recording.column = class_column(table)
        return [("", recording)]
    traces, labels = _named(arrays, _TRACES_NAME), _named(arrays, CLASS_NAME)
    pairs = [
        (first, second)
        for first in traces or arrays
        for second in labels or arrays
        if first != second and (labels or are_labels(arrays[second], arrays[first]))
    ]
    if len(pairs) > 1:  # a title may repeat the class
        pairs = [pair for pair in pairs if pair[1] != "title"]
    if len(pairs) == 1:
        first, second = pairs[0]
        return [("", Recording(path, arrays[first], arrays[second], names=names))]
    groups = {name.rpartition("/")[0]: name for name in traces}
    if not pairs and len(groups) == len(traces) == 2:
        return [(group, Recording(path, arrays[name])) for group, name in groups.items()]
    if not pairs and not traces and len(arrays) == 2:
        return [(name, Recording(path, table)) for name, table in arrays.items()]
    raise _doubt(path, arrays, "name the measurements 'traces', and their two classes 'classes'")
