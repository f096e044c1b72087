"""Maps in text, with axes and a colour bar. Row 0 is at the bottom."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from stokestui.data.quantities import HELIOGRAPHIC
from stokestui.plots.colours import LEVELS, PALETTES, colours, has_few_colours

NO_DATA = -1
_CURSOR = Segment("X", Style(bold=True, reverse=True))
# Counter-clockwise from +x, in Unicode and in ASCII, where a letter's corner is the arrow's head.
_HEADS, _BARS = ("→↗↑↖←↙↓↘", ">7^F<LvJ"), ("─╱│╲" * 2, "-/|\\" * 2)


class Directions(NamedTuple):
    """The transverse field's azimuth (y, x) in degrees, which is NaN where it is under `least`."""

    azimuth: np.ndarray
    resolved: bool  # or else it is known only to 180°, and has no head
    least: float  # G


class Viewport:
    """The part of a map that is shown, and a cursor in it. Pairs are (y, x)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.zoom = np.array(shape), 1.0
        self.centre, self.cursor = self.shape / 2, self.shape // 2
        self._span, self._cell = self.shape.astype(float), np.ones(2)

    def sample(self, rows: int, columns: int) -> list[np.ndarray]:
        """The pixels to show along y and x, on a grid of square dots no larger than this."""
        room = np.array([rows, columns])
        # A narrow map, such as a few slits, is stretched until it can be seen.
        scale = np.minimum((self.shape / room).max(), 3 * self.shape / room) / self.zoom
        self._span, self._cell = np.minimum(self.shape, scale * room), scale * (2, 1)
        self._keep_inside()
        dots = np.maximum(np.round(self._span / scale), 1).astype(int)
        first = self.centre - self._span / 2
        return [
            (start + (np.arange(count) + 0.5) * span / count).astype(int)
            for start, span, count in zip(first, self._span, dots, strict=True)
        ]

    def corners(self) -> list[list[int]]:
        """The first and last pixel in view."""
        low, high = self.centre - self._span / 2 + 1e-6, self.centre + self._span / 2 - 1e-6
        return [corner.astype(int).tolist() for corner in (low, high)]

    def move(self, down_up: int, left_right: int) -> None:
        """Move the cursor by that many cells of the terminal. The view follows it."""
        step = np.maximum(np.round(self._cell), 1).astype(int) * (down_up, left_right)
        self.go_to(*(self.cursor + step))

    def go_to(self, y: int, x: int) -> None:
        """Put the cursor on the nearest pixel of the map. The view follows it."""
        self.cursor = np.clip((y, x), 0, self.shape - 1)
        reach = np.maximum(self._span / 2 - 0.5, 0)
        self.centre = np.clip(self.centre, self.cursor + 0.5 - reach, self.cursor + 0.5 + reach)

    def pan(self, down_up: int, left_right: int) -> None:
        """Shift the view and the cursor by that many quarters of the view."""
        shift = np.ceil(self._span / 4).astype(int) * (down_up, left_right)
        self.centre, self.cursor = (
            self.centre + shift,
            np.clip(self.cursor + shift, 0, self.shape - 1),
        )
        self._keep_inside()

    def magnify(self, factor: float) -> None:
        self.zoom = float(np.clip(self.zoom * factor, 1, max(self.shape.max() / 4, 1)))
        self.centre = self.cursor + 0.5

    def _keep_inside(self) -> None:
        self.centre = np.clip(self.centre, self._span / 2, self.shape - self._span / 2)


@dataclass
class MapImage:
    values: np.ndarray
    title: str
    unit: str
    palette: str
    limits: tuple[float, float]
    viewport: Viewport | None = None  # with one, the cursor is shown
    extent: tuple[float, float] | None = None  # of both axes, if they are not pixels
    axes: tuple[str, str] = ("x", "y")
    cards: Mapping[str, object] | None = None  # of a frame, whose pointing a figure then follows
    least_size: tuple[int, int] = (24, 8)  # columns, rows
    directions: Directions | None = None  # drawn over it as arrows
    step: int = 1  # pixels of the frame from one of the values to the next

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        view, rows = (
            self.viewport or Viewport(self.values.shape),
            max((options.height or 20) - 3, 1),
        )
        ends = [self._label(index, 0) for index in (0, len(self.values) - 1)]
        margin = 1 + max(map(len, [*ends, self.axes[1]]))
        ys, xs = view.sample(2 * rows, max(options.max_width - margin, 1))
        lower, upper = ys[::2], np.r_[ys[1::2], ys[-1:]][: len(ys[::2])]
        levels = self._levels(upper, xs), self._levels(lower, xs)
        look = self.palette, has_few_colours(console), options.ascii_only
        at_y, at_x = (_nearest(line, at) for line, at in zip((ys, xs), view.cursor, strict=True))

        yield Text(self.title, "bold", no_wrap=True, overflow="ellipsis")
        labels = {len(lower) // 2: self.axes[1]}
        (bottom, first_x), (top, last_x) = view.corners()
        labels |= {len(lower) - 1: self._label(top, 0), 0: self._label(bottom, 0)}
        spacing = 2 if len(lower) > 16 else 1  # rows from one arrow to the next
        for row in reversed(range(len(lower))):
            pairs = zip(levels[0][row].tolist(), levels[1][row].tolist(), strict=True)
            cells = [_cell(*pair, *look) for pair in pairs]
            if self.directions and row % spacing == 0:
                azimuths = self.directions.azimuth[lower[row], xs]
                for column in range(0, len(xs), 2 * spacing):
                    if np.isfinite(azimuth := azimuths[column]):
                        marks = (_HEADS if self.directions.resolved else _BARS)[options.ascii_only]
                        mark = marks[round(azimuth / 45) % 8]
                        cells[column] = _arrow(mark, int(levels[1][row, column]), *look[:2])
            if self.viewport and row == at_y // 2:
                cells[at_x] = _CURSOR
            yield Segment(labels.get(row, "").rjust(margin - 1) + " ", Style(dim=True))
            for _, run in groupby(cells, id):
                first, *rest = run
                yield Segment(first.text * (1 + len(rest)), first.style) if rest else first
            yield Segment.line()
        left, right = self._label(first_x, 1), self._label(last_x, 1)
        middle = f" {self.axes[0]} ".center(len(xs) - len(left) - len(right))
        yield Text(" " * margin + left + middle + right, "dim", no_wrap=True)
        yield from self._colour_bar(min(options.max_width, max(margin + len(xs), 30)), look)

    def nearest_data(self, y: int, x: int) -> tuple[int, int]:
        """This pixel, or if it is empty the nearest one in its row that is not."""
        known = np.flatnonzero(np.isfinite(self.values[y]))
        return y, int(known[abs(known - x).argmin()]) if known.size else x

    def _levels(self, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        low, high = self.limits
        share = (self.values[np.ix_(ys, xs)] - low) / (high - low)
        return np.where(np.isnan(share), NO_DATA, np.clip(share * LEVELS, 0, LEVELS - 1)).astype(
            int
        )

    def _label(self, index: int, axis: int) -> str:
        if self.extent is None:
            return str(index * self.step)
        return _short(np.interp(index, (0, self.values.shape[axis] - 1), self.extent))

    def _colour_bar(self, width: int, look: tuple[str, bool, bool]) -> RenderResult:
        low, high = f"{_short(self.limits[0])} ", f" {_short(self.limits[1])} {self.unit}".rstrip()
        yield Segment(low)
        for level in np.linspace(0, LEVELS - 1, max(width - len(low) - len(high), 2)).round():
            yield _cell(int(level), int(level), *look)
        yield Segment(high + "\n")


@cache
def _cell(upper: int, lower: int, palette: str, shaded: bool, ascii_only: bool) -> Segment:
    if upper == lower == NO_DATA:
        return Segment(" ")
    level = upper if lower == NO_DATA else lower
    if shaded:
        _, ramp, inks = PALETTES[palette]
        ink = inks[level * len(inks) // LEVELS]
        return Segment(ramp[level * len(ramp) // LEVELS], Style(color=ink or None))
    scale = colours(palette)
    if ascii_only or upper == lower:
        return Segment(" ", Style(bgcolor=scale[level]))
    if NO_DATA in (upper, lower):
        return Segment("▀" if lower == NO_DATA else "▄", Style(color=scale[level]))
    return Segment("▀", Style(color=scale[upper], bgcolor=scale[lower]))


@cache
def _arrow(mark: str, level: int, palette: str, shaded: bool) -> Segment:
    if shaded or level == NO_DATA:  # reversed, since a ramp has such characters too
        return Segment(mark, Style(reverse=shaded))
    ground = colours(palette)[level]
    is_light = np.dot(list(bytes.fromhex(ground[1:])), (0.3, 0.59, 0.11)) > 128
    return Segment(mark, Style(color="#000000" if is_light else "#ffffff", bgcolor=ground))


def _nearest(pixels: np.ndarray, pixel: int) -> int:
    """The middle one of the dots that are closest to it."""
    distance = abs(pixels - pixel)
    return int(np.median(np.flatnonzero(distance == distance.min())))


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


_SIGNED = (
    "BX", "BZ", "BX_RESOLVED", "BY_RESOLVED", *HELIOGRAPHIC, "VLOS", "CIRCULAR", "BLOS", "JZ",
    "ALPHA", "BTHETA_POTENTIAL", "BPHI_POTENTIAL",
)  # fmt: skip


def map_image(
    name: str, values: np.ndarray, title: str, unit: str, signed: bool = False
) -> MapImage:
    """A map on the scale that suits its quantity. `signed` centres any of them on zero."""
    sample = values.ravel()[:: 1 + values.size // 50_000]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [0.2, 99.8]).tolist() if sample.size else (0, 1)
    if signed or name.removeprefix("FLUX_") in _SIGNED:
        reach = max(-low, high) or 1
        return MapImage(values, title, unit, "diverging", (-reach, reach))
    if name == "AZIMUTH_RESOLVED":
        return MapImage(values, title, unit, "cyclic", (0, 360))
    if name in ("AZIMUTH", "INCLINATION"):
        return MapImage(
            values, title, unit, "cyclic" if name == "AZIMUTH" else "diverging", (0, 180)
        )
    if name in ("FLAGS", "UNCONSTRAINED"):
        low, high = 0, int(sample.max(initial=1))
    palette = "grey" if name == "CONTINUUM" else "sequential"
    return MapImage(values, title, unit, palette, (low, high if high > low else low + 1))


class Density:
    """A scatter plot of many points, with the same range on both axes."""

    BINS = 480
    least_size = (24, 8)

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        title: str,
        extent: tuple[float, float] | None = None,
        axes: tuple[str, str] = ("reference", "result"),
    ) -> None:
        x, y = x[np.isfinite(x)], y[np.isfinite(x)]
        low, high = extent or (float(min(x.min(), y.min())), float(max(x.max(), y.max())))
        self.title, self._axes, self._extent = title, axes, (low, high if high > low else low + 1)
        self._counts = np.zeros((self.BINS, self.BINS), int)
        self.add(x, y)

    def add(self, x: np.ndarray, y: np.ndarray) -> None:
        """More points, which are all finite."""
        low, per_unit = self._extent[0], self.BINS / np.ptp(self._extent)
        row, column = (((v - low) * per_unit).astype(int).clip(0, self.BINS - 1) for v in (y, x))
        np.add.at(self._counts.reshape(-1), row * self.BINS + column, 1)

    def image(self, side: int) -> MapImage:
        """The counts, summed into so many bins a side, so that no outlier falls between dots."""
        starts = np.arange(side) * self.BINS // side
        counts = np.add.reduceat(np.add.reduceat(self._counts, starts, 0), starts, 1)
        density, top = (
            np.log10(np.where(counts > 0, counts, np.nan)),
            np.log10(max(counts.max(), 10)),
        )
        return MapImage(
            density,
            self.title,
            "log10 pixels",
            "density",
            (0, top),
            None,
            self._extent,
            self._axes,
        )

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        side = min(2 * ((options.height or 20) - 3), options.max_width - 9, self.BINS)
        yield from self.image(max(side, 2)).__rich_console__(console, options)
