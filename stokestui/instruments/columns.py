"""Small tables of numbers in text: profiles, wavelengths and PSFs."""

import re
from itertools import dropwhile
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import is_number, is_words
from stokestui.base.rows import Layout, Line, cells_of, delimiter_of, lines_of, numbers_in
from stokestui.instruments.headings import unit_in

COMMENT = "[#!%]|^ *;"
MAX_BYTES = 2**24  # far more than the longest profile
# Fortran leaves out the E before an exponent of three digits, and the space before a wide number.
_BARE_EXPONENT = re.compile(r"(\.\d*)([-+]\d{3})(?![\d.])")
_RUN_TOGETHER = re.compile(r"(\.\d+(?:[eEdD][-+]\d+)?)(?=-\d*\.\d)")


class Columns(NamedTuple):
    values: np.ndarray  # (row, column)
    headings: list[str]  # the lines of words before them

    def unit(self) -> str:
        """The unit of the wavelengths or offsets, or "" if the headings give none."""
        return unit_in(self.headings)


def read_columns(path: Path) -> Columns:
    rows, headings = rows_in(path)
    return Columns(table_of(path, _without_count(path, rows)), headings)


def rows_in(path: Path, comment: str = COMMENT) -> tuple[list[Line], list[str]]:
    """The lines from the first one of numbers, without comments, and the headings before them."""
    rows: list[Line] = []
    headings, size = [], 0
    for number, line in lines_of(path):
        if (size := size + len(line)) >= MAX_BYTES:
            raise InputError(f"{path}: is in no known format: neither FITS nor a short UTF-8 text")
        text = _one_delimiter(re.split(comment, line)[0].strip())
        if any(cells := cells_of(text)) and (rows or starts_data(cells)):
            rows.append((number, from_fortran(text)))
        elif not rows and re.search(r"\w", line):
            headings.append(line.rstrip("\r\n"))
    if not rows:
        raise InputError(f"{path}: holds no numbers")
    return rows, headings


def _one_delimiter(text: str) -> str:
    """Fortran takes commas and spaces alike, so a row of its input may have both."""
    if "." in text and delimiter_of(text) == ",":
        crowded = (cell.split() for cell in cells_of(text) if " " in cell and not is_number(cell))
        if any(all(map(is_number, words)) for words in crowded):
            return text.replace(",", " ").strip()
    return text


def from_fortran(text: str) -> str:
    return _RUN_TOGETHER.sub(r"\1 ", _BARE_EXPONENT.sub(r"\1e\2", text))


def table_of(path: Path, rows: list[Line]) -> np.ndarray:
    """(row, column), without the remarks that follow the numbers."""
    width = mode(width_of(text) for _, text in rows) or 1
    layout = Layout(path, delimiter_of(rows[0][1]), width, numeric=True, cell_noun="columns")
    return numbers_in(rows, layout)


def width_of(text: str) -> int:
    """How many cells a row has before its remarks."""
    return len(list(dropwhile(_is_remark, cells_of(text)[::-1])))


def starts_data(cells: list[str]) -> bool:
    """A row whose first cell is damaged must not pass for a heading. A title has fewer numbers."""
    ends_in_numbers = len(cells) > 3 and all(map(is_number, cells[-3:]))
    return is_number(cells[0]) or (ends_in_numbers and not unit_in(cells[:1]))


def _is_remark(cell: str) -> bool:
    return cell[:1].isalpha() and is_words(cell)


def _without_count(path: Path, rows: list[Line]) -> list[Line]:
    """A lone whole number on the first line counts the rows."""
    (number, text), *others = rows
    if others and re.fullmatch(r"\d{1,9}", count := " ".join(cells_of(text))):
        if int(count) == len(others):
            return others
        if len(cells_of(others[0][1])) > 1:
            raise InputError(
                f"{path}, line {number}: counts {count} rows, but {len(others)} follow"
            )
    return rows
