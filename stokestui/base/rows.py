"""The reader of tables in text, as people type them and spreadsheets save them.

`lines_of` gives the lines of a file. The caller finds its own kind of header among them, and
describes the rows below in a `Layout`. `cells_in` or `numbers_in` then reads those.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import CellError, errors_as_gaps, is_words, to_numbers
from stokestui.base.unpacking import open_bytes, open_text

SPACES = " "  # as a delimiter, any run of spaces and tabs
LONGEST_CELL = 1000  # lines
VECTOR = re.compile(r"\{[^{}]*\}")  # as VirES writes one: {a;b;c}
_FILLED = re.compile(r'[^\s,;|"]')
COMMENT = re.compile(r'\s*"?(#|%|//)')
_OPEN_CELL = re.compile(r'(^|[,;|\t]) *"(?!\s*([,;|]|$)|\t)([^"]|"")*$')  # a lone " is a ditto
_QUOTED_NUMBER = re.compile(r'"[-+\d.]+,[\d,.eE+-]+",|,"[-+\d.]+,[\d,.eE+-]+"')  # as "6,302.5"
_COMMA_DELIMITS = re.compile(r",\s|\s,|^(?!.*\t).*(\.|,[^\s,]*,)")

Line = tuple[int, str]  # its number from 1, and its text with its ending


class Layout(NamedTuple):
    """How the rows of a file are cut into cells."""

    path: Path
    delimiter: str
    width: int
    # A table of numbers has every cell in every row, but may change its delimiter and add remarks.
    # Any other keeps its delimiter, and may leave out the empty cells at a row's end.
    numeric: bool = False
    remarks: Sequence[int] = ()  # the columns of words in a table of numbers
    cell_noun: str = "cells"  # for messages


def lines_of(path: Path) -> Iterator[Line]:
    """Every line that holds anything. Those of a cell in quotation marks are joined."""
    with open_bytes(path) as start:
        if b"\0" in start.read(2**16):
            raise InputError(
                f"{path}: is in no known format: it is binary or UTF-16; save it as UTF-8 text. If"
                " it is an archive, unpack it; only files named *.gz, *.bz2 or *.xz are read"
                " compressed"
            )
    with open_text(path) as file:
        for first in (lines := enumerate(file, 1)):
            for number, line in _joined(first, lines) if '"' in first[1] else [first]:
                if _FILLED.search(line):
                    yield number, errors_as_gaps(line) if "#" in line else line


def _is_open(line: str) -> bool:
    return bool(line.count('"') % 2 and _OPEN_CELL.search(line) and not line.startswith("#"))


def _joined(first: Line, following: Iterator[Line]) -> list[Line]:
    """The lines up to the closing quotation mark as one. After a stray mark, they stay apart."""
    held = [first]
    for line in islice(following, LONGEST_CELL if _is_open(first[1]) else 0):
        held.append(line)
        if line[1].count('"') % 2 and not _is_open(text := "".join(part for _, part in held)):
            return [(first[0], text)]
    return held


def delimiter_of(line: str) -> str:
    """The delimiter of a row of numbers: semicolons, commas that are not decimal, or spaces."""
    if ";" in line:
        return ";"
    return "," if "," in line and _COMMA_DELIMITS.search(line.strip()) else SPACES


def cells_of(line: str) -> list[str]:
    """The cells of a row of numbers, whatever its delimiter."""
    delimiter = delimiter_of(line)
    text = line.strip().removesuffix(delimiter)
    if delimiter == "," and _QUOTED_NUMBER.search(text):
        return split(text, delimiter)
    return split(text.replace('"', ""), delimiter)


def split(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without their quotation marks and the spaces around them."""
    if delimiter == ";" and "{" in line:  # a vector's own semicolons do not end its cell
        line = VECTOR.sub(lambda found: found[0].replace(";", " "), line)
    if delimiter == SPACES:
        line = " ".join(line.split())
    cells = line.rstrip("\r\n").split(delimiter)
    if line.count('"') > 1:
        with suppress(csv.Error):  # an endless cell
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return list(map(str.strip, cells)) if " " in line or "\t" in line else cells


def row_of(line: str, layout: Layout) -> list[str]:
    """The cells of a line in their columns. A row that does not fit keeps its own length."""
    cells, width = split(line, layout.delimiter), layout.width
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if layout.numeric:
        cells = (
            cells if layout.remarks and len(cells) == width else _split_anew(line, cells, layout)
        )
        return _shortened(cells, layout) if len(cells) > width else _lengthened(cells, layout)
    if len(cells) >= width or layout.delimiter == SPACES:
        return cells
    return cells + [""] * (width - len(cells))


def _split_anew(line: str, cells: list[str], layout: Layout) -> list[str]:
    """The cells by the line's own delimiter, where those are more likely right than `cells`."""
    own = cells_of(line)
    is_full = len(own) >= layout.width - len(layout.remarks)
    if is_full and not any(map(is_words, own)):
        return own
    # Several tabs may only align a column, so they hold empty cells only in a short row.
    if line.count("\t") + 1 == layout.width > len(own):
        return split(line, "\t")
    return cells if layout.delimiter in line else own


def _shortened(cells: list[str], layout: Layout) -> list[str]:
    """A row is too long where tabs align it, or where a remark holds the delimiter.

    With no column for them, remarks follow the last cell.
    """
    width, last = layout.width, max(layout.remarks, default=layout.width)
    if layout.delimiter == "\t" and not (len(cells) == width + 1 and is_words(cells[-1])):
        cells = [cell for cell in cells if cell]
    if len(cells) <= width:
        return _lengthened(cells, layout)
    if not is_words(cells[last]):  # a stray number would shift the columns unnoticed
        return cells
    return [*cells[: last + 1], *cells[len(cells) - (width - last - 1) :]][:width]


def _lengthened(cells: list[str], layout: Layout) -> list[str]:
    """A row is too short where it leaves out its last remarks, or all of them."""
    lacking: Sequence[int] = range(len(cells), layout.width)
    if len(lacking) == len(layout.remarks):
        lacking = layout.remarks
    if set(lacking) <= set(layout.remarks):
        for column in lacking:
            cells.insert(column, "")
    return cells


def cells_in(
    lines: Iterable[Line], layout: Layout, columns: Iterable[int]
) -> tuple[list[int], dict[int, list[str]]]:
    """The number of each line, and the cells of some columns. The others are not kept."""
    numbers: list[int] = []
    kept: dict[int, list[str]] = {column: [] for column in columns}
    for number, line in lines:
        if len(row := row_of(line, layout)) != layout.width:
            needed = layout.width - len(layout.remarks) if len(row) < layout.width else layout.width
            raise InputError(
                f"{layout.path}, line {number}: has {len(row)} {layout.cell_noun}, not {needed}"
            )
        numbers.append(number)
        for column, cells in kept.items():
            cells.append(row[column])
    return numbers, kept


def numbers_in(lines: Sequence[Line], layout: Layout) -> np.ndarray:
    """(row, column): a table of numbers without its remarks, with NaN for gaps."""
    columns = [column for column in range(layout.width) if column not in layout.remarks]
    with suppress(ValueError):  # a clean file, twenty times as fast
        delimiter = layout.delimiter.strip() or None
        values = np.loadtxt([line for _, line in lines], delimiter=delimiter, ndmin=2)
        if values.shape[1] == len(columns):
            return values
    numbers, kept = cells_in(lines, layout, columns)
    cells = [cell for row in zip(*kept.values(), strict=True) for cell in row]
    try:
        return to_numbers(cells, None, ",").reshape(len(lines), len(columns))
    except CellError as error:
        number = numbers[error.row // len(columns)]
        raise InputError(f"{layout.path}, line {number}: {error}") from None
