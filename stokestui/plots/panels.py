"""One map on a figure's axes, with its colour bar, arrows and contours."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from matplotlib.quiver import Quiver
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, ScalarFormatter
from matplotlib.transforms import Affine2D

from stokestui.base.errors import InputError, suggestion
from stokestui.data.maps import Maps
from stokestui.data.quantities import shown_unit, stem_of
from stokestui.plots.blocks import Blocks
from stokestui.plots.colours import COLORMAPS, NO_DATA_COLOUR
from stokestui.plots.image import map_image
from stokestui.plots.labels import label_of, number_text, symbol_of
from stokestui.plots.placement import Placement
from stokestui.plots.vectors import Vectors
from stokestui.settings.figures import FigureSettings

ARROW_SPACING = 0.115  # inches
LONGEST_ARROW = 1.7  # spacings, for all but the strongest fields
WEAKEST_ARROW = 0.1  # of that
CONTOUR_DPI = 60  # finer contours would trace the noise, and swell the file
SPOT_EDGES = 0.55, 0.88  # of the umbra and the penumbra, in the continuum of the quiet Sun
_CODES = "FLAGS", "BOUND", "UNCONSTRAINED", "TRAINED", "DROPPED"
_EXTENDS: tuple[Literal["neither", "min", "max", "both"], ...] = "neither", "min", "max", "both"


class Arrows(NamedTuple):
    places: np.ndarray  # (2, arrow)
    field: np.ndarray  # complex, in G
    key: float  # G
    scale: float  # G an inch
    spacing: float  # inches


class Panel:
    """`inches` is the width and the height of the axes, and `view` the ends of their x and y."""

    def __init__(
        self, maps: Maps, name: str, settings: FigureSettings, view: np.ndarray, inches: np.ndarray
    ) -> None:
        self.maps, self.name, self.settings, self.view = maps, name, settings, view
        self.placement, self._inches = Placement.of(maps.cards), inches
        self._box = self.placement.pixels_in(view, maps.shape)
        on_page = (inches / np.ptp(view, axis=1))[:, None] * self.placement.steps
        self._pixel = np.hypot(*on_page)[::-1]  # inches from row to row, and column to column
        self._is_magnetogram = name.removeprefix("FLUX_") in ("BZ", "BR")

    @cached_property
    def vectors(self) -> Vectors | None:
        chosen = self.settings.arrows
        is_implied = self._is_magnetogram or self.settings.key_gauss or self.settings.least_gauss
        if not (is_implied if chosen is None else chosen):
            return None
        vectors = Vectors.over(self.maps, self.name, self.placement)
        if chosen and not vectors:
            raise InputError("arrows: these maps have no field vector")
        return vectors

    @cached_property
    def arrows(self) -> Arrows | None:
        if not self.vectors:
            return None
        count = self.settings.arrows
        wanted = ARROW_SPACING if count in (None, True) else self._inches.max() / count
        blocks = self._blocks(wanted, round)
        field, places = self.vectors.means(blocks), self.placement.at(*blocks.centres())
        low, high = self.view.T[..., None, None]
        seen = np.all((low <= places) & (places <= high), axis=0) & (abs(field) > 0)
        if not seen.any():
            return None
        field, places = field[seen], places[:, seen]
        # Most of a frame is quiet, so the scale is that of the strongest arrows but for outliers.
        strong = self.settings.key_gauss or float(np.percentile(abs(field), 99.7, method="lower"))
        least = self.settings.least_gauss
        kept = abs(field) >= (WEAKEST_ARROW * strong if least is None else least)
        spacing = min(float(np.max(blocks.size * self._pixel)), 2 * wanted)
        key, scale = self.settings.key_gauss or _rounded(strong), strong / LONGEST_ARROW / spacing
        return Arrows(places[:, kept], field[kept], key, scale, spacing) if kept.any() else None

    @cached_property
    def contours(self) -> tuple[str, np.ndarray, np.ndarray, list[float]] | None:
        """The map that has them, its places and values, and the levels that it crosses."""
        chosen, levels = self.settings.contours, self.settings.levels
        if not ((self._is_magnetogram or levels) if chosen is None else chosen):
            return None
        name = chosen if isinstance(chosen, str) else self.name
        blocks = self._blocks(1 / CONTOUR_DPI, math.ceil)
        values = self._reduced(name, blocks)
        known = values[np.isfinite(values)]
        if min(values.shape) < 2 or not known.size:
            return None
        wanted = sorted(set(levels or _usual_levels(name, known)))
        crossed = [level for level in wanted if known.min() < level < known.max()]
        return (name, self.placement.at(*blocks.centres()), values, crossed) if crossed else None

    def key_label(self) -> str:
        """Of the arrow in the key. Empty if there is none."""
        if not (self.vectors and self.arrows):
            return ""
        return f"{number_text(self.arrows.key)} G {self.vectors.label}"

    def contour_label(self) -> str:
        if not self.contours:
            return ""
        name, *_, levels = self.contours
        listed = ", ".join(_level_texts(levels))
        symbol = symbol_of(name)
        return f"Contours: {symbol[0].lower()}{symbol[1:]} = {listed} {shown_unit(name)}".strip()

    def draw(self, axes: Axes, bar: Axes) -> Quiver | None:
        self._draw_bar(bar, self._draw_image(axes))
        if self.contours:
            _, places, values, levels = self.contours
            styles = ["dashed" if level < 0 else "solid" for level in levels]
            axes.contour(*places, values, levels, colors="0.15", linewidths=0.4, linestyles=styles)
        if limb := self.placement.limb:
            axes.add_artist(Circle((0, 0), limb, fill=False, linewidth=0.6, color="0.15"))
        quiver = self._draw_arrows(axes)
        axes.set(xlim=self.view[0], ylim=self.view[1], facecolor=NO_DATA_COLOUR)
        return quiver

    def _blocks(self, inches: float, whole: Callable[[float], int]) -> Blocks:
        rows, columns = (max(whole(inches / pixel), 1) for pixel in self._pixel)
        return Blocks(self._box, (rows, columns))

    def _reduced(self, name: str, blocks: Blocks) -> np.ndarray:
        if stem_of(name) in ("AZIMUTH", *_CODES):
            return blocks.samples(self.maps, name)
        return blocks.means(self.maps, lambda strip: strip[name])

    def _draw_image(self, axes: Axes) -> AxesImage:
        blocks = self._blocks(1 / self.settings.dpi, math.ceil)
        values = self._reduced(self.name, blocks)
        colours, norm = self._scale(values)
        bottom, left = (span.start - 0.5 for span in self._box)
        top, right = np.multiply(values.shape, blocks.size) + (bottom, left)  # noqa: RUF005
        (a, c), (b, d) = self.placement.steps
        if not np.isfinite(values).any():
            axes.text(0.5, 0.5, "No data", transform=axes.transAxes, ha="center", va="center")
        return axes.imshow(
            values,
            colours,
            norm,
            aspect="auto",
            interpolation="none",  # a PDF or an SVG then holds each value once
            origin="lower",
            extent=(left, right, bottom, top),
            transform=Affine2D.from_values(a, b, c, d, *self.placement.origin) + axes.transData,
        )

    def _scale(self, values: np.ndarray) -> tuple[Colormap, Normalize]:
        usual = map_image(self.name, values, "", "")
        colours = self.settings.colours or COLORMAPS[usual.palette]
        if self.name == "INCLINATION" and not self.settings.colours:
            colours = colours.removesuffix("_r")  # red toward the observer, as in Bz
        if colours not in colormaps:
            raise InputError(f"colours: there is no {colours!r}; {suggestion(colours, colormaps)}")
        low, high = self.settings.limits or usual.limits
        is_wide = self.name == "CHI2" and 0 < 30 * low < high
        return colormaps[colours], (LogNorm if is_wide else Normalize)(low, high)

    def _draw_bar(self, axes: Axes, image: AxesImage) -> None:
        values, (low, high) = np.ma.filled(image.get_array(), np.nan), image.get_clim()
        extend = _EXTENDS[np.any(values < low) + 2 * np.any(values > high)]
        bar = axes.figure.colorbar(image, axes, extend=extend, extendfrac=0.03)
        bar.set_label(label_of(self.name, self.maps.cards))
        count = max(int(2.2 * self._inches[1]), 3)
        if isinstance(image.norm, LogNorm):
            bar.locator, bar.formatter = LogLocator(), ScalarFormatter()
            bar.minorlocator = NullLocator()
        elif shown_unit(self.name) == "deg" and high - low >= 180:
            bar.locator = MaxNLocator(4, steps=[4.5, 9])
        else:
            bar.locator = MaxNLocator(min(count, 9), steps=[1, 2, 5], integer=self.name in _CODES)

    def _draw_arrows(self, axes: Axes) -> Quiver | None:
        if not (self.vectors and self.arrows):
            return None
        places, field, _, scale, spacing = self.arrows
        head = 3.6 if self.vectors.resolved else 0
        return axes.quiver(
            *places,
            field.real,
            field.imag,
            units="inches",
            scale_units="inches",
            scale=scale,
            width=min(0.105 * spacing, 0.018),
            headwidth=max(head, 1),
            headlength=1.1 * head,
            headaxislength=head,
            minlength=0,
            pivot="middle",
            color="black",
            edgecolor="white",  # so that they show on any colour
            linewidth=0.2,
            zorder=3,
        )


def _rounded(value: float) -> float:
    """Down to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(factor for factor in (1, 2, 5) if factor * power <= 1.001 * value)


def _usual_levels(name: str, values: np.ndarray) -> list[float]:
    if name == "CONTINUUM":
        return [float(f"{edge * np.percentile(values, 70):.2g}") for edge in SPOT_EDGES]
    usual = map_image(name, values, "", "")
    low, high = usual.limits
    if low == -high:
        level = _rounded(high / 2)
        return [-level, level]
    return list(MaxNLocator(4).tick_values(low, high))


def _level_texts(levels: list[float]) -> Iterator[str]:
    for level in levels:
        if level == 0 or -level not in levels:
            yield number_text(level)
        elif level > 0:
            yield f"±{number_text(level)}"
