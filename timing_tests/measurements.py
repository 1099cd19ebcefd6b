"""Measurements from files: CSV, or NumPy's ``.npy``."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from mc_hw.text import as_text

CSV_LIMIT = 256 << 20

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
# What is meant as a value, even if it is none.
_VALUE = re.compile(r"[-+−.,'’\d e]*\d|[-+]?inf|nan|n/a|#[a-z/0]+[!?]?", re.IGNORECASE)

Path_ = str | os.PathLike[str]


def read_traces(path: Path_, *, numbered_header: bool | None = None) -> NDArray[Any]:
    """One class's measurements, a trace a row. A ``.npy`` file is mapped, not loaded.

    A first row of 0, 1, 2, ... may be a header or data: ``numbered_header`` must then say which.
    """
    if _is_npy(path):
        return _load(path)
    rows = _read_csv(path, labelled=False)
    number, _, first = rows[0]
    if numbered_header is None and (first == np.arange(len(first))).all():
        raise ValueError(
            f"{path}, row {number}: this may be a header that numbers the columns; "
            "pass numbered_header=True or False"
        )
    return np.array([values for _, _, values in rows[bool(numbered_header) :]])


def read_measurements(path: Path_) -> dict[str, NDArray[Any]]:
    """Two classes from one file, whose first column names each row's class."""
    if _is_npy(path):
        table = _load(path)
        if table.shape[1] < 2:
            raise ValueError(f"{path}: a row needs its class and then at least one value")
        rows = [(n, f"{row[0]:g}", row[1:]) for n, row in enumerate(table, 1)]
    else:
        rows = _read_csv(path, labelled=True)
        labels, first = [label for _, label, _ in rows], rows[0][2]
        numbered = first[0] in (0, 1) and (np.diff(first) == 1).all()
        if numbered and len(set(labels)) == 3 and labels.count(labels[0]) == 1:
            del rows[0]  # a header that numbers its columns
    classes: dict[str, list[Any]] = {}
    for number, label, values in rows:
        if label not in classes and len(classes) == 2:
            known = " and ".join(map(repr, classes))
            raise ValueError(f"{path}, row {number}: a third class, {label!r}, after {known}")
        classes.setdefault(label, []).append(values)
    if len(classes) < 2:
        raise ValueError(
            f"{path}: the second class is empty; rows {rows[0][0]} to {rows[-1][0]} "
            f"are all of class {rows[0][1]!r}"
        )
    return {label: np.array(traces) for label, traces in classes.items()}


def _is_npy(path: Path_) -> bool:
    with Path(path).open("rb") as file:
        return file.read(6) == np.lib.format.MAGIC_PREFIX


def _load(path: Path_) -> NDArray[Any]:
    try:
        table = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise ValueError(f"{path} is cut short, ragged or not numbers: {error}") from None
    if table.dtype.kind not in "biuf" or table.ndim not in (1, 2) or not table.size:
        raise ValueError(f"{path} must hold rows of numbers, not {table.dtype} {table.shape}")
    return table.reshape(len(table), -1)


def _cells(path: Path_) -> tuple[str, Iterator[tuple[int, list[str]]]]:
    """The delimiter, and the rows that are neither blank nor comments, with their numbers."""
    with Path(path).open("rb") as file:
        too_long = os.fstat(file.fileno()).st_size > CSV_LIMIT
        contents = b"" if too_long else file.read(CSV_LIMIT + 1)
    if too_long or len(contents) > CSV_LIMIT:
        raise ValueError(f"{path} is over {CSV_LIMIT >> 20} MiB; save it as .npy instead")
    lines = as_text(contents).rstrip("\x1a").splitlines(keepends=True)
    last = next((line for line in reversed(lines) if re.match(r"[^#]*\d", line)), "")
    delimiter = next((mark for mark in "\t;|" if mark in last), ",")

    def rows() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = [" ".join(normalize("NFKC", cell).split()) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith("#"):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise ValueError(f"{path}, row {reader.line_num}: {error}") from None

    return delimiter, rows()


def _number(cell: str, delimiter: str) -> float:
    cell = cell.replace("−", "-")
    if grouped := _GROUPED.fullmatch(cell):
        mark = grouped[1]
        # The usual decimal mark is a comma where semicolons divide the cells.
        usual = mark == ("," if delimiter == ";" else ".")
        if grouped[2] or grouped[3] or mark not in ".," or (delimiter, mark) == (",", ","):
            cell = cell.replace(mark, "")
        elif not usual:
            raise ValueError(f"{cell!r} may be thousands or a fraction; save it with commas")
    plain = cell.replace(",", ".")
    if not _NUMBER.fullmatch(plain):
        raise ValueError(f"{cell[:20]!r} is not a number" if cell else "the cell is empty")
    return float(plain)


def _read_csv(path: Path_, *, labelled: bool) -> list[tuple[int, str, Any]]:
    """Each row's number, class and values."""
    delimiter, cells = _cells(path)
    rows: list[tuple[int, str, Any]] = []
    headings: list[tuple[int, list[str]]] = []
    first = int(labelled)
    for number, row in cells:
        if not rows and not any(map(_VALUE.fullmatch, row[first:])):
            headings.append((number, row))  # or a title
            continue
        where, values = f"{path}, row {number}", []
        for column, cell in enumerate(row[first:], first + 1):
            try:
                values.append(_number(cell, delimiter))
            except ValueError as error:
                raise ValueError(f"{where}, column {column}: {error}") from None
        if rows and len(values) != len(rows[0][2]):
            raise ValueError(
                f"{where}: {len(values)} values, but row {rows[0][0]} has {len(rows[0][2])}"
            )
        if labelled and not row[0]:
            raise ValueError(f"{where}, column 1: the class is missing")
        rows.append((number, row[0].lower(), np.array(values)))
    if not rows:
        shape = "a class and then numbers" if labelled else "numbers"
        raise ValueError(f"{path} has no row of {shape}")
    labels = {label for _, label, _ in rows}
    for number, row in headings:
        if row[0].lower() in labels and len(row) == 1 + len(rows[0][2]):
            raise ValueError(f"{path}, row {number}, column 2: {row[1][:20]!r} is not a number")
    return rows
