"""CSV, TSV and plain text tables, with VirES's {a;b;c} vectors."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import CellError, is_number, to_labels, to_numbers, to_seconds
from stokestui.base.rows import COMMENT, Layout, cells_in, lines_of
from stokestui.residuals.sources.layout import DATE, Heading, heading_of, vector_parts
from stokestui.residuals.sources.table import ColumnSource, residual_columns

SAMPLE_LINES = 300
TIME_NAMES = ("timestamp", "datetime", "date_time", "time", "utc", "date")
_SUMMARY = r'[ "]*(grand )?(totals?|sum|mean|average):?"? *'  # the first cell of such a row
_CLOCK = re.compile(r"\s*\d{1,2}:\d\d")


def read_text_table(path: Path, decimal: str | None, wanted: Sequence[str] = ()) -> ColumnSource:
    heading = heading_of(path, list(islice(lines_of(path), SAMPLE_LINES)), decimal, wanted)
    examples = {name: heading.example[cell] for name, (cell, _) in heading.places.items()}
    dated = sorted(
        filter(lambda name: DATE.match(examples[name]), examples),
        key=lambda name: name.lower() not in TIME_NAMES,
    )
    clocks = [name for name, cell in examples.items() if _CLOCK.match(cell)][:1]

    def parsed(name: str, kind: type, cells: dict[str, list[str]]) -> np.ndarray:
        if kind is str:
            return to_labels(cells[name])
        if kind is not datetime:
            return to_numbers(cells[name], decimal, "," if heading.delimiter == ";" else None)
        if clocks and DATE.fullmatch(examples[name].strip()):  # its time of day is another column
            pairs = zip(cells[name], cells[clocks[0]], strict=True)
            return to_seconds([f"{date.strip()} {clock.strip()}" for date, clock in pairs])
        return to_seconds(cells[name])

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        (lines, cells), columns = _cells(path, heading, [*kinds, *clocks]), {}
        for name, kind in kinds.items():
            try:
                columns[name] = parsed(name, kind, cells)
            except CellError as error:
                place = f"{path}, line {lines[error.row]}, column {name}"
                raise InputError(f"{place}: {error}") from None
        return columns

    numeric = [name for name, cell in examples.items() if name not in dated and is_number(cell)]
    only = numeric or list(examples)
    usual = residual_columns(list(examples)) or (only if len(only) == 1 else [])
    return ColumnSource(str(path), list(examples), read, usual, next(iter(dated), None))


def _cells(
    path: Path, heading: Heading, names: list[str]
) -> tuple[list[int], dict[str, list[str]]]:
    """The line of each row, and the cells of the named columns."""
    skipped = re.compile(f"{COMMENT.pattern}|{_SUMMARY}([{heading.delimiter}\t\r\n]|$)", re.I)
    rows = (
        (number, line)
        for number, line in lines_of(path)
        if number >= heading.first_line and not skipped.match(line)
    )
    layout = Layout(path, heading.delimiter, len(heading.example))
    lines, kept = cells_in(rows, layout, [heading.places[name][0] for name in names])

    def column(index: int, part: int | None) -> list[str]:
        if part is None:
            return kept[index]
        return ["".join(vector_parts(cell)[part : part + 1]) for cell in kept[index]]

    return lines, {name: column(*heading.places[name]) for name in names}
