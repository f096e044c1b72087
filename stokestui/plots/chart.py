"""Curves and histograms in text, with labelled axes. They fit whatever width they are given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

_EIGHTHS, _ASCII_EIGHTHS = " ▁▂▃▄▅▆▇█", " ....::::"
_SHADE, _ASCII_SHADE = "░", "."
_BRAILLE_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]])  # bottom up
_MARGIN = 8  # columns for the y labels and the axis


class Series(NamedTuple):
    """One set of values in a chart. A `line` is drawn in braille dots, or with its `mark`.

    The `y` of a `band` is its lower and its upper edge.
    """

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    kind: Literal["line", "points", "bars", "band"] = "line"
    mark: str = ""
    colour: str = ""


class AxisScale(NamedTuple):
    low: float
    high: float
    log: bool

    @classmethod
    def covering(cls, values: np.ndarray, log: bool) -> "AxisScale":
        values = np.log10(values[values > 0]) if log else values
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0, 1)
        margin = (abs(low) / 10 or 1) if high - low <= 1e-12 * abs(low) else 0
        return cls(low - margin, high + margin, log)

    def position(self, values: ArrayLike) -> np.ndarray:
        """Where the values lie along the axis, from 0 to 1."""
        with np.errstate(all="ignore"):
            linear = np.log10(np.maximum(values, 1e-300)) if self.log else np.asarray(values, float)
        return (linear - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """At least two round values, as their positions and labels."""
        while len(values := self._round_values(most)) < 2:
            most += 1
        labels = (f"{value:.7g}".replace("e-0", "e-").replace("e+0", "e") for value in values)
        return list(zip(self.position(values).tolist(), labels, strict=True))

    def _round_values(self, most: int) -> list[float]:
        rough = (self.high - self.low) / max(most, 1)
        if self.log and self.high - self.low < 0.8:
            return AxisScale(10**self.low, 10**self.high, False)._round_values(most)
        if self.log and rough < 0.5:
            decades = range(math.floor(self.low), math.ceil(self.high))
            values = [m * 10.0**decade for decade in decades for m in (1, 2, 5)]
            return [value for value in values if self.low <= math.log10(value) <= self.high]
        power = 10.0 ** math.floor(math.log10(rough))
        step = (
            math.ceil(rough)
            if self.log
            else next(m * power for m in (1, 2, 5, 10) if m * power >= rough)
        )
        counts = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [10.0 ** (n * step) if self.log else n * step for n in counts]


@dataclass
class Chart:
    series: Sequence[Series]
    x_label: str
    y_label: str
    height: int = 12  # in all
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None
    markers: Sequence[tuple[float, str]] = ()  # named places along x
    # Charts that are stacked can share these.
    legend: bool = True
    x_axis: bool = True
    least_size: tuple[int, int] = (50, 9)  # columns, rows
    whole_lines: bool = False  # a point that falls on a line only colours it

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        legend: Sequence[Text] = (
            list(self._legend(options.ascii_only).wrap(console, options.max_width))
            if self.legend
            else []
        )
        if not legend and (options.height or 0) > 7:
            legend = [Text()]  # parts it from the chart above
        rows = max((options.height or self.height) - len(legend) - (2 if self.x_axis else 0), 2)
        columns = max(options.max_width - _MARGIN, 4)
        xs, ys = (
            np.concatenate([np.ravel(s[i]) for s in self.series]).astype(float) for i in (0, 1)
        )
        x = AxisScale.covering(xs, self.log_x)
        y = AxisScale.covering(np.array(self.y_range, float) if self.y_range else ys, self.log_y)
        coloured = console.color_system is not None and not console.no_color
        canvas = _Canvas(rows, columns, options.ascii_only, coloured, self.whole_lines)
        for place, name in self.markers:
            canvas.marker(float(x.position(place)), name)
        for series in self.series:
            canvas.draw(series, x.position(series.x), y.position(series.y))

        side, tick, corner, base, notch = "|++-+" if options.ascii_only else "│┤└─┬"
        labels = {int(_cell(place, rows)): text for place, text in y.ticks(max(rows // 2, 3))}
        yield from legend
        for row in reversed(range(rows)):
            label = labels.get(row, "")[: _MARGIN - 1]
            axis = (label + (tick if label else side)).rjust(_MARGIN)
            name = self.y_label[:1] if not self.legend and row == rows - 1 else ""
            yield Text.assemble(
                (name, "bold"), (axis[len(name) :], "dim"), canvas.line(row), no_wrap=True
            )
        if not self.x_axis:
            return
        room = columns - len(self.x_label) - 1
        line, numbers = [base] * columns, ""
        for place, text in x.ticks(columns // 10):
            column = int(_cell(place, columns))
            line[column], start = notch, _MARGIN + column - len(text) // 2
            if len(numbers) < start and start + len(text) <= _MARGIN + room:
                numbers = numbers.ljust(start) + text
        yield Text(corner.rjust(_MARGIN) + "".join(line), "dim", no_wrap=True)
        yield Text.assemble((numbers.ljust(_MARGIN + room + 1), "dim"), self.x_label, no_wrap=True)

    def _legend(self, ascii_only: bool) -> Text:
        legend = Text(self.y_label)
        bars, dots = (":", "*") if ascii_only else ("█", "⠤")
        kinds = {"bars": bars, "band": _ASCII_SHADE if ascii_only else _SHADE}
        for series in self.series:
            if series.label:
                usual = kinds.get(series.kind, dots)
                legend.append(f"  {series.mark or usual}", series.colour).append(f" {series.label}")
        return legend


class _Canvas:
    """Cells of text, with row 0 at the bottom."""

    def __init__(
        self, rows: int, columns: int, ascii_only: bool, coloured: bool, whole_lines: bool
    ) -> None:
        self._ascii, self._coloured, self._whole_lines = ascii_only, coloured, whole_lines
        self._ground = np.full((rows, columns), "", object)  # the colour of a bar that fills a cell
        self._solid = np.zeros((rows, columns), bool)
        self._characters = np.full((rows, columns), " ")
        self._lined = np.zeros((rows, columns), bool)
        self._styles = np.full((rows, columns), "", object)

    def marker(self, x: float, name: str) -> None:
        columns = self._characters.shape[1]
        column = int(_cell(x, columns))
        self._characters[:, column], self._styles[:, column] = ":" if self._ascii else "┊", "dim"
        start = column + 1 if column + len(name) < columns else max(column - len(name), 0)
        self._characters[-1, start : start + len(name)] = list(name[: columns - start])

    def draw(self, series: Series, x: np.ndarray, y: np.ndarray) -> None:
        rows, columns = self._characters.shape
        if not x.size:
            return
        if series.kind == "bars":
            nearest = abs((np.arange(columns)[:, None] + 0.5) / columns - x).argmin(axis=1)
            eighths = np.ceil(np.nan_to_num(y[nearest]).clip(0, 1) * rows * 8).astype(int)
            filled = (eighths - 8 * np.arange(rows)[:, None]).clip(0, 8)
            shapes = np.array(list(_ASCII_EIGHTHS if self._ascii else _EIGHTHS))
            self._put(filled > 0, shapes[filled], series.colour)
            self._solid = (filled >= 4) & (not self._ascii)
            self._ground[self._solid] = f" on {series.colour or 'white'}"
            return
        if series.kind == "band":
            low, high = (np.interp((np.arange(columns) + 0.5) / columns, x, edge) for edge in y)
            middle = (np.arange(rows)[:, None] + 0.5) / rows
            shade = _ASCII_SHADE if self._ascii else _SHADE
            self._put((low <= middle) & (middle <= high), shade, series.colour)
            return
        mark = series.mark or ("*" if self._ascii else "")
        if series.kind == "line":
            fine = (
                (np.arange(columns) + 0.5) / columns
                if series.mark
                else np.linspace(0, 1, 16 * columns)
            )
            x, y = fine, np.interp(fine, x, y, left=np.nan, right=np.nan)
        seen = (y >= -1e-9) & (y <= 1 + 1e-9)
        row, column = _cell(y[seen], 4 * rows), _cell(x[seen], 2 * columns)
        dots = np.zeros((rows, columns), int)
        np.bitwise_or.at(dots, (row // 4, column // 2), _BRAILLE_BITS[row % 4, column % 2])
        if series.kind == "points" and self._whole_lines:
            # Where points are few, each must stand out, with or without colours.
            emphasis = "reverse" if len(x) < columns / 3 else "bold"
            self._styles[(dots > 0) & self._lined] = f"{emphasis} {series.colour}"
            dots *= ~self._lined
        elif series.kind == "points" and len(x) > columns / 1.5:  # they would hide a line beneath
            dots[:, 1::2] *= ~self._lined[:, 1::2]
        self._lined |= (dots > 0) & (series.kind == "line")
        self._put(dots > 0, mark or (0x2800 + dots).astype(np.uint32).view("U1"), series.colour)

    def line(self, row: int) -> Text:
        runs = groupby(zip(self._characters[row], self._styles[row], strict=True), lambda c: c[1])
        return Text.assemble(*(("".join(mark for mark, _ in run), style) for style, run in runs))

    def _put(self, cells: np.ndarray, characters: np.ndarray | str, style: str) -> None:
        """A mark on a bar is drawn on the bar's colour. Without colours, the bar hides it."""
        cells = cells if self._coloured else cells & ~self._solid
        self._characters = np.where(cells, characters, self._characters)
        self._styles[cells] = style + self._ground[cells]


def _cell(position: ArrayLike, cells: int) -> np.ndarray:
    return np.clip(np.multiply(position, cells), 0, cells - 1).astype(int)
