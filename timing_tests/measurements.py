"""Measurements from files, as oscilloscopes, spreadsheets and other tools save them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from .files.arrays import are_labels, one_class, two_classes
from .files.binary import arrays_in
from .files.recording import Recording
from .moments import Rows
from .recorded import check_count, judge
from .result import LeakageResult
from .tally import Tally

_LOADED_BYTES = 64 << 20

Path_ = str | os.PathLike[str]
# One recording with both classes, or one for each, with its name.
_Source = Sequence[tuple[str, Recording]]


def read_traces(path: Path_, *, numbered_header: bool | None = None) -> Rows:
    """One class's measurements, a trace a row. A large binary file is mapped, not loaded.

    A first row of 0, 1, 2, ... may be a header or data: ``numbered_header`` must then say which.
    """
    recording = _one_class(Path(path), numbered_header)
    if isinstance(recording.traces, np.ndarray):
        return recording.traces.reshape(len(recording.traces), -1)
    return _gathered(recording.batches())[0]


def read_measurements(path: Path_, *, numbered_header: bool | None = None) -> dict[str, Rows]:
    """Two classes from one file. A large class is copied to a temporary file, and mapped."""
    source = _two_classes(Path(path), numbered_header)
    tables = _gathered(_batches(source))
    return dict(zip(_counts(source), tables, strict=True))


def measure_files(
    path: Path_,
    second: Path_ | None = None,
    *,
    order: int = 1,
    crop: bool = True,
    numbered_header: bool | None = None,
) -> LeakageResult:
    """:func:`welch_test` on a file with two classes, or on two files with one each.

    ``second`` may also have the class of each trace of ``path``. Binary files may be of any size.
    """
    paths = [Path(each) for each in (path, second) if each is not None]
    source = (
        _two_classes(paths[0], numbered_header)
        if second is None
        else _two_files(paths[0], paths[1], numbered_header)
    )
    tally = Tally(" and ".join(each.name for each in paths), ["first", "second"], order=order)

    def batches() -> Iterator[tuple[int, Rows]]:
        yield from _batches(source)
        first, other = counts = _counts(source)
        for label, count in counts.items():
            check_count(label, count)
        tally.classes = first, other

    return judge(tally, batches, crop=crop)


def _from_text(path: Path, labelled: bool, numbered_header: bool | None) -> Recording:
    from .files.columns import read_csv  # pandas is slow to import

    return read_csv(path, labelled=labelled, numbered_header=numbered_header)


def _one_class(path: Path, numbered_header: bool | None) -> Recording:
    arrays = arrays_in(path)
    return _from_text(path, False, numbered_header) if arrays is None else one_class(path, arrays)


def _two_classes(path: Path, numbered_header: bool | None) -> _Source:
    if (arrays := arrays_in(path)) is None:
        return [("", _from_text(path, True, numbered_header))]
    return two_classes(path, arrays)


def _two_files(first: Path, second: Path, numbered_header: bool | None) -> _Source:
    if first.samefile(second):
        raise ValueError(f"{second} is named twice; each class needs its own file")
    a, arrays = _one_class(first, numbered_header), arrays_in(second)
    if arrays is None:
        arrays = {"": _from_text(second, False, numbered_header).traces}
    if len(arrays) == 1 and are_labels(labels := next(iter(arrays.values())), a.traces):
        return [("", Recording(first, a.traces, labels))]
    b = one_class(second, arrays)
    return [(str(x.path) if first.stem == second.stem else x.path.stem, x) for x in (a, b)]


def _batches(source: _Source) -> Iterator[tuple[int, Rows]]:
    if len(source) == 1:
        yield from source[0][1].batches()
        return
    (a, points), (b, others) = ((name, x.traces.size // len(x.traces)) for name, x in source)
    if points != others:
        raise ValueError(f"the traces of {a!r} have {points} points, but those of {b!r} {others}")
    doubles = any(recording.traces.dtype == np.float64 for _, recording in source)
    for pair in zip_longest(*(recording.batches() for _, recording in source)):
        for side, batch in enumerate(pair):
            if batch is not None:
                yield side, batch[1].astype(np.float64, copy=False) if doubles else batch[1]


def _counts(source: _Source) -> dict[str, int]:
    """Known once the batches are read."""
    return source[0][1].counts if len(source) == 1 else {n: len(x.traces) for n, x in source}


def _gathered(batches: Iterable[tuple[int, Rows]]) -> list[Rows]:
    with ExitStack() as stack:
        files, kinds = [stack.enter_context(TemporaryFile()) for _ in range(2)], {}
        for side, rows in batches:
            files[side].write(rows.tobytes())
            files[side].flush()
            kinds[side] = rows.dtype, rows.shape[1]
        tables = [
            np.memmap(files[s], kinds[s][0], "r").reshape(-1, kinds[s][1]) for s in sorted(kinds)
        ]
    return [np.array(table) if table.nbytes <= _LOADED_BYTES else table for table in tables]
