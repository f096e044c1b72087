"""A table of numbers whose cells are shaded by their size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from stokestui.plots.colours import LEVELS, colours, has_few_colours

PALETTE = "sequential"
_RAMP = "_:+*#"  # no minus or point, which would read as part of a number
_LEAST_CELL = 7  # columns


@dataclass
class Matrix:
    values: np.ndarray  # (row, column), positive, with NaN for an empty cell
    rows: Sequence[str]
    columns: Sequence[str]
    title: str
    unit: str
    axes: tuple[str, str]  # what the columns are, and what the rows
    limits: tuple[float, float]  # of the shades, which are logarithmic

    @property
    def least_size(self) -> tuple[int, int]:
        return max(self._margin + sum(self._widths), len(self.title)), len(self.rows) + 4

    @property
    def _margin(self) -> int:
        return max(map(len, [*self.rows, self.axes[1]]))

    @property
    def _widths(self) -> list[int]:
        return [max(len(name) + 1, _LEAST_CELL) for name in self.columns]

    def level(self, value: float) -> int:
        low, high = np.log(self.limits)
        share = (np.log(max(value, self.limits[0])) - low) / max(high - low, 1e-9)
        return min(int(share * LEVELS), LEVELS - 1)

    def ink(self, value: float) -> str:
        """The colour of a number that can be read on its cell."""
        return "#ffffff" if self.level(value) < 0.55 * LEVELS else "#000000"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shaded, margin, widths = has_few_colours(console), self._margin, self._widths
        names = (f"{name} ".rjust(w) for name, w in zip(self.columns, widths, strict=True))
        lines = [
            Text(self.title, "bold"),
            Text(" " * margin + self.axes[0].center(sum(widths)), "dim"),
            Text.assemble((self.axes[1].ljust(margin), "dim"), ("".join(names), "bold")),
        ]
        for name, row in zip(self.rows, self.values.tolist(), strict=True):
            cells = (self._cell(*pair, shaded) for pair in zip(row, widths, strict=True))
            lines.append(Text.assemble((name.ljust(margin), "bold"), *cells))
        bar = [_RAMP] if shaded else [(" ", f"on {colour}") for colour in colours(PALETTE)[::4]]
        low, high = map(number, self.limits)
        lines.append(Text.assemble(f"{low} ", *bar, f" {high} {self.unit}"))
        for line in lines:
            line.truncate(options.max_width)
            yield line

    def _cell(self, value: float, width: int, shaded: bool) -> Text:
        if np.isnan(value):
            return Text("- ".rjust(width), "dim")
        level = self.level(value)
        if shaded:
            return Text((number(value) + _RAMP[level * len(_RAMP) // LEVELS]).rjust(width))
        style = f"{self.ink(value)} on {colours(PALETTE)[level]}"
        return Text(f"{number(value)} ".rjust(width), style)


def number(value: float) -> str:
    """In four characters, at everyday sizes."""
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"
