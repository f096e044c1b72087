"""The delimiter, the header and the columns of a table of which nothing is known."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.base.parsing import is_gap, is_number
from stokestui.base.rows import COMMENT, SPACES, VECTOR, Line, split

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"\s*(?:\d{{1,4}}([-/.])\d\d?\1|\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?, )\d{{1,4}}", re.I
)
_MARKS = "#", "%"
_ROW_NUMBER = re.compile(r"\s*\d{1,12}\s*")
_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")

Row = tuple[int, list[str]]  # the line's number, and its cells


class Heading(NamedTuple):
    delimiter: str
    first_line: int  # of the data
    places: dict[str, tuple[int, int | None]]  # the cell of each column, and its part of a vector
    example: list[str]  # of each cell


def vector_parts(cell: str) -> list[str]:
    return cell.strip("{} ").replace(";", " ").split()


def heading_of(
    path: Path, sample: list[Line], decimal: str | None, wanted: Sequence[str]
) -> Heading:
    """From the file's first lines. A row that has a `wanted` name is the header."""
    delimiter = _delimiter(path, [line for _, line in sample], decimal)
    rows = [(number, split(line, delimiter)) for number, line in sample]
    comments = {number for number, line in sample if COMMENT.match(line)}
    body = [row for number, row in rows if number not in comments]
    if not body:
        raise InputError(f"{path}: holds no values")

    # The data start at the first row with values in the columns where the last rows have them.
    width = Counter(map(len, body[len(body) // 2 :])).most_common(1)[0][0]
    last = [row for row in body[len(body) // 2 :] if len(row) == width]
    filled = [[row[i] for row in last if not is_gap(row[i])] for i in range(width)]
    valued = [i for i, cells in enumerate(filled) if _mostly(map(_is_value, cells))]
    names = {name.casefold() for name in wanted}

    def is_named(row: list[str]) -> bool:
        return any(cell.casefold() in names and not _is_value(cell) for cell in row)

    def is_data(row: list[str]) -> bool:
        return _mostly(i < len(row) and _is_value(row[i]) for i in valued)

    named = next((n for n, row in rows if is_named(row)), 0)
    first = next((n for n, row in rows if n > named and n not in comments and is_data(row)), None)
    if first is None:
        raise InputError(f"{path}: holds no column of numbers")
    above = [
        (n, row if _mark_is_a_name(row, filled, delimiter) else _uncommented(row))
        for n, row in rows
        if n < first and named in (0, n)
    ]
    line, header = _header(above, width, delimiter)
    if header and any(filled[len(header) :]):
        raise InputError(
            f"{path}, line {line}: names {len(header)} columns, and the data have {width}"
        )
    if header:  # rows of gaps under it are data too, and a row of units is not
        first = next(n for n, row in rows if n > line and not _is_units(row))
    example = [next(iter(cells), "") for cells in filled]
    return Heading(delimiter, first, _places(header, example), example)


def _mostly(flags: Iterable[bool]) -> bool:
    counts = Counter(flags)
    return counts[True] > counts[False]


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.match(cell) or VECTOR.match(cell))


def _is_units(row: list[str]) -> bool:
    """Words, or the dashes of quantities that have no unit."""
    return not any(map(_is_value, row)) and ("-" in row or not all(map(is_gap, row)))


def _delimiter(path: Path, sample: list[str], decimal: str | None) -> str:
    lines = [line for line in sample if not COMMENT.match(line)]
    for delimiter in "\t;|":
        if _mostly(len(split(line, delimiter)) > 1 for line in lines):
            return delimiter
    words, commas = [line.split() for line in lines], [split(line, ",") for line in lines]
    if _mostly(len(row) > 1 and all(is_number(w) and w[-1] != "," for w in row) for row in words):
        return SPACES
    if not _mostly(bool(_WITH_COMMA.fullmatch(" ".join(row))) for row in words):
        return (
            "," if _mostly(len(row) > 1 for row in commas) or '"' in "".join(lines[-1:]) else SPACES
        )
    # Lines such as 1,25 are one column with decimal commas, or two of whole numbers.
    numbered = [row for line in sample if (row := split(line, ","))[0] in _MARKS and row[1:]]
    titles = [row for row in commas + numbered if not any(map(is_number, row))]
    if decimal == "," or (titles and len(titles[-1]) == 1) or all(len(row) == 1 for row in commas):
        return ";"
    if decimal == "." or titles:
        return ","
    raise InputError(f"{path}: its commas may be decimal marks or part two columns; set `decimal`")


def _header(above: list[Row], width: int, delimiter: str) -> Row:
    """The fullest row above the data: titles are shorter, and units repeat."""

    def distinct_names(row: Row) -> float:
        names = {c for c in row[1] if not is_gap(c) and c.lstrip()[0] not in "(["}
        # A row that has numbers is more likely the first of the data, with a cell mistyped.
        return len(names) - sum(map(_is_value, names)) / 2

    if delimiter != SPACES:
        fitting = [(n, row) for n, row in above if len(row) > width / 2]
    elif width == 1:
        fitting = [(n, [" ".join(row)]) for n, row in above]
    else:
        fitting = [(n, row) for n, row in above if len(row) == width]
    return max(reversed(fitting), key=distinct_names, default=(0, []))


def _mark_is_a_name(row: list[str], filled: list[list[str]], delimiter: str) -> bool:
    """A lone # heads a column of row numbers, as in `#,b_res`, or else comments the header out."""
    if row[0] not in _MARKS:
        return False
    names = max(place for place, cell in enumerate(row, 1) if cell.strip())
    first = filled[0]
    counts = all(map(_ROW_NUMBER.fullmatch, first)) and all(
        int(after) == int(before) + 1 for before, after in pairwise(first)
    )
    if delimiter == SPACES:
        return names == len(filled) > 1 and counts
    if delimiter == "\t":
        return 1 < names <= len(filled) and (counts or bool(filled[names - 1]))
    return names > 1 and (names <= len(filled) or counts)


def _uncommented(row: list[str]) -> list[str]:
    first = row[0].lstrip("#%/ ")
    return [first, *row[1:]] if first or not row[0] else row[1:]


def _places(header: list[str], example: list[str]) -> dict[str, tuple[int, int | None]]:
    """A column with no name, or with one that is taken, is known by its number from 1."""
    places: dict[str, tuple[int, int | None]] = {}
    for index, cell in enumerate(example):
        name = header[index] if index < len(header) else ""
        name = f"{name} {index + 1}".strip() if not name or name in places else name
        if VECTOR.match(cell):
            places |= {f"{name}[{part}]": (index, part) for part in range(len(vector_parts(cell)))}
        else:
            places[name] = index, None
    return places
