"""Numbers and times as people and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

DAY = 86_400  # seconds, the unit of a column of times

_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?")
GAPS = frozenset(
    [
        "",
        "-",
        "--",
        "–",
        "—",
        ".",
        "?",
        "na",
        "n/a",
        *_SHEET_ERRORS,
        "nan",
        "-nan",
        "null",
        "none",
        "nat",
        "missing",
    ]
)
_SHEET_ERROR = re.compile("|".join(re.escape(error.upper()) for error in _SHEET_ERRORS))
_NUMBER = re.compile(r"[-+−]?(\d[\d.,'’\u00a0\u202f]*|[.,]\d+)([eEdD][-+]?\d+)?")
_THOUSANDS = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?![\d\{mark}]).*") for mark in ".,"
}
_PLAIN = str.maketrans({"−": "-", "d": "e", "D": "e", **dict.fromkeys("'’ \u00a0\u202f")})
_DATES = (
    "%d.%m.%Y",
    "%d.%m.%y",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d/%m/%y",
    "%d-%m-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_SECOND_60 = re.compile(r"(?<=\d:\d\d:)60(?!\d)")
_HOUR_24 = re.compile(r"(?<=[T ])24(?=:00(?!:(?!00)))")


class CellError(ValueError):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def errors_as_gaps(text: str) -> str:
    """A spreadsheet's #REF! would otherwise start a comment, and its row would vanish."""
    return _SHEET_ERROR.sub("nan", text)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_words(cell: str) -> bool:
    return not (is_number(cell) or is_gap(cell) or cell.lower().lstrip("+-") in ("inf", "infinity"))


def to_numbers(cells: Sequence[str], decimal: str | None, likely: str | None) -> np.ndarray:
    """`likely` is the decimal mark that the file's delimiter suggests, if it does."""
    if decimal != ",":
        with suppress(ValueError):
            return np.array(cells, float)
    decimal = decimal or _decimal_mark(cells, likely)
    grouping = "." if decimal == "," else ","
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(map(str.strip, cells)):
        if cell.lower() in GAPS:
            continue
        try:
            if grouping in cell and not _THOUSANDS[grouping].fullmatch(cell):
                raise ValueError
            values[row] = float(cell.replace(grouping, "").replace(",", ".").translate(_PLAIN))
        except ValueError:
            raise CellError(row, f"{cell!r} is not a number") from None
    return values


def to_labels(cells: Sequence[str]) -> np.ndarray:
    """Numbers if they all are, so that 1 and 1.0 are one label. Otherwise text, empty for gaps."""
    with suppress(CellError):
        return to_numbers(cells, None, ",")
    return np.array(["" if is_gap(cell) else cell.strip() for cell in cells])


def _decimal_mark(cells: Sequence[str], likely: str | None) -> str:
    with_comma = [(row, cell.strip()) for row, cell in enumerate(cells) if "," in cell]
    for _, cell in with_comma:
        if "." in cell:
            return "," if cell.rindex(",") > cell.rindex(".") else "."
    if not with_comma or any(
        "." in cell and not _THOUSANDS["."].fullmatch(cell.strip()) for cell in cells
    ):
        return "."
    if likely == "," or not all(_THOUSANDS[","].fullmatch(cell) for _, cell in with_comma):
        return ","
    row, cell = with_comma[0]
    raise CellError(
        row, f"{cell!r} may hold a decimal comma or thousands; set `decimal` to ',' or '.'"
    )


def to_seconds(cells: Sequence[str]) -> np.ndarray:
    """Seconds since 1970. A time with no zone is UTC, and a plain number is already seconds."""
    texts = ["" if is_gap(cell) else cell.strip() for cell in cells]
    if all(not text or text.lstrip("-").replace(".", "", 1).isdigit() for text in texts):
        return to_numbers(texts, ".", None)
    # Python knows neither 23:59:60 nor 24:00, so they are read a second or an hour early.
    sixtieth = np.array([":60" in text and bool(_SECOND_60.search(text)) for text in texts])
    day_end = np.array(["24:00" in text and bool(_HOUR_24.search(text)) for text in texts])
    for row in np.flatnonzero(sixtieth | day_end):
        texts[row] = _HOUR_24.sub("23", _SECOND_60.sub("59", texts[row]))
    try:
        return with_leap_seconds(_dated(texts) + sixtieth + 3600 * day_end, sixtieth)
    except CellError as error:
        cell = cells[error.row].strip()
        raise CellError(error.row, f"{cell!r} is not a time such as 2014-09-08 00:30:00") from None


def with_leap_seconds(seconds: np.ndarray, sixtieth: np.ndarray) -> np.ndarray:
    """`sixtieth` marks the times in second 60 of a minute, which `seconds` has in the next one.

    Seconds since 1970 have no room for a leap second, so it shares the day's last second with
    23:59:59. The samples keep their order and their day, and no time repeats.
    """
    whole = np.floor(seconds)
    leaping = sixtieth & (whole % DAY == 0)  # elsewhere, 60 is 59.99 rounded up
    whole -= leaping
    return np.where(np.isin(whole, whole[leaping]), (whole + seconds) / 2, seconds)


def _dated(texts: Sequence[str]) -> np.ndarray:
    with suppress(ValueError):
        return np.array([_seconds(datetime.fromisoformat(t)) if t else np.nan for t in texts])
    readings = []
    for date in _DATES:
        with suppress(ValueError):
            readings.append(np.array(_written_as(texts, date)))
    if not readings:
        row = next(row for row, text in enumerate(texts) if text and not _is_iso(text))
        raise CellError(row, "is not a time")
    # Only intervals and the time of day are used, and with day and month swapped the days of a
    # series would lie months apart.
    return min(readings, key=lambda seconds: np.nanmax(seconds) - np.nanmin(seconds))


def _is_iso(text: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.fromisoformat(text))
    return False


def _written_as(texts: Sequence[str], date: str) -> list[float]:
    clocks = list(_CLOCKS)

    def parse(text: str) -> float:
        for index, clock in enumerate(clocks):
            with suppress(ValueError):
                moment = datetime.strptime(text, date + clock)
                clocks.insert(0, clocks.pop(index))  # the next row is likely written alike
                return _seconds(moment)
        raise ValueError(text)

    return [parse(text) if text else np.nan for text in texts]


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
