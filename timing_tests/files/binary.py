"""The arrays in a binary file, by name. None is loaded: they are mapped, or read on demand."""

import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from mc_hw.extras import import_extra

from ..tables import Table

Arrays = dict[str, Table]

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_ZIP_HEADER = struct.Struct("<26xHH")
_TRS_TYPES = {"BYTE": "u1", "BOOL": "u1", "SHORT": "<i2", "INT": "<i4", "LONG": "<i8"}
# What the libraries raise on a damaged file.
_DAMAGE = (ValueError, OSError, EOFError, LookupError, TypeError, NotImplementedError, RuntimeError)


def _mapped(file: IO[bytes], name: str, size: int) -> Arrays:
    """The ``.npy`` of ``size`` bytes at the file's position. Each field of a record is an array."""
    end, formats = file.tell() + size, np.lib.format
    first_version = formats.read_magic(file) == (1, 0)
    header = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
    shape, by_columns, dtype = header(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    if file.tell() + dtype.itemsize * int(np.prod(shape, dtype=object)) != end:
        raise ValueError(f"its size is not that of {dtype} {shape}")
    table = np.memmap(file, dtype, "r", file.tell(), shape, "F" if by_columns else "C")
    return {field: table[field] for field in dtype.names} if dtype.names else {name: table}


def _npy(path: Path) -> Arrays:
    with path.open("rb") as file:
        return _mapped(file, "", path.stat().st_size)


def _npz(path: Path) -> Arrays:
    arrays: Arrays = {}
    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        for member in archive.infolist():
            name, size = member.filename.removesuffix(".npy"), member.file_size
            if name == member.filename:
                raise ValueError("it is an archive of other files than arrays; save it as CSV")
            if member.compress_type == zipfile.ZIP_STORED:
                file.seek(member.header_offset)
                file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), 1)
                arrays |= _mapped(file, name, size)
                continue
            with archive.open(member) as packed, TemporaryFile() as unpacked:
                shutil.copyfileobj(packed, unpacked)
                unpacked.seek(0)
                arrays |= _mapped(unpacked, name, size)
    return arrays


def _hdf5(path: Path) -> Arrays:
    h5py, arrays = import_extra("h5py", "traces"), {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            arrays[name] = item

    h5py.File(path).visititems(visit)  # it stays open while its datasets live
    return arrays


def _trs_fields(headers: dict[str, Any]) -> Iterator[tuple[str, Any, int]]:
    """The name, type and offset of each part of a trace's record."""
    title, data = headers.get("TITLE_SPACE", 0), headers.get("LENGTH_DATA", 0)
    if title:
        yield "title", f"S{title}", 0
    parameters = headers.get("TRACE_PARAMETER_DEFINITIONS") or {}
    for name, each in parameters.items():
        if each.param_type.name == "STRING":
            yield name, f"S{each.length}", title + each.offset
        elif each.param_type.name in _TRS_TYPES:
            yield name, (_TRS_TYPES[each.param_type.name], (each.length,)), title + each.offset
    if data and not parameters:
        yield "data", ("u1", (data,)), title
    sample = np.dtype(headers["SAMPLE_CODING"].format).newbyteorder("<")
    yield "traces", (sample, (headers["NUMBER_SAMPLES"],)), title + data


def _trs(path: Path) -> Arrays:
    with closing(
        import_extra("trsfile", "traces").open(path, "r", ignore_unknown_tags=True)
    ) as file:
        headers = {header.name: value for header, value in file.get_headers().items()}
        start = file.engine.traceblock_offset
    names, formats, offsets = zip(*_trs_fields(headers), strict=True)
    record = np.dtype({"names": names, "formats": formats, "offsets": offsets})
    table = np.memmap(path, record, "r", start, (headers["NUMBER_TRACES"],))
    return {name: table[name] for name in names}


def _reader(path: Path) -> Callable[[Path], Arrays] | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    with path.open("rb") as file:
        start = file.read(8)
    by_start = {np.lib.format.MAGIC_PREFIX: _npy, b"PK\3\4": _npz, b"\x89HDF\r\n\x1a\n": _hdf5}
    by_suffix = {".trs": _trs, **dict.fromkeys(HDF5_SUFFIXES, _hdf5)}
    found = (reader for magic, reader in by_start.items() if start.startswith(magic))
    return next(found, by_suffix.get(path.suffix.lower()))


def arrays_in(path: Path) -> Arrays | None:
    """``None`` if the file is of no binary format."""
    reader = _reader(path)
    try:
        return reader(path) if reader else None
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error, struct.error) as error:
        raise ValueError(f"{path} is cut short, ragged or not numbers: {error}") from None
