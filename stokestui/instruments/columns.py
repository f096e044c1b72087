"""Small tables of numbers in text."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.errors import InputError
from stokestui.files import named_errors
from stokestui.parsing import CellError, cells_of, is_number, to_numbers

MAX_BYTES = 2**24  # far more than the longest profile


class Columns(NamedTuple):
    values: np.ndarray  # (row, column)
    heading: str  # the last line of words before them

    def unit(self) -> str:
        found = re.search(r"(?<![a-z])(nm|angstrom|å)s?(?![a-z])", self.heading.lower())
        return found[1] if found else ""


def read_columns(path: Path) -> Columns:
    with named_errors(path, "it is not text"), path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if b"\0" in content or len(content) == MAX_BYTES:
        raise InputError(f"{path}: is in no known format: neither FITS nor a short UTF-8 text")
    rows: dict[int, list[str]] = {}
    heading = ""
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        cells = cells_of(re.split("[#!%]|^ *;", line)[0].strip())
        if cells and (rows or is_number(cells[0])):
            rows[number] = cells
        elif not rows and re.search(r"\w", line):
            heading = line
    if not rows:
        raise InputError(f"{path}: holds no numbers")
    _drop_count(path, rows)
    lines, width = list(rows), len(next(iter(rows.values())))
    for number, cells in rows.items():
        if len(cells) != width:
            raise InputError(f"{path}, line {number}: has {len(cells)} columns, not {width}")
    cells = [cell for row in rows.values() for cell in row]
    try:
        values = to_numbers(cells, "," if any("," in cell for cell in cells) else ".", None)
    except CellError as error:
        raise InputError(f"{path}, line {lines[error.row // width]}: {error}") from None
    return Columns(values.reshape(-1, width), heading)


def _drop_count(path: Path, rows: dict[int, list[str]]) -> None:
    """A lone whole number on the first line counts the rows."""
    (number, first), *others = rows.items()
    if not (others and len(first) == 1 and first[0].isdecimal()):
        return
    if int(first[0]) == len(others):
        del rows[number]
    elif len(others[0][1]) > 1:
        raise InputError(f"{path}, line {number}: counts {first[0]} rows, but {len(others)} follow")
