"""What the columns of a table in text are: an index, the class, or the measurements."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..moments import Floats, Rows
from .recording import CLASS_NAME, Recording, class_column
from .text import VALUE, Sheet, read_sheet

# As pandas and R head an index, which need not count up.
_INDEX_NAMES = ("", "index", "unnamed: 0")
_COUNTER_NAME = re.compile(r"idx|id|n[or]\.?|row|run")
# Below a header, a cell with one of these is a spoilt value rather than a second header.
_FIGURE = re.compile(r"\d[.,]\d|\d{3}|^(na|error|timeout)$", re.IGNORECASE)
# So many rows do not count up, or only rise, by chance.
_COUNTING_ROWS, _RISING_ROWS = 8, 16
_ROWS_TO_COMPARE = 100


def read_csv(path: Path, *, labelled: bool, numbered_header: bool | None) -> Recording:
    sheet = read_sheet(path, labelled=labelled)
    if _has_numbered_header(sheet, labelled) if numbered_header is None else numbered_header:
        first, *others = sheet.lines
        if not others:
            raise ValueError(f"{path} has only a header")
        titles, lines = {first: sheet.cells(first)}, {n: sheet.lines[n] for n in others}
        sheet = replace(sheet, titles=titles, lines=lines)
    width = _width(sheet, labelled)
    header = next(reversed(sheet.titles.values()), [])
    if len(sheet.titles) > 1 and len(header) == width == 1 and _FIGURE.search(header[0]):
        raise ValueError(f"{path}, row {max(sheet.titles)}: {header[0][:20]!r} is not a number")
    names = [name.lower() for name in header] if len(header) == width > 1 else ["?"] * width
    frame = sheet.parse(width)
    if (
        names[0] in _INDEX_NAMES
        and frame[0].dtype.kind == "i"
        and frame[0].nunique() > 2 * labelled
    ):
        del frame[0]
    named = next((c for c, name in enumerate(names) if CLASS_NAME.fullmatch(name)), None)
    labels = None
    if labelled:
        column = _class_column(frame, named)
        labels = _labels(sheet, width, column)
        del frame[column]
    elif named is not None and frame.pop(named).nunique() > 1:
        raise ValueError(f"{path}, column {named + 1}: the file has more than one class")
    if frame.empty:
        raise ValueError(f"{path}: a row needs at least one value")
    values = _without_counter(path, sheet.numbers(frame), [(c, names[c]) for c in map(int, frame)])
    return Recording(path, values, labels, row_numbers=list(sheet.lines))


def _has_numbered_header(sheet: Sheet, labelled: bool) -> bool:
    first, *others = sheet.lines
    cells = sheet.cells(first)
    numbers = [re.sub(r"\.0*(e\+0+)?$", "", cell) for cell in cells if VALUE.fullmatch(cell)]
    starts = (0, 1) if labelled or len(numbers) > 1 else (0,)
    counts = any(numbers == [str(n + i) for i in range(len(numbers))] for n in starts)
    if not counts or not numbers:
        return False
    rows = map(sheet.cells, others[:_ROWS_TO_COMPARE] + others[-_ROWS_TO_COMPARE:])
    below = [{cell.lower() for cell in column} for column in zip(*rows, strict=False)]
    for cell, column in zip(cells, below, strict=False):
        if not all(map(VALUE.fullmatch, {cell, *column} if labelled else {cell})):
            # It is a class if it comes again, or if the rows below have only one.
            return not labelled or (cell.lower() not in column and len(column) > 1)
    headed = any(len(title) == len(cells) > 1 for title in sheet.titles.values())
    if headed and (labelled or numbers[0] == "1"):
        return False
    raise ValueError(
        f"{sheet.path}, row {first}: this may be a header that numbers the columns; "
        "pass numbered_header=True or False"
    )


def _width(sheet: Sheet, labelled: bool) -> int:
    first = min(sheet.lines)
    width = len(sheet.cells(first))
    for number, line in sheet.lines.items():
        plain = line.count(sheet.delimiter) == width - 1 and '"' not in line and "  " not in line
        if not plain and (found := len(sheet.cells(number))) != width:
            counts = f"{found - labelled} values, but row {first} has {width - labelled}"
            raise ValueError(f"{sheet.path}, row {number}: {counts}")
    return width


def _class_column(frame: pd.DataFrame, named: int | None) -> int:
    """One of words, or the one that the header names, or else one of numbers."""
    words = {}
    for column in map(int, frame.select_dtypes(exclude="number")):
        cells = {str(cell).strip().lower() for cell in frame[column].unique()}
        values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
        if not values or (column == frame.columns[0] and values < len(cells) <= 2):
            words[column] = len(cells)
    if named is not None and words.get(frame.columns[0]) != 2:
        return named
    if words:
        return min(words, key=lambda column: abs(words[column] - 2))
    numbers = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    return int(frame.columns[class_column(numbers)])


def _labels(sheet: Sheet, width: int, column: int) -> Rows:
    cells = sheet.parse(width, usecols=[column], dtype=str)[column]
    labels = cells.map({cell: " ".join(cell.lower().split()) for cell in cells.unique()})
    for number in labels.index[labels == ""][:1]:
        raise ValueError(f"{sheet.path}, row {number}, column {column + 1}: the class is missing")
    known = set(labels.unique())
    for number, row in sheet.titles.items():
        if len(row) == width and row[column].lower() in known:
            other = int(column == 0)
            cause = f"{row[other][:20]!r} is not a number"
            raise ValueError(f"{sheet.path}, row {number}, column {other + 1}: {cause}")
    return labels.to_numpy(object)


def _without_counter(path: Path, values: Floats, columns: list[tuple[int, str]]) -> Floats:
    """Drop a first column that numbers the rows. Refuse one that may."""
    (column, name), steps = columns[0], np.diff(values[:, :2], axis=0)
    if values.shape[1] == 1 or len(values) < 2:
        return values
    counts = (steps == 1).mean(axis=0) > 0.7  # it may start again for each class
    rises = (steps >= 0).all(axis=0) & ((steps > 0).sum(axis=0) >= _RISING_ROWS)
    alone = counts[0] and not counts[1]
    if (counts[0] and _COUNTER_NAME.fullmatch(name)) or (alone and len(values) >= _COUNTING_ROWS):
        return values[:, 1:]
    may_count = alone and values[0, 0] in (0, 1) and len(values) > 2
    if may_count or (rises[0] and not rises[1]):
        raise ValueError(
            f"{path}, column {column + 1}: it only rises, as an index or a clock does; "
            "remove it, or shuffle the rows if it is a measurement"
        )
    return values
