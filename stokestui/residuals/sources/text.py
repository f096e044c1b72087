"""CSV, TSV and plain text tables, with VirES's {a;b;c} vectors."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import CellError, is_number, to_labels, to_numbers, to_seconds
from stokestui.residuals.sources.layout import (
    DATE,
    SPACES,
    Layout,
    is_comment,
    layout_of,
    rows_of,
    vector_parts,
)
from stokestui.residuals.sources.table import Table, residual_columns
from stokestui.residuals.sources.unpacking import open_text

SAMPLE_LINES = 300
TIME_NAMES = ("timestamp", "datetime", "date_time", "time", "utc", "date")
_SUMMARY_ROW = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\b:?\s*", re.I)
_CLOCK = re.compile(r"\s*\d{1,2}:\d\d")


def read_text_table(path: Path, decimal: str | None, wanted: Sequence[str] = ()) -> Table:
    with open_text(path) as file:
        sample = list(islice(file, SAMPLE_LINES))
    if any("\0" in line for line in sample):
        raise InputError(
            f"{path}: is binary or UTF-16; save it as UTF-8 text. If it is an archive, unpack it;"
            " only files named *.gz, *.bz2 or *.xz are read compressed"
        )
    layout = layout_of(path, sample, decimal, wanted)
    examples = {name: layout.example[cell] for name, (cell, _) in layout.places.items()}
    dated = sorted(
        filter(lambda name: DATE.match(examples[name]), examples),
        key=lambda name: name.lower() not in TIME_NAMES,
    )
    clocks = [name for name, cell in examples.items() if _CLOCK.match(cell)][:1]

    def parsed(name: str, kind: type, cells: dict[str, list[str]]) -> np.ndarray:
        if kind is str:
            return to_labels(cells[name])
        if kind is not datetime:
            return to_numbers(cells[name], decimal, "," if layout.delimiter == ";" else None)
        if clocks and DATE.fullmatch(examples[name].strip()):  # its time of day is another column
            pairs = zip(cells[name], cells[clocks[0]], strict=True)
            return to_seconds([f"{date.strip()} {clock.strip()}" for date, clock in pairs])
        return to_seconds(cells[name])

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        (lines, cells), columns = _cells(path, layout, [*kinds, *clocks]), {}
        for name, kind in kinds.items():
            try:
                columns[name] = parsed(name, kind, cells)
            except CellError as error:
                place = f"{path}, line {lines[error.row]}, column {name}"
                raise InputError(f"{place}: {error}") from None
        return columns

    numeric = [name for name, cell in examples.items() if name not in dated and is_number(cell)]
    only = numeric or list(examples)
    usual = residual_columns(list(examples)) or only * (len(only) == 1)
    return Table(str(path), list(examples), read, usual, next(iter(dated), None))


def _cells(path: Path, layout: Layout, names: list[str]) -> tuple[list[int], dict[str, list[str]]]:
    """The line of each row, and the cells of the named columns."""
    lines: list[int] = []
    kept: dict[int, list[str]] = {layout.places[name][0]: [] for name in names}
    width = len(layout.example)
    with open_text(path) as file:
        for number, row in rows_of(path, file, layout.delimiter):
            if number < layout.first_line or is_comment(row) or _SUMMARY_ROW.fullmatch(row[0]):
                continue
            if len(row) != width:
                # A spreadsheet drops or adds empty cells at a row's end, and that shifts nothing.
                if any(row[width:]) or layout.delimiter == SPACES:
                    raise InputError(f"{path}, line {number}: has {len(row)} cells, not {width}")
                row = row + [""] * width
            lines.append(number)
            for index, cells in kept.items():
                cells.append(row[index])

    def column(index: int, part: int | None) -> list[str]:
        if part is None:
            return kept[index]
        return ["".join(vector_parts(cell)[part : part + 1]) for cell in kept[index]]

    return lines, {name: column(*layout.places[name]) for name in names}
