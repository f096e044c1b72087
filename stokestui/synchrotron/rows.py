"""One file of a training set: a header of name(kind) columns, then rows."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError, suggestion
from stokestui.base.parsing import CellError, cells_of, errors_as_gaps, is_number, to_numbers
from stokestui.residuals.sources.unpacking import open_text
from stokestui.settings.synchrotron import COEFFICIENTS, PARAMETERS
from stokestui.synchrotron.remarks import without_remarks

KINDS = ("lin", "log", "res", "meta")
_COLUMN = re.compile(r"""([^\s(),;"'#]+) ?\((\w*)\)""")
_SPELLING = {name.lower(): name for name in (*PARAMETERS, *COEFFICIENTS, "time_ms")}


class Rows(NamedTuple):
    path: Path
    kinds: dict[str, str]  # by column, in the file's order
    values: np.ndarray

    def essentials(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "meta"]

    def get(self, name: str, otherwise: np.ndarray) -> np.ndarray:
        return self.values[:, list(self.kinds).index(name)] if name in self.kinds else otherwise


def read_rows(path: Path, notes: list[str]) -> Rows | None:
    """None if it has no rows. What is skipped is added to the notes."""
    with open_text(path) as file:
        text = errors_as_gaps(file.read())
    if "\0" in text[:1000]:
        raise InputError(f"{path}: is binary or UTF-16; save it as UTF-8 text")
    lines = {n: line for n, line in enumerate(text.splitlines(), 1) if not _is_filler(line)}
    _drop_titles(lines)
    if len(lines) > 1:
        header = lines.pop(first := min(lines))
        lines = {n: line for n, line in lines.items() if line != header}  # as `cat` leaves them
        header, lines = without_remarks(header, lines)
        kinds = _kinds(f"{path}, line {first}", header)
        unended = lines and not text.endswith(("\n", "\r"))
        if unended and _is_cut(list(lines.values())[-200:], len(kinds)):
            notes.append(f"{path.name}, line {lines.popitem()[0]}: is cut off, and was skipped")
        if lines:
            values = _numbers(path, lines, len(kinds))
            return Rows(path, kinds, np.where(np.isinf(values), np.nan, values))
    notes.append(f"{path.name}: has no rows")
    return None


def _is_filler(line: str) -> bool:
    """An empty row, a rule or a comment."""
    if line.startswith("#"):
        return "(res)" not in line.lower()
    return not line.strip(" \t,;-")


def _drop_titles(lines: dict[int, str]) -> None:
    """The lines of words above the header, if there is one before the first numbers."""
    for number, line in lines.items():
        if "(res)" in line.lower():
            for title in range(number):
                lines.pop(title, None)
            return
        if all(map(is_number, cells_of(line))):
            return


def _cells(line: str, width: int) -> list[str]:
    """Several tabs may only align a column, so they hold empty cells only in a short row."""
    cells = cells_of(line)
    return line.split("\t") if len(cells) < width == line.count("\t") + 1 else cells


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


def _is_cut(lines: list[str], width: int) -> bool:
    """Of a last line with no end. A number that loses its tail gets shorter, or far larger."""
    *earlier, last = map(cells_of, lines)
    if len(last) != width:
        return len(last) < width
    ends = [cells[-1].lstrip("+-") for cells in (*earlier, last)]
    try:
        *sizes, size = to_numbers(ends, None, ",")
    except CellError as error:
        return error.row == len(earlier)
    if not earlier or np.isnan(size):
        return False
    return len(ends[-1]) < min(map(len, ends[:-1])) - 1 or size / 10 > np.nanmax([*sizes, 0])


def _numbers(path: Path, lines: dict[int, str], width: int) -> np.ndarray:
    with suppress(ValueError):  # a clean file, twenty times as fast
        if (values := np.loadtxt(list(lines.values()), ndmin=2)).shape[1] == width:
            return values
    cells: list[str] = []
    for number, line in lines.items():
        if len(row := _cells(line, width)) != width:
            raise InputError(f"{path}, line {number}: has {len(row)} cells, not {width}")
        cells += row
    try:
        return to_numbers(cells, None, ",").reshape(-1, width)
    except CellError as error:
        raise InputError(f"{path}, line {list(lines)[error.row // width]}: {error}") from None
