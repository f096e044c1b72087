"""Small tables of numbers in text."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.parsing import (
    CellError,
    cells_of,
    errors_as_gaps,
    is_gap,
    is_number,
    to_numbers,
)
from stokestui.instruments.headings import unit_in

MAX_BYTES = 2**24  # far more than the longest profile


class Columns(NamedTuple):
    values: np.ndarray  # (row, column)
    headings: list[str]  # the lines of words before them

    def unit(self) -> str:
        """Of the wavelengths or offsets, or "" if the headings give none."""
        return unit_in(self.headings)


def read_columns(path: Path) -> Columns:
    with named_errors(path, "it is not text"), path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if b"\0" in content or len(content) == MAX_BYTES:
        raise InputError(f"{path}: is in no known format: neither FITS nor a short UTF-8 text")
    rows: dict[int, list[str]] = {}
    headings = []
    text = errors_as_gaps(_decoded(content))
    for number, line in enumerate(text.splitlines(), 1):
        cells = cells_of(re.split("[#!%]|^ *;", line)[0].strip())
        if any(cells) and (rows or _starts_data(cells)):
            rows[number] = cells
        elif not rows and re.search(r"\w", line):
            headings.append(line)
    if not rows:
        raise InputError(f"{path}: holds no numbers")
    _drop_count(path, rows)
    _drop_remarks(rows)
    lines, width = list(rows), len(next(iter(rows.values())))
    for number, cells in rows.items():
        if len(cells) != width:
            raise InputError(f"{path}, line {number}: has {len(cells)} columns, not {width}")
    cells = [cell for row in rows.values() for cell in row]
    try:
        values = to_numbers(cells, "," if any("," in cell for cell in cells) else ".", None)
    except CellError as error:
        raise InputError(f"{path}, line {lines[error.row // width]}: {error}") from None
    return Columns(values.reshape(-1, width), headings)


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:  # Windows has bytes of its own for Å and µ
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")


def _starts_data(cells: list[str]) -> bool:
    """A row whose first cell is damaged must not pass for a heading. A title has fewer numbers."""
    ends_in_numbers = len(cells) > 3 and all(map(is_number, cells[-3:]))
    return is_number(cells[0]) or (ends_in_numbers and not unit_in(cells[:1]))


def _drop_remarks(rows: dict[int, list[str]]) -> None:
    """A last column that has words in every row."""
    if all(row[1:] and row[-1][:1].isalpha() and not is_gap(row[-1]) for row in rows.values()):
        for row in rows.values():
            row.pop()


def _drop_count(path: Path, rows: dict[int, list[str]]) -> None:
    """A lone whole number on the first line counts the rows."""
    (number, first), *others = rows.items()
    if not (others and len(first) == 1 and re.fullmatch(r"\d{1,9}", first[0])):
        return
    if int(first[0]) == len(others):
        del rows[number]
    elif len(others[0][1]) > 1:
        raise InputError(f"{path}, line {number}: counts {first[0]} rows, but {len(others)} follow")
