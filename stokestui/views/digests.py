"""Items in few words and small pictures, for a report that has too many to draw in full."""

import base64
import io
import math
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex
from matplotlib.image import imsave

from stokestui.data.boxes import whole
from stokestui.data.quantities import shown_unit
from stokestui.plots.blocks import Blocks
from stokestui.plots.colours import COLORMAPS
from stokestui.plots.image import map_image
from stokestui.views.maps import sample_of
from stokestui.views.page import Page, is_plot
from stokestui.views.plotting import completed, magnetogram_of
from stokestui.views.sections.results import ResultView
from stokestui.views.text import figure
from stokestui.views.view import View

if TYPE_CHECKING:
    from stokestui.data.maps import Maps

THUMBNAILS = "CONTINUUM", "B", "VLOS", "CHI2"  # after the magnetogram
SIDE = 160  # dots, at most
HEADINGS = "Rows × columns", "Median B (G)", "99% B (G)", "Median χ²", "Flagged (%)"
_STYLE = f"""
figure {{ display: inline-block; width: {SIDE}px; margin: 0 1em .5em 0; font-size: 80% }}
figure img {{ width: 100%; height: {SIDE}px; object-fit: contain; image-rendering: pixelated }}
figure div {{ height: .6em; margin-top: .3em }} figure span {{ float: right }}
"""


class Digest(NamedTuple):
    page: Page  # without plots
    pictures: str = ""  # HTML
    cells: tuple[str, ...] = ()  # of a result, under the `HEADINGS`


def digest_style() -> str:
    """The CSS of the pictures and their colour bars."""
    rules = [_STYLE]
    for palette, name in COLORMAPS.items():
        stops = ", ".join(map(to_hex, colormaps[name](np.linspace(0, 1, 9))))
        rules.append(f".{palette} {{ background: linear-gradient(90deg, {stops}) }}")
    return "\n".join(rules)


def digest_of(view: View) -> Digest:
    if not isinstance(view, ResultView):
        return Digest([[part for part in row if not is_plot(part)] for row in view.brief()])
    maps = completed(view.shown)
    names = dict.fromkeys(name for name in (magnetogram_of(maps), *THUMBNAILS) if name in maps)
    pictures = "".join(_thumbnail(maps, name) for name in names)
    return Digest([[view.summary(short=True)]], pictures, _cells(maps))


def _cells(maps: "Maps") -> tuple[str, ...]:
    def sample(name: str) -> np.ndarray:
        return sample_of(maps, name) if name in maps else np.empty(0)

    def percentile(values: np.ndarray, share: float) -> str:
        return str(figure(float(np.percentile(values, share)))) if values.size else "-"

    b, flagged = sample("B"), "-"
    if "FLAGS" in maps:
        count = sum(np.count_nonzero(maps.rows("FLAGS", span)) for span in maps.strips())
        flagged = f"{100 * count / math.prod(maps.shape):.1f}"
    size = " × ".join(map(str, maps.shape))
    return size, percentile(b, 50), percentile(b, 99), percentile(sample("CHI2"), 50), flagged


def _thumbnail(maps: "Maps", name: str) -> str:
    """Its colour bar is the browser's work, since drawing axes takes far longer than the image."""
    side = math.ceil(max(maps.shape) / SIDE)
    rows, columns = whole(maps.shape)
    values = Blocks((rows, columns), (side, side)).means(maps, lambda strip: strip[name])
    image, png = map_image(name, values, name, shown_unit(name)), io.BytesIO()
    dots = colormaps[COLORMAPS[image.palette]](Normalize(*image.limits)(values), bytes=True)
    imsave(png, dots, origin="lower", format="png")
    label, (low, high) = escape(f"{name} ({image.unit})" if image.unit else name), image.limits
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return (
        f'<figure>{label}<img alt="{label}" src="{source}"><div class="{image.palette}"></div>'
        f"{figure(low)} <span>{figure(high)}</span></figure>"
    )
