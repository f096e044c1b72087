"""The sheet that a figure is drawn on, and its file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, creating

PAGE_WIDTH = 7.0  # inches, across both columns of a journal
LINE = 1.4  # the height of a line of text, in units of the font's size
_FORMATS = "png", "pdf", "svg", "eps", "ps", "jpg", "jpeg", "tif", "tiff", "webp", "svgz"


class Paper(Figure):
    """A figure that shows itself in a notebook, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return png_of(self, 120)


@contextmanager
def lettering(width: float) -> Iterator[float]:
    """For making a figure so many inches wide. Yields the size of its font, in inches."""
    points = min(max(5.5 + width / 2, 7), 12)
    with rc_context(
        {
            "font.size": points,
            "axes.linewidth": 0.6,
            "axes.formatter.useoffset": False,
            # The labels and the layout rest on these, whatever the user's matplotlibrc says.
            "text.usetex": False,
            "text.parse_math": True,
            "figure.autolayout": False,
            "figure.constrained_layout.use": False,
        }
    ):
        yield points / 72


def spaced_ticks(intervals: int, whole: bool = False) -> MaxNLocator:
    """Never more than so many, as matplotlib's own may be, so that their labels do not meet."""
    steps = [1, 2, 5] if intervals > 6 else [1, 2, 4, 5]
    return MaxNLocator(intervals, steps=steps, integer=whole, min_n_ticks=1)


def png_of(figure: Figure, dpi: float | None = None) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    return picture.getvalue()


def format_of(path: PathLike) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg")
    return kind


def save(figure: Figure, path: PathLike) -> None:
    kind = format_of(path)
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with creating(Path(path).expanduser()) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind)
