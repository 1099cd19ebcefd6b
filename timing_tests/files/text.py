"""A table saved as text: its rows, what divides their cells, and their numbers."""

import csv
import re
from dataclasses import dataclass
from io import StringIO
from itertools import dropwhile
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from mc_hw.text import as_text, read_at_most

from ..moments import Floats

CSV_LIMIT = 256 << 20

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_ONE_NUMBER = re.compile(r"-?\d+(,\d+)?(e[-+]?\d+)?|-?\d{1,3}( \d{3}){1,2}([.,]\d+)?", re.I)
_SPACED_WITH_COMMAS = re.compile(r"(-?\d+,\d+ +)+-?\d+,\d+")
_FAILED = r"#[a-z/0]+[!?]|#n/a"
# What is meant as a value, even if it is none.
VALUE = re.compile(rf"[-+.,'’\d e]*\d|[-+]?inf|nan|n/a|{_FAILED}", re.I)
_WITH_UNIT = re.compile(r"[-+<>]?[\d.,]+ ?([munpμ]?[sv]|cycles|%)", re.I)
_NO_ROW = re.compile(rf'[\s,;|"]*$|\s*"?(?!{_FAILED})#', re.I)


@dataclass(frozen=True)
class Sheet:
    """``lines`` has each row's text by its number, and ``titles`` the cells of those above."""

    path: Path
    delimiter: str
    titles: dict[int, list[str]]
    lines: dict[int, str]

    def cells(self, number: int) -> list[str]:
        try:
            return _split(self.lines[number], self.delimiter)
        except csv.Error as error:
            raise ValueError(f"{self.path}, row {number}: {error}") from None

    def parse(self, width: int, **options: Any) -> pd.DataFrame:
        """The columns of plain numbers come as such, and the others as text."""
        try:
            return pd.read_csv(
                StringIO("\n".join(self.lines.values())),
                **{"usecols": range(width), **options},
                sep=self.delimiter,
                decimal="," if self.delimiter == ";" else ".",
                header=None,
                skipinitialspace=True,
                na_filter=False,
                low_memory=False,
            ).set_axis(list(self.lines))
        except ValueError:
            odd = (n for n, line in self.lines.items() if line.count('"') % 2)
            number = next(odd, min(self.lines))
            raise ValueError(f"{self.path}, row {number}: a quote is not closed") from None

    def numbers(self, frame: pd.DataFrame) -> Floats:
        """Cells that pandas took for text may still be numbers, as some country writes them."""
        frame = frame.copy()
        for column in frame.select_dtypes(exclude="number"):
            cells = frame[column].astype(str).str.strip()
            frame[column] = cells.map({c: _number(c, self.delimiter) for c in cells.unique()})
        values = frame.to_numpy(np.float64)
        for row, place in np.argwhere(~np.isfinite(values))[:1]:
            number, column = frame.index[row], int(frame.columns[place])
            cell = [*self.cells(number), *[""] * column][column]
            cause = f"{cell[:20]!r} is not a number" if cell else "the cell is empty"
            if _GROUPED.fullmatch(cell):
                cause = f"{cell!r} may be thousands or a fraction; save it with commas"
            raise ValueError(f"{self.path}, row {number}, column {column + 1}: {cause}")
        return values


def _number(cell: str, delimiter: str) -> float:
    if grouped := _GROUPED.fullmatch(cell):
        mark = grouped[1]
        if grouped[2] or grouped[3] or mark not in ".," or (delimiter, mark) == (",", ","):
            cell = cell.replace(mark, "")
        elif mark != ("," if delimiter == ";" else "."):  # the usual decimal mark
            return np.nan
    plain = cell.replace(",", ".")
    return float(plain) if _NUMBER.fullmatch(plain) else np.nan


def _split(line: str, delimiter: str) -> list[str]:
    (row,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    cells = [" ".join(cell.split()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_one_column(rows: list[str], header: str | None, mark: str) -> bool:
    """Whether rows such as ``99,31`` or ``1 250`` are a number each."""
    parts = [row.split(mark) for row in rows]
    width = max(map(len, parts), default=1)
    fits = header is not None and len(_split(header, mark)) == width
    if width == 1 or not all(map(_ONE_NUMBER.fullmatch, rows)) or (fits and mark == ","):
        return False
    if any(re.search(r"[ ,]0\d", row) for row in rows):
        return True
    # The points of a trace are alike in size, and the two halves of a number seldom are.
    pairs = (map(float, row.replace(" ", "").split(",")) for row in rows if "," in row)
    alike = mark == "," and all(abs(a) + 1 <= 2 * (b + 1) <= 4 * (abs(a) + 1) for a, b in pairs)
    if fits or (alike and header is None):
        return False
    if not alike and (header is not None or min(map(len, parts)) < width):
        return True
    raise ValueError(f"{rows[-1]!r} may be one number or several; give each column a header")


def _delimiter(lines: list[str], labelled: bool) -> str:
    lines = [line.strip() for line in lines]
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    if mark := next((mark for mark in "\t;|" if mark in last), None):
        return mark
    spaced = "," not in last or (_SPACED_WITH_COMMAS.fullmatch(last) and not labelled)
    mark = " " if " " in last and spaced else ","
    rows = list(dropwhile(lambda line: not VALUE.fullmatch(line), lines))
    header = lines[-len(rows) - 1] if len(rows) < len(lines) else None
    if labelled or not _is_one_column(rows, header, mark):
        return mark
    # Either one is absent. A semicolon says that commas are decimal, and a tab leaves it open.
    return "\t" if all(_GROUPED.fullmatch(row) for row in rows if "," in row) else ";"


def read_sheet(path: Path, *, labelled: bool) -> Sheet:
    """With ``labelled``, each row has a class beside its values."""
    if (contents := read_at_most(path, CSV_LIMIT)) is None:
        raise ValueError(f"{path} is over {CSV_LIMIT >> 20} MiB; save it as .npy instead")
    text = re.sub(r"[\xa0\u2009\u202f](?<=\d.)(?=\d{3}\b)", "'", as_text(contents))
    text = normalize("NFKC", text).replace("−", "-").replace("\0", "\ufffd").rstrip("\x1a")
    text = re.sub(r"\t(?<=[^\W\d]\t)\t+", "\t", text)  # words are padded up to a tab stop
    lines = {n: x.strip(" ") for n, x in enumerate(text.splitlines(), 1) if not _NO_ROW.match(x)}
    try:
        sheet = Sheet(path, _delimiter(list(lines.values()), labelled), {}, lines)
    except (csv.Error, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
    for number in list(lines):
        row = sheet.cells(number)
        # A row such as "0 ns, 1 ns" names the columns, unless they have their names.
        named = len(row) in (1, *map(len, sheet.titles.values()))
        kinds = [VALUE, _WITH_UNIT] if named else [VALUE]
        if len(row) > labelled and any(kind.fullmatch(cell) for cell in row for kind in kinds):
            return sheet
        sheet.titles[number] = row
        del lines[number]
    raise ValueError(f"{path} has no row of {'a class and then ' * labelled}numbers")
