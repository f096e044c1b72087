"""Tables as Fortran reads them, in which a row may run over several lines."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import is_number, to_numbers
from stokestui.base.rows import Line, cells_of, lines_of
from stokestui.instruments.columns import (
    COMMENT,
    from_fortran,
    rows_in,
    starts_data,
    table_of,
    width_of,
)

# Words after a number. Their commas would pass for the row's delimiter.
_REMARK = r"(?i:(?<=[\d.])\s+(?!nan|inf)[a-z(])"


def numbered_rows(path: Path) -> list[Line]:
    """The lines of numbers, without any words before or after them."""
    rows, _ = rows_in(path, f"{COMMENT}|{_REMARK}")
    while not starts_data(cells_of(rows[-1][1])) and len(rows) > 1:
        rows.pop()
    return rows


def records_of(path: Path, rows: list[Line], columns: tuple[str, ...]) -> np.ndarray:
    """(row, column), with at least these columns."""
    widths = [width_of(text) for _, text in rows[:4]]
    # IDL breaks a row at 80 characters, which leaves a long line and a short one by turns.
    if len(widths) == 4 and len(columns) > widths[0] == widths[2] > widths[1] == widths[3]:
        if len(rows) % 2:
            raise InputError(f"{path}, line {rows[-1][0]}: the rest of this row is missing")
        table = np.hstack([table_of(path, rows[::2]), table_of(path, rows[1::2])])
    else:
        table = table_of(path, rows) if rows else np.empty((0, 0))
    if table.shape[1] < len(columns):
        raise InputError(f"{path}: has {table.shape[1]} columns, and needs {', '.join(columns)}")
    return table


def entries_in(path: Path, entry: re.Pattern[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The number and the groups of each line that matches. Any other is a heading or a comment."""
    for number, line in lines_of(path):
        if found := entry.match(re.split("[#!]", line)[0]):
            yield number, found.groups()


def numbers_of(text: str) -> list[float]:
    """Those that it starts with, between spaces or commas."""
    cells = takewhile(is_number, re.findall(r"[^\s,;]+", from_fortran(text)))
    return to_numbers(list(cells), ".", None).tolist()


def as_text(table: np.ndarray, formats: tuple[str, ...]) -> str:
    return "".join(" ".join(map(format, row, formats)) + "\n" for row in table.tolist())
