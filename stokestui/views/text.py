"""Plain text, numbers and tables. Nothing that a user wrote is ever read as markup."""

import locale
import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Self

from rich import box
from rich.table import Table
from rich.text import Text

_LOOKALIKES = {
    "×": "x",
    "±": "~",
    "°": " ",
    "…": "~",
    "−": "-",
    "–": "-",
    "·": "-",
    "•": "*",
    "σ": "s",
    "τ": "t",
    "″": '"',
    "μ": "u",
    "←": "<",
    "→": ">",
    "↑": "^",
    "↓": "v",
    "▲": "^",
    "▼": "v",
    "▶": ">",
    "⏎": "<",
    **dict.fromkeys("─━═╸╺╌▔▁", "-"),
    **dict.fromkeys("│┃║┊▏▎▊▕", "|"),
}


def plain(value: object, style: str = "") -> Text:
    """Text with its control characters spelt out, so that it cannot steer the terminal."""
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    return Text(text, style)


def locale_is_utf8() -> bool:
    return locale.getencoding().lower().replace("-", "") == "utf8"


def as_ascii(character: str) -> str:
    """The nearest single ASCII character, so that columns stay aligned."""
    if character in _LOOKALIKES:
        return _LOOKALIKES[character]
    if "─" <= character <= "▟":  # the corners of boxes, and then blocks
        return "+" if character < "▀" else "#"
    base = unicodedata.normalize("NFKD", character)[0]
    return base if base.isascii() else "?"


class Shown(str):
    """A number's text, which remembers the number for an export."""

    value: float | None

    def __new__(cls, value: float | None, text: str) -> Self:
        shown = super().__new__(cls, text)
        shown.value = value
        return shown


class Sheet(Table):
    """A table that keeps its headings and unrounded values."""

    values: list[list[object]]


def figure(value: float | None, digits: int = 3) -> Shown:
    """A number with about that many significant digits, and no exponent at everyday sizes."""
    if value is None or math.isnan(value):
        return Shown(None, "-")
    if value == 0 or not 1e-3 <= abs(value) < 1e7:
        return Shown(value, f"{value:.{digits}g}")
    return Shown(value, f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}")


def fixed(value: float | None, decimals: int) -> Shown:
    return Shown(value, "-" if value is None else f"{value:,.{decimals}f}")


def with_error(value: float, error: float | None) -> str:
    """Both to the error's first digit, or its second if that is a 1 or a 2."""
    if not error or not math.isfinite(value + error):
        return figure(value, 4)
    decimals = min(max(0, -math.floor(math.log10(error / 3))), 4)
    return f"{value:.{decimals}f}±{error:.{decimals}f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Sheet:
    """The first `left` columns are names, and the others numbers."""
    result = Sheet(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        result.add_column(
            plain(heading), justify="left" if index < left else "right", overflow="fold"
        )
    result.values = [list(headings)]
    for row in rows:
        result.values.append(
            [getattr(cell, "value", cell.plain if isinstance(cell, Text) else cell) for cell in row]
        )
        result.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return result


def facts(rows: Iterable[tuple[str, object]]) -> Table:
    """Labels, with their values beside them."""
    result = Table.grid(padding=(0, 2))
    result.add_column(style="bold", no_wrap=True)
    result.add_column(overflow="fold")
    for label, value in rows:
        result.add_row(plain(label), value if isinstance(value, Text) else plain(value))
    return result
