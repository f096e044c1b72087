"""IAGA-2002 files of geomagnetic observatories."""

import os
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import DAY, with_leap_seconds
from stokestui.base.unpacking import open_text
from stokestui.residuals.sources.table import ColumnSource, reader_of

FILLS = (99999, 88888)  # missing, and not observed


def read_iaga(path: Path) -> ColumnSource:
    with open_text(path) as file:
        lines = [line.replace("|", " ").split() for line in file]
    start = next((n for n, words in enumerate(lines) if _starts(words, "DATE TIME")), None)
    if start is None:
        raise InputError(f"{path}: is IAGA-2002, but has no DATE TIME line")
    station = next((" ".join(w[2:3]).upper() for w in lines[:start] if _starts(w, "IAGA CODE")), "")
    names = [name for name in lines[start][3:] if name.upper() != station]  # as in "BOU X"
    elements = _elements(names, station)
    time, columns = _rows(path, lines, start, len(elements))
    arrays = {
        element: np.where(np.isin(np.floor(column), FILLS), np.nan, column)
        for element, column in zip(elements, columns, strict=True)
    }
    aliases = {station + element.upper(): element for element in elements}
    aliases |= {n.upper(): e for n, e in zip(names, elements, strict=True) if n not in elements}
    return ColumnSource(
        str(path),
        [*arrays, "time"],
        reader_of(str(path), arrays | {"time": time}),
        usual=[element for element in elements if np.isfinite(arrays[element]).any()],
        time="time",
        units={
            element: "arcmin" if element.upper() in ("D", "I") else "nT" for element in elements
        },
        aliases=aliases,
    )


def _starts(words: list[str], key: str) -> bool:
    return " ".join(words[:2]).upper() == key


def _elements(names: list[str], station: str) -> list[str]:
    """The names without the station's code, where they have it: X for BOUX, and for X."""
    if not (station and any(name.upper().startswith(station) for name in names)):
        shared = os.path.commonprefix([name[:-1].upper() for name in names])  # noqa: RUF071
        station = shared if len(shared) >= 3 else ""  # the D of DX, DY and DZ is no station
    elements: list[str] = []
    for number, name in enumerate(names, 1):
        bare = name[len(station) :].lstrip("_-") if name.upper().startswith(station) else ""
        element = bare or name
        elements.append(f"{element} {number}" if element in elements else element)
    return elements


def _rows(
    path: Path, lines: list[list[str]], start: int, width: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The times, and the values of each element."""
    days, rows, in_header = [], [], False
    for number, words in enumerate(lines[start + 1 :], start + 2):
        if not words or words[0].startswith("#"):
            continue
        if _starts(words, "DATE TIME"):
            if words != lines[start]:
                raise InputError(f"{path}, line {number}: names other columns than those above")
            in_header = False
            continue
        in_header |= words[0].upper() == "FORMAT"  # days joined by `cat` keep their headers
        if in_header and not words[0][0].isdigit():
            continue
        try:
            date, clock, _, *values = words
            hour, minute, second = map(float, clock.split(":"))  # hour 24 is legal
            if len(values) != width or not (
                0 <= hour <= 24 and 0 <= minute <= 60 and 0 <= second < 61
            ):
                raise ValueError
            days.append(np.datetime64(date, "D"))
            rows.append([3600 * hour + 60 * minute, second, *map(float, values)])
        except ValueError:
            raise InputError(
                f"{path}, line {number}: is not a date, a time, a day and {width} values"
            ) from None
    of_day, seconds, *elements = np.reshape(rows, (-1, 2 + width)).T
    minute_starts = np.array(days, "datetime64[D]").astype(float) * DAY + of_day
    return with_leap_seconds(minute_starts + seconds, seconds >= 60), elements
