"""Saves simulated traces with their classes, in each format that can be read."""

import csv
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, Self

import numpy as np

from mc_hw.extras import import_extra

from ..moments import Rows
from .arrays import NAMES
from .binary import HDF5_SUFFIXES
from .recording import batches_of


class _Traces(NamedTuple):
    """The first column of ``table`` is the class."""

    table: Rows
    dtype: np.dtype[Any]
    names: Sequence[str]

    def columns(self) -> dict[str, tuple[np.dtype[Any], Any]]:
        """SCALib takes classes as ``uint16``."""
        return {"traces": (self.dtype, slice(1, None)), "classes": (np.dtype("<u2"), 0)}

    def batches(self, dtype: np.dtype[Any], columns: Any = slice(None)) -> Iterator[Rows]:
        return (rows[:, columns].astype(dtype) for rows in batches_of(self.table))

    def write_npy(self, file: IO[bytes], dtype: np.dtype[Any], columns: Any = slice(None)) -> None:
        header = {"descr": dtype.str, "fortran_order": False, "shape": self.table[:, columns].shape}
        np.lib.format.write_array_header_1_0(file, header)
        for rows in self.batches(dtype, columns):
            file.write(rows.tobytes())


def _npy(path: Path, traces: _Traces) -> None:
    with path.open("wb") as file:
        traces.write_npy(file, traces.dtype)


def _npz(path: Path, traces: _Traces) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, (dtype, columns) in traces.columns().items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                traces.write_npy(file, dtype, columns)
        with archive.open(f"{NAMES}.npy", "w") as file:
            np.save(file, np.array(traces.names))


def _hdf5(path: Path, traces: _Traces) -> None:
    with import_extra("h5py", "traces").File(path, "w") as file:
        file[NAMES] = list(traces.names)
        for name, (dtype, columns) in traces.columns().items():
            dataset, start = file.create_dataset(name, traces.table[:, columns].shape, dtype), 0
            for rows in traces.batches(dtype, columns):
                dataset[start : (start := start + len(rows))] = rows


def _trs(path: Path, traces: _Traces) -> None:
    trs, maps = (import_extra(name, "traces") for name in ("trsfile", "trsfile.parametermap"))
    short = import_extra("trsfile.traceparameter", "traces").ShortArrayParameter
    coding = trs.SampleCoding.SHORT if traces.dtype.itemsize == 2 else trs.SampleCoding.INT

    def trace(row: Rows) -> Any:
        parameters = maps.TraceParameterMap({"TVLA_SET_INDEX": short([int(row[0])])})
        return trs.Trace(coding, row[1:], parameters, title=traces.names[row[0]])

    with closing(trs.open(path, "w")) as file:
        for rows in traces.batches(traces.dtype):
            file.extend(list(map(trace, rows)))


def _csv(path: Path, traces: _Traces) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["class", *(f"p{point}" for point in range(traces.table.shape[1] - 1))])
        for rows in traces.batches(traces.dtype):
            writer.writerows([traces.names[row[0]], *row[1:].tolist()] for row in rows)


_WRITERS: dict[str, Callable[[Path, _Traces], None]] = {".npy": _npy, ".npz": _npz}
_WRITERS |= {**dict.fromkeys(HDF5_SUFFIXES, _hdf5), ".trs": _trs, ".csv": _csv}
_LIBRARIES = {**dict.fromkeys(HDF5_SUFFIXES, "h5py"), ".trs": "trsfile"}


class TraceWriter:
    """Rows wait in a scratch file beside ``path``, which gets its name only when complete."""

    def __init__(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix not in _WRITERS:
            raise ValueError(f"a file of traces must end in {', '.join(_WRITERS)}, unlike {path}")
        self._path, self._write = path.resolve(), _WRITERS[suffix]
        if suffix in _LIBRARIES:
            import_extra(_LIBRARIES[suffix], "traces")  # before the campaign, not after it
        self._scratch = TemporaryDirectory(prefix=".mc-hw-", dir=self._path.parent)
        self._waiting = Path(self._scratch.name, "rows")
        self._count = self._largest = 0

    def add(self, side: int, counts: Rows) -> None:
        with self._waiting.open("ab") as file:
            file.write(np.r_[side, counts].astype(np.int32).tobytes())
        self._count, self._largest = self._count + 1, max(self._largest, int(counts.max()))

    def finish(self, names: Sequence[str]) -> None:
        table = np.memmap(self._waiting, np.int32, "r").reshape(self._count, -1)
        dtype = np.dtype("<i2" if self._largest < 2**15 else "<i4")  # SCALib takes only the first
        draft = self._waiting.with_name("draft")
        self._write(draft, _Traces(table, dtype, names))
        draft.replace(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()
