"""One map on a figure's axes, with its colour bar, arrows and contours."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from matplotlib.quiver import Quiver
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Affine2D

from stokestui.base.errors import InputError, suggestion
from stokestui.data.maps import Maps
from stokestui.data.quantities import shown_unit, stem_of
from stokestui.plots.blocks import Blocks
from stokestui.plots.colours import COLORMAPS
from stokestui.plots.image import map_image
from stokestui.plots.labels import label_of, number_text, symbol_of, uncapitalised
from stokestui.plots.placement import Placement
from stokestui.plots.vectors import Vectors
from stokestui.settings.figures import FigureSettings

ARROW_SPACING = 0.095  # inches, at least
# In spacings, for all but the strongest fields. Bars that met would read as one line.
LONGEST_ARROW, LONGEST_BAR = 1.8, 1.15
WEAKEST_ARROW = 0.12  # of the longest
CONTOUR_DPI = 60  # finer contours would trace the noise, and swell the file
SPOT_EDGES = 0.55, 0.88  # of the umbra and the penumbra, in the continuum of the quiet Sun
LUMA, DARK = (0.3, 0.59, 0.11), 0.3  # on a darker colour than that, an arrow is white
NO_DATA, NO_DATA_ON_GREY = "0.74", "#a9c3dc"
_CODES = "FLAGS", "BOUND", "UNCONSTRAINED", "TRAINED", "DROPPED", "MASK", "BITMAP", "CONF_DISAMBIG"
_EXTENDS: tuple[Literal["neither", "min", "max", "both"], ...] = "neither", "min", "max", "both"


class Arrows(NamedTuple):
    pixels: np.ndarray  # (2, arrow): the column and the row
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
        self._image_blocks = self._blocks(1 / settings.dpi)
        # The usual scale of a magnetogram loses its darkest ends, so that black arrows show on it.
        self._is_lightened = self._is_magnetogram and not settings.colours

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
        blocks = self._blocks(wanted)
        field, pixels = self.vectors.means(blocks), np.array(blocks.centres())
        places, (low, high) = self.placement.at(*pixels), self.view.T[..., None, None]
        seen = np.all((low <= places) & (places <= high), axis=0) & (abs(field) > 0)
        if not seen.any():
            return None
        field, pixels = field[seen], pixels[:, seen]
        strong = self.settings.key_gauss or _strong(abs(field))
        least = self.settings.least_gauss
        kept = abs(field) >= (WEAKEST_ARROW * strong if least is None else least)
        spacing = min(float(np.min(blocks.size * self._pixel)), 2 * wanted)
        longest = spacing * (LONGEST_ARROW if self.vectors.resolved else LONGEST_BAR)
        key, scale = self.settings.key_gauss or _rounded(strong), strong / longest
        return Arrows(pixels[:, kept], field[kept], key, scale, spacing) if kept.any() else None

    @cached_property
    def contours(self) -> tuple[str, np.ndarray, np.ndarray, list[float]] | None:
        """The map that has them, its places and values, and the levels that it crosses."""
        chosen, levels = self.settings.contours, self.settings.levels
        if not ((self._is_magnetogram or levels) if chosen is None else chosen):
            return None
        name = chosen if isinstance(chosen, str) else self.name
        blocks = self._blocks(1 / CONTOUR_DPI)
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

    @property
    def key_length(self) -> float:
        """In inches."""
        return self.arrows.key / self.arrows.scale if self.arrows else 0

    @property
    def caveat(self) -> str:
        if stem_of(self.name) in ("AZIMUTH", "BX", "BY"):
            return self.placement.turn_note
        return self.vectors.caveat if self.vectors and self.arrows else ""

    def draw_key(self, axes: Axes, quiver: Quiver, x: float, y: float, em: float) -> None:
        """It starts at these shares of the axes."""
        if self.arrows:
            end, text = x + self.key_length / self._inches[0], self.key_label()
            axes.quiverkey(
                quiver,
                end,
                y,
                self.arrows.key,
                text,
                labelpos="E",
                labelsep=em / 2,
                color="black",
                linewidth=0,
            )

    def contour_label(self) -> str:
        if not self.contours:
            return ""
        name, *_, levels = self.contours
        listed = ", ".join(_level_texts(levels))
        return f"Contours: {uncapitalised(symbol_of(name))} = {listed} {shown_unit(name)}".strip()

    def draw(self, axes: Axes, bar: Axes) -> Quiver | None:
        self._draw_bar(bar, image := self._draw_image(axes))
        if self.contours:
            _, places, values, levels = self.contours
            styles = ["dashed" if level < 0 else "solid" for level in levels]
            axes.contour(*places, values, levels, colors="0.15", linewidths=0.4, linestyles=styles)
        if limb := self.placement.limb:
            axes.add_artist(Circle((0, 0), limb, fill=False, linewidth=0.6, color="0.15"))
        quiver = self._draw_arrows(axes, image)
        axes.set(xlim=self.view[0], ylim=self.view[1])
        axes.set_facecolor(NO_DATA_ON_GREY if image.get_cmap().is_gray() else NO_DATA)
        return quiver

    def _blocks(self, inches: float) -> Blocks:
        sizes = np.clip(np.ceil(inches / self._pixel - 1e-6), 1, max(self.maps.shape))
        rows, columns = sizes.astype(int).tolist()
        return Blocks(self._box, (rows, columns))

    def _reduced(self, name: str, blocks: Blocks) -> np.ndarray:
        if stem_of(name) in ("AZIMUTH", *_CODES):
            return blocks.samples(self.maps, name)
        return blocks.means(self.maps, lambda strip: strip[name])

    def _draw_image(self, axes: Axes) -> AxesImage:
        blocks = self._image_blocks
        values = self._reduced(self.name, blocks)
        colours, norm = self._scale(values)
        bottom, left = (span.start - 0.5 for span in self._box)
        top, right = np.multiply(values.shape, blocks.size) + (bottom, left)  # noqa: RUF005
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
            transform=transform_of(self.placement) + axes.transData,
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
        scale = colormaps[colours]
        if self._is_lightened:
            scale = ListedColormap(scale(np.linspace(0.07, 0.93, 255)))
        return scale, (LogNorm if is_wide else Normalize)(low, high)

    def _draw_bar(self, axes: Axes, image: AxesImage) -> None:
        values: np.ndarray = np.ma.asarray(image.get_array()).compressed()
        low, high = image.get_clim()
        extend = _EXTENDS[np.any(values < low) + 2 * np.any(values > high)]
        bar = axes.figure.colorbar(image, axes, extend=extend, extendfrac=0.03)
        bar.set_label(label_of(self.name, self.maps.cards))
        count = max(int(2.2 * self._inches[1]), 3)
        if isinstance(image.norm, LogNorm):
            bar.locator, bar.formatter = LogLocator(subs=(1, 3)), StrMethodFormatter("{x:g}")
            bar.minorlocator = NullLocator()
        elif shown_unit(self.name) == "deg" and high - low >= 180:
            bar.locator = MaxNLocator(4, steps=[4.5, 9])
        else:
            bar.locator = MaxNLocator(min(count, 9), steps=[1, 2, 5], integer=self.name in _CODES)

    def _brightness(self, image: AxesImage, pixels: np.ndarray) -> np.ndarray:
        """Of the image's colour at these columns and rows, from 0 to 1."""
        (left, *_, bottom, _), (down, across) = image.get_extent(), self._image_blocks.size
        rows, columns = (pixels[1] - bottom) // down, (pixels[0] - left) // across
        values = np.ma.asarray(image.get_array())[rows.astype(int), columns.astype(int)]
        return np.where(values.mask, 1, image.to_rgba(values)[:, :3] @ LUMA)

    def _draw_arrows(self, axes: Axes, image: AxesImage) -> Quiver | None:
        if not (self.vectors and self.arrows):
            return None
        pixels, field, _, scale, spacing = self.arrows
        is_dark = self._brightness(image, pixels) < (0 if self._is_lightened else DARK)
        head = 3.1 if self.vectors.resolved else 0
        return axes.quiver(
            *self.placement.at(*pixels),
            field.real,
            field.imag,
            units="inches",
            scale_units="inches",
            scale=scale,
            width=min(0.14 * spacing, 0.02),
            headwidth=max(head, 1),
            headlength=1.15 * head,
            headaxislength=head,
            minlength=0,
            pivot="middle",
            facecolor=np.where(is_dark, "white", "black"),
            edgecolor=np.where(is_dark, "black", "white"),
            linewidth=0.3,
            zorder=3,
        )


def transform_of(placement: Placement) -> Affine2D:
    """From columns and rows to the axes."""
    (a, c), (b, d) = placement.steps
    return Affine2D.from_values(a, b, c, d, *placement.origin)


def _strong(strengths: np.ndarray) -> float:
    """Most of a frame is quiet, so arrows are scaled by the strongest, but for a few outliers."""
    return max(float(np.percentile(strengths, 99.7, method="lower")), float(strengths.max()) / 3)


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
