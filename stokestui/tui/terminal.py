"""Allowances for the terminal at the other end."""

import os
import sys

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from stokestui.views.text import as_ascii


class AsciiFilter(LineFilter):
    """Textual draws its borders and scroll bars in Unicode whatever the locale."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [s if s.text.isascii() else Segment(_in_ascii(s.text), s.style) for s in segments]


def _in_ascii(text: str) -> str:
    return "".join(c if c.isascii() else as_ascii(c) * cell_len(c) for c in text)


def has_few_colours() -> bool:
    """Whether the terminal has under 256 colours. Its own then serve better than a theme."""
    return "NO_COLOR" in os.environ or Console(force_terminal=True).color_system not in (
        "256",
        "truecolor",
    )


def exit_if_hung_up() -> None:
    """Not every shell passes SIGHUP on. Nothing is lost: jobs are processes of their own."""
    if sys.__stdin__ is not None and not sys.__stdin__.isatty():
        os._exit(129)
