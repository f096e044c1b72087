"""CSV, TSV and plain text tables, with VirES's {a;b;c} vectors."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from stokestui.errors import InputError
from stokestui.series.parsing import CellError, is_gap, is_number, to_labels, to_numbers, to_seconds
from stokestui.series.table import Table, residual_columns

SAMPLE_LINES = 300
TIME_NAMES = ("timestamp", "datetime", "date_time", "time", "utc", "date")
_SUMMARY_ROW = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\b:?\s*", re.I)
_VECTOR = re.compile(r"\{[^{}]*\}")
_DATE = re.compile(r"\s*\d{1,4}([-/.])\d{1,2}\1\d{1,4}")
SPACES = " "

Row = tuple[int, list[str]]  # the line's number, and its cells


class Layout(NamedTuple):
    delimiter: str
    first_line: int  # of the data
    width: int
    places: dict[str, tuple[int, int | None]]  # the cell of each column, and its part of a vector
    example: list[str]


def open_text(path: Path) -> TextIO:
    # Numbers are ASCII in every 8-bit encoding, so a title in another one does no harm.
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def read_text_table(path: Path, decimal: str | None, wanted: Sequence[str] = ()) -> Table:
    with open_text(path) as file:
        sample = list(islice(file, SAMPLE_LINES))
    if any("\0" in line for line in sample):
        raise InputError(f"{path}: is binary or UTF-16; save it as UTF-8 text")
    layout = _layout(path, sample, decimal, wanted)

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        lines, cells = _cells(path, layout, list(kinds))
        columns = {}
        for name, kind in kinds.items():
            try:
                if kind is str:
                    columns[name] = to_labels(cells[name])
                elif kind is datetime:
                    columns[name] = to_seconds(cells[name])
                else:
                    columns[name] = to_numbers(
                        cells[name], decimal, "," if layout.delimiter == ";" else None
                    )
            except CellError as error:
                raise InputError(
                    f"{path}, line {lines[error.row]}, column {name}: {error}"
                ) from None
        return columns

    examples = {name: layout.example[cell] for name, (cell, _) in layout.places.items()}
    dated = [name for name, cell in examples.items() if _DATE.match(cell)]
    dated.sort(key=lambda name: name.lower() not in TIME_NAMES)
    numeric = [name for name in examples if name not in dated and is_number(examples[name])]
    usual = residual_columns(list(examples)) or (
        numeric if len(numeric) == 1 else list(examples) * (len(examples) == 1)
    )
    return Table(str(path), list(examples), read, usual, dated[0] if dated else None)


def _rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Every row that holds anything."""
    if delimiter == SPACES:
        rows: Iterable[Row] = ((n, line.split()) for n, line in enumerate(lines, 1))
    else:
        if delimiter == ";":  # a vector's own semicolons do not end its cell
            lines = (
                _VECTOR.sub(lambda vector: vector[0].replace(";", " "), line) for line in lines
            )
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = ((reader.line_num, row) for row in reader)
    try:
        yield from ((number, row) for number, row in rows if any(row) and "".join(row).strip())
    except csv.Error as error:
        raise InputError(f"{path}: is not a table: {error}") from None


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(("#", "%", "//")) and not is_gap(row[0])


def _delimiter(path: Path, sample: list[str], decimal: str | None) -> str:
    def split(delimiter: str) -> list[list[str]]:
        return [row for _, row in _rows(path, sample, delimiter) if not _is_comment(row)]

    def mostly(flags: list[bool]) -> bool:
        return sum(flags) > len(flags) / 2

    for delimiter in "\t;|":
        if mostly([len(row) > 1 for row in split(delimiter)]):
            return delimiter
    words, commas = split(SPACES), split(",")
    if mostly([len(row) > 1 and all(is_number(w) and w[-1] != "," for w in row) for row in words]):
        return SPACES
    if not mostly(
        [
            bool(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", row[0])) and len(row) == 1
            for row in words
        ]
    ):
        return "," if mostly([len(row) > 1 for row in commas]) or '"' in sample[-1] else SPACES
    # Lines such as 1,25 are one column with decimal commas, or two of whole numbers.
    titles = [row for row in commas if not any(map(is_number, row))]
    if decimal == "," or (titles and len(titles[-1]) == 1) or all(len(row) == 1 for row in commas):
        return ";"
    if decimal == "." or titles:
        return ","
    raise InputError(f"{path}: its commas may be decimal marks or part two columns; set `decimal`")


def _layout(path: Path, sample: list[str], decimal: str | None, wanted: Sequence[str]) -> Layout:
    delimiter = _delimiter(path, sample or [""], decimal)
    rows = list(_rows(path, sample, delimiter))
    body = [row for _, row in rows if not _is_comment(row)]
    if not body:
        raise InputError(f"{path}: holds no values")

    def is_value(cell: str) -> bool:
        return is_number(cell) or bool(_DATE.match(cell) or _VECTOR.match(cell))

    # The data start at the first row with values in the columns where the last rows have them.
    last = body[len(body) // 2 :]
    width = Counter(map(len, last)).most_common(1)[0][0]
    last = [row for row in last if len(row) == width]
    valued = [
        i
        for i in range(width)
        if sum(is_value(row[i]) - (not is_gap(row[i])) / 2 for row in last) > 0
    ]
    names = {name.casefold() for name in wanted}
    named = next(
        (n for n, row in rows if names & {c.strip().casefold() for c in row if not is_value(c)}), 0
    )

    def is_data(row: list[str]) -> bool:
        cells = [row[i] for i in valued if i < len(row) and not is_gap(row[i])]
        return not _is_comment(row) and sum(map(is_value, cells)) > len(valued) / 2

    first = next((n for n, row in rows if n > named and is_data(row)), None)
    if first is None:
        raise InputError(f"{path}: holds no column of numbers")
    above = [(n, _uncommented(row)) for n, row in rows if n < first and named in (0, n)]
    # The header is the fullest row above the data. Titles are shorter, and units repeat.
    fitting = [
        (n, row)
        for n, row in above
        if len(row) >= width
        or any(row[width - 1 :])
        or (delimiter != SPACES and len(row) > width / 2)
    ]
    header = max(reversed(fitting), key=lambda pair: _distinct_names(pair[1]), default=(0, []))
    if delimiter == SPACES and 1 < width < len(header[1]):
        header = 0, []
    if header[0]:  # rows of gaps under the header are data too
        first = next(
            n
            for n, row in rows
            if n == first
            or (n > header[0] and any(is_value(c) for c in row))
            or (n > header[0] and all(is_gap(c) for c in row))
        )
    example = [next((row[i] for row in last if not is_gap(row[i])), "") for i in range(width)]
    return Layout(
        delimiter,
        first,
        width,
        _places(
            [" ".join(header[1])] if width == 1 and delimiter == SPACES else header[1], example
        ),
        example,
    )


def _uncommented(row: list[str]) -> list[str]:
    first = row[0].lstrip("#%/ ")
    return [first, *row[1:]] if first or not row[0] else row[1:]


def _distinct_names(row: list[str]) -> int:
    return len({cell.strip() for cell in row if not is_gap(cell) and cell.strip()[0] not in "(["})


def _places(header: list[str], example: list[str]) -> dict[str, tuple[int, int | None]]:
    """A column with no name, or with one that is taken, is known by its number from 1."""
    places: dict[str, tuple[int, int | None]] = {}
    for index, cell in enumerate(example):
        name = header[index].strip() if index < len(header) else ""
        name = f"{name} {index + 1}".strip() if not name or name in places else name
        if _VECTOR.match(cell):
            places |= {f"{name}[{part}]": (index, part) for part in range(len(_parts(cell)))}
        else:
            places[name] = index, None
    return places


def _parts(vector: str) -> list[str]:
    return vector.strip("{} ").replace(";", " ").split()


def _cells(path: Path, layout: Layout, names: list[str]) -> tuple[list[int], dict[str, list[str]]]:
    """The line of each row, and the cells of the named columns."""
    lines: list[int] = []
    kept: dict[int, list[str]] = {layout.places[name][0]: [] for name in names}
    with open_text(path) as file:
        for number, row in _rows(path, file, layout.delimiter):
            if number < layout.first_line or _is_comment(row) or _SUMMARY_ROW.fullmatch(row[0]):
                continue
            if len(row) != layout.width:
                # A spreadsheet drops or adds empty cells at a row's end, and that shifts nothing.
                if any(row[layout.width :]) or layout.delimiter == SPACES:
                    raise InputError(
                        f"{path}, line {number}: has {len(row)} cells, not {layout.width}"
                    )
                row = row + [""] * layout.width
            lines.append(number)
            for index, cells in kept.items():
                cells.append(row[index])
    columns = {}
    for name in names:
        index, part = layout.places[name]
        columns[name] = (
            kept[index]
            if part is None
            else ["".join(_parts(cell)[part : part + 1]) for cell in kept[index]]
        )
    return lines, columns
