"""One file of a training set: a header of name(kind) columns, then rows."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError, suggestion
from stokestui.base.parsing import CellError, is_number, is_words, to_numbers
from stokestui.base.rows import SPACES, Layout, Line, cells_of, lines_of, numbers_in, row_of, split
from stokestui.settings.synchrotron import COEFFICIENTS, PARAMETERS

KINDS = ("lin", "log", "res", "meta")
_COLUMN = re.compile(r"""([^\s(),;"'#]+) ?\((\w*)\)""")
_SPELLING = {name.lower(): name for name in (*PARAMETERS, *COEFFICIENTS, "time_ms")}
_NUMERIC = {*_SPELLING, "d", "psi", "n_e"}
_NOT_OF_A_NUMBER = re.compile(r'[^-+.\deE,;"\s]')


class Rows(NamedTuple):
    path: Path
    kinds: dict[str, str]  # by column, in the file's order
    values: np.ndarray

    def essentials(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "meta"]

    def column(self, name: str) -> np.ndarray:
        """NaN throughout if the file lacks it."""
        return (
            self.values[:, list(self.kinds).index(name)]
            if name in self.kinds
            else np.full(len(self.values), np.nan)
        )


def read_rows(path: Path, notes: list[str]) -> Rows | None:
    """None if it has no rows. What is skipped is added to the notes."""
    if len(lines := _from_header([line for line in lines_of(path) if not _is_filler(line[1])])) > 1:
        first, header = lines[0][0], lines[0][1].strip()
        lines = [line for line in lines if line[1].strip() != header]  # as `cat` leaves them
        kinds, layout = _columns(path, first, header, lines)
        if lines and not lines[-1][1].endswith(("\n", "\r")) and _is_cut(lines[-200:], layout):
            notes.append(f"{path.name}, line {lines.pop()[0]}: is cut off, and was skipped")
        if lines:
            values = numbers_in(lines, layout)
            return Rows(path, kinds, np.where(np.isinf(values), np.nan, values))
    notes.append(f"{path.name}: has no rows")
    return None


def _is_filler(line: str) -> bool:
    """A rule or a comment."""
    if line.lstrip().startswith("#"):
        return "(res)" not in line.lower()
    return not line.strip(" \t\r\n,;-")


def _from_header(lines: list[Line]) -> list[Line]:
    """Without the titles above the header, if there is one before the first numbers."""
    words = takewhile(lambda line: not all(map(is_number, cells_of(line[1]))), lines)
    return lines[next((n for n, (_, text) in enumerate(words) if "(res)" in text.lower()), 0) :]


def _columns(
    path: Path, number: int, header: str, lines: list[Line]
) -> tuple[dict[str, str], Layout]:
    """The kinds of the columns of numbers, and where they lie among those of remarks."""
    header = header.lstrip("# ").replace(" (", "(")
    delimiter = next((mark for mark in "\t;," if mark in header.strip()), SPACES)
    names: list[str] = []
    for name in split(header, delimiter):
        if delimiter == SPACES and names and "(" not in names[-1] + name:  # as in "my notes"
            names[-1] += f" {name}"
        elif name or delimiter != "\t":  # several tabs only align
            names.append(name)
    remarks = _remark_columns(names, lines, delimiter)
    kept = [name for index, name in enumerate(names) if index not in remarks]
    kinds = _kinds(f"{path}, line {number}", " ".join(kept))
    return kinds, Layout(path, delimiter, len(kinds) + len(remarks), numeric=True, remarks=remarks)


def _remark_columns(names: list[str], lines: list[Line], delimiter: str) -> list[int]:
    """The places of the columns of words, which people add to a table."""
    headings = [heading.lower().removesuffix(")").partition("(") for heading in names]
    optional = {
        index: kind
        for index, (name, _, kind) in enumerate(headings)
        if name not in _NUMERIC and kind not in ("lin", "log", "res")
    }
    if set(optional.values()) <= {"meta"}:  # then one word decides, and most rows have none
        lines = [line for line in lines if optional and _NOT_OF_A_NUMBER.search(line[1])]
    rows = [split(text, delimiter) for _, text in lines]
    if delimiter == "\t":
        rows = [list(filter(None, row)) if any(row[len(names) :]) else row for row in rows]

    def holds_remarks(index: int) -> bool:
        words = sum(is_words(row[index]) for row in rows if index < len(row))
        # A row this short has left its remarks out, and the cell is the next column's.
        short = len(names) - sum(index <= other for other in optional)
        numbers = sum(is_number(row[index]) for row in rows if len(row) > max(short, index))
        # Numbers under a name of no known kind may be a parameter, and must not vanish.
        return words >= (1 if optional[index] == "meta" else numbers)

    return list(filter(holds_remarks, optional))


def _kinds(place: str, header: str) -> dict[str, str]:
    if rest := re.search(r"""[^\s,;"'#]+""", _COLUMN.sub(" ", header)):
        raise InputError(
            f"{place}: the header names columns as s(log), theta(lin) or j_I(res), and not as"
            f" {rest[0][:40]!r}"
        )
    kinds: dict[str, str] = {}
    for given, kind in _COLUMN.findall(header):
        name, kind = _SPELLING.get(given.lower(), given), kind.lower()
        if kind not in KINDS:
            raise InputError(f"{place}: {name} is of no known kind; {suggestion(kind, KINDS)}")
        if name in kinds:
            raise InputError(f"{place}: has the column {name} twice")
        if kind == "res" and name not in COEFFICIENTS:
            raise InputError(f"{place}: {name} is no result; {suggestion(name, COEFFICIENTS)}")
        kinds[name] = kind
    return kinds


def _is_cut(lines: list[Line], layout: Layout) -> bool:
    """Of a last line with no end. A number that loses its tail gets shorter, or far larger."""
    *earlier, last = (row_of(text, layout) for _, text in lines)
    end = max(set(range(layout.width)) - set(layout.remarks), default=0)
    if len(last) != layout.width or not last[end]:
        return len(last) <= layout.width
    ends = [cells[min(end, len(cells) - 1)].lstrip("+-") for cells in (*earlier, last)]
    try:
        *sizes, size = to_numbers(ends, None, ",")
    except CellError as error:
        return error.row == len(earlier)
    if not earlier or np.isnan(size):
        return False
    return len(ends[-1]) < min(map(len, ends[:-1])) - 1 or size / 10 > np.nanmax([*sizes, 0])
