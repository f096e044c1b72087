"""A page, and how it is fitted to the room that there is."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Sequence[RenderableType]  # side by side, if they fit
Page = Sequence[Row]
Lines = list[list[Segment]]
GAP = 2


@dataclass(frozen=True)
class Drawing:
    """A whole figure, on a page that is saved. A terminal shows only what it is of."""

    subject: str
    figure: Callable[[str], "Figure"]  # given what its reader must know, such as that it is stale
    version: str = ""  # if it is known, it changes with all that the figure depends on

    def __rich__(self) -> Text:
        return Text(self.subject)


def is_plot(part: RenderableType) -> bool:
    """Whether it is a plot, which takes the height that is left and says how little will do."""
    return hasattr(part, "least_size")


def stacked(page: Page) -> Group:
    """A page's parts below each other, with a blank line between them."""
    return Group(*[line for row in page for part in row for line in ("", part)][1:])


def laid_out(page: Page, console: Console, options: ConsoleOptions, height: int) -> Lines:
    rows = [part for row in page for part in _wrapped(row, options.max_width)]
    plots = [row for row in rows if any(map(is_plot, row))]
    fixed = {
        id(row): _beside(row, console, options, None) for row in rows if not any(map(is_plot, row))
    }
    # A blank line follows each table, unless the page would fit only without them.
    least = sum(map(len, fixed.values())) + sum(map(_least_height, plots))
    spaced = least + (len(fixed) if plots else len(fixed) - 1)
    gap = 1 if spaced <= height or least > height else 0
    room, sharing = height - sum(len(lines) + gap for lines in fixed.values()), len(plots)
    lines: Lines = []
    for row in rows:
        if id(row) in fixed:
            lines += fixed[id(row)] + [[]] * gap
        else:
            own = max(room // sharing, _least_height(row))
            lines += _beside(row, console, options, own)
            room, sharing = room - own, sharing - 1
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _least_height(row: Row) -> int:
    return max(getattr(part, "least_size", (0, 0))[1] for part in row)


def _wrapped(row: Row, width: int) -> Iterator[Row]:
    widest = max((getattr(part, "least_size", (60, 0))[0] for part in row), default=1)
    count = max((width + GAP) // (widest + GAP), 1)
    for start in range(0, len(row), count):
        yield list(row[start : start + count])


def _narrowed(part: RenderableType, console: Console, options: ConsoleOptions) -> RenderableType:
    """A table of numbers that is too wide loses its last columns, since numbers cannot wrap."""
    if not isinstance(part, Table) or not part.columns or part.columns[-1].justify != "right":
        return part
    fitted, unbounded = copy.copy(part), options.update(width=10_000)
    while (
        len(fitted.columns) > 2
        and console.measure(fitted, options=unbounded).maximum > options.max_width
    ):
        fitted.columns = fitted.columns[:-1]
        fitted.caption = f"A wider view has all {len(part.columns)} columns."
    return fitted


def _beside(row: Row, console: Console, options: ConsoleOptions, height: int | None) -> Lines:
    width = (options.max_width + GAP) // len(row) - GAP
    own = options.update(width=width, height=height)
    columns = [console.render_lines(_narrowed(part, console, own), own) for part in row]
    blank, gap = [Segment(" " * width)], Segment(" " * GAP)
    return [
        [segment for line in lines for segment in (*(line or blank), gap)][:-1]
        for lines in zip_longest(*columns)
    ]
