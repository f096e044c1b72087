"""Columns of words, which people add to a table and the numbers do not need."""

import csv
from collections.abc import Iterable

from stokestui.base.parsing import is_gap, is_number
from stokestui.settings.synchrotron import COEFFICIENTS, PARAMETERS

_NUMERIC = {name.lower() for name in (*PARAMETERS, *COEFFICIENTS, "time_ms", "d", "psi", "n_e")}
_KINDS = ("(lin)", "(log)", "(res)", "(meta)")
_PLAIN_CHARACTERS = str.maketrans("", "", '0123456789+-.eE,;" \t')


def without_remarks(header: str, lines: dict[int, str]) -> tuple[str, dict[int, str]]:
    """A row that does not match the header is left as it is, for the reader to refuse."""
    header = header.lstrip("# ").replace(" (", "(")
    delimiter = next((mark for mark in "\t;," if mark in header.strip()), " ")
    names = _names(header, delimiter)
    columns = _remark_columns(names, lines.values(), delimiter)
    if not columns:
        return header, lines

    def trimmed(line: str) -> str:
        cells = _numbers_of(_row(line, delimiter, len(names)), columns, len(names))
        return "\t".join(cell or "nan" for cell in cells) if cells else line

    kept = [name for index, name in enumerate(names) if index not in columns]
    return "\t".join(kept), {number: trimmed(line) for number, line in lines.items()}


def _names(header: str, delimiter: str) -> list[str]:
    names: list[str] = []
    for name in _split(header, delimiter):
        if delimiter == " " and names and "(" not in names[-1] + name:  # as in "my notes"
            names[-1] += f" {name}"
        elif name or delimiter != "\t":  # several tabs only align
            names.append(name)
    return names


def _remark_columns(names: list[str], lines: Iterable[str], delimiter: str) -> list[int]:
    """Their places. One past the last name stands for remarks that have no heading."""
    all_have_kinds = all(name.lower().endswith(_KINDS) for name in names)
    rows = [
        _row(line, delimiter, len(names))
        for line in lines
        if not all_have_kinds or line.translate(_PLAIN_CHARACTERS)
    ]
    optional = {}
    for index, heading in enumerate([*names, "(meta)"]):
        name, _, kind = heading.lower().removesuffix(")").partition("(")
        if name not in _NUMERIC and kind not in ("lin", "log", "res"):
            optional[index] = kind
    found = []
    for index, kind in optional.items():
        words = sum(_is_words(row[index]) for row in rows if index < len(row))
        # A row this short has left its remarks out, and the cell is the next column's.
        short = len(names) - sum(index <= other < len(names) for other in optional)
        numbers = sum(is_number(row[index]) for row in rows if len(row) > max(short, index))
        # Numbers under a name of no known kind may be a parameter, and must not vanish.
        enough = 1 if kind == "meta" else numbers
        if words >= enough:
            found.append(index)
    # Words past the last name are otherwise the overflow of a named column.
    return [index for index in found if index < len(names)] or found


def _numbers_of(cells: list[str], columns: list[int], width: int) -> list[str] | None:
    """The cells of the other columns. The last remark may itself hold the delimiter."""
    last = columns[-1]
    if len(cells) > width:
        if not _is_words(cells[last]):  # a stray number would shift the columns unnoticed
            return None
        after = max(width - last - 1, 0)
        cells = [*cells[: last + 1], *cells[len(cells) - after :]]
    elif not set(range(len(cells), width)) <= set(columns):
        return None
    return [cell for index, cell in enumerate(cells) if index not in columns]


def _is_words(cell: str) -> bool:
    return not (is_number(cell) or is_gap(cell) or cell.lower().lstrip("+-") == "inf")


def _row(line: str, delimiter: str, width: int) -> list[str]:
    """Empty cells that make a row too long only pad or align it."""
    cells = _split(line, delimiter)
    while len(cells) > width and not cells[-1]:
        cells.pop()
    unheaded_remark = len(cells) == width + 1 and _is_words(cells[-1])
    if len(cells) > width and delimiter == "\t" and not unheaded_remark:
        return [cell for cell in cells if cell]
    return cells


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " " or delimiter not in line:
        line, delimiter = line.replace("\t", " ").strip(), " "
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # an endless cell
        return []
    return [cell.strip() for cell in cells]
