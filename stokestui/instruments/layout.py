"""From an array in any order of axes to a cube."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards, Image, first_image
from stokestui.data.storage import Stored
from stokestui.settings.files import AXES
from stokestui.settings.lines import Line, names_on

Axes = Sequence[str]  # in NumPy order; "" is an axis that has no name, or none yet
_MEDIA = {"WAVE": "vacuum", "AWAV": "air"}


@dataclass(frozen=True)
class Source:
    """The files of one observation, and what the user has said of them."""

    files: Sequence[Path]
    axes: Axes | None = None
    wavelength: np.ndarray | None = None  # Å
    scan: int | None = None
    # Called only by a reader that needs them, since other files may have lines of their own.
    lines: Callable[[], Mapping[str, Line]] = dict

    @property
    def path(self) -> Path:
        return self.files[0]

    @cached_property
    def image(self) -> Image:
        """The first image of the first file, which must be FITS."""
        return first_image(self.path)

    def wavelength_or(self, own: np.ndarray, name: str) -> np.ndarray:
        """The user's wavelengths, which must be as many as the format's own, or else those."""
        return own if self.wavelength is None else matching(name, self.wavelength, len(own))


def choose_scan(path: Path, count: int, scan: int | None) -> int:
    if scan is None and count > 1:
        raise InputError(f"{path}: holds {count} scans; choose one with `scan`, 0 to {count - 1}")
    if scan and scan >= count:
        raise InputError(f"{path}: has no scan = {scan}: it holds {count}, counted from 0")
    return scan or 0


def fitted_axes(path: Path, shape: tuple[int, ...], axes: Axes) -> Axes:
    """Check names against a shape. They may leave out all the axes of length 1."""
    fitted = list(axes)
    if len(axes) == sum(length != 1 for length in shape):
        names = iter(axes)
        fitted = ["" if length == 1 else next(names) for length in shape]
    if len(fitted) != len(shape) or shape[fitted.index("stokes")] != 4:
        raise InputError(
            f"{path}: the shape {shape} does not fit ({', '.join(axes)}) with four Stokes"
            " parameters; give the order with the `axes` key"
        )
    return fitted


def inferred_axes(path: Path, shape: tuple[int, ...], points: int, named: Axes = ()) -> Axes:
    """The one reading of a shape that has four Stokes parameters and so many wavelengths."""
    named = named or [""] * len(shape)

    def may_be(axis: int, name: str, length: int) -> bool:
        return shape[axis] == length and named[axis] == (name if name in named else "")

    readings = [
        [{stokes: "stokes", spectral: "wavelength"}.get(i, name) for i, name in enumerate(named)]
        for stokes, spectral in permutations(range(len(shape)), 2)
        if may_be(stokes, "stokes", 4) and may_be(spectral, "wavelength", points)
    ]
    if not readings:
        raise InputError(
            f"{path}: the shape {shape} does not have four Stokes parameters and {points}"
            " wavelengths; see `wavelength` and `axes`"
        )
    if len(readings) > 1:
        length = 4 if len({axes.index("stokes") for axes in readings}) > 1 else points
        raise InputError(
            f"{path}: the shape {shape} has several axes of length {length}; give the order with"
            " the `axes` key"
        )
    return _with_other_axes(path, shape, readings[0])


def _with_other_axes(path: Path, shape: tuple[int, ...], axes: list[str]) -> Axes:
    """The last axes without a name are y and x, and a first one beyond those counts scans."""
    names = [name for name in ("y", "x") if name not in axes]
    free = [axis for axis, name in enumerate(axes) if not name]
    for axis in [axis for axis in free if shape[axis] == 1][: max(0, len(free) - len(names))]:
        free.remove(axis)
    if len(free) > len(names) and "scan" not in axes and set(shape[: free[0]]) <= {1}:
        axes[free.pop(0)] = "scan"
    if len(free) > len(names):
        raise InputError(f"{path}: the shape {shape} has too many axes; name them with `axes`")
    for axis, name in zip(free[::-1], names[::-1], strict=False):
        axes[axis] = name
    return axes


def cube_of(
    path: Path,
    instrument: str,
    stored: Stored,
    axes: Axes,
    wavelength: np.ndarray,
    scan: int | None = None,
    header: Cards | None = None,
) -> Cube:
    axes = fitted_axes(path, stored.shape, axes)
    lengths = {"scan": 1, "y": 1, "x": 1} | dict(zip(axes, stored.shape, strict=True))
    scan = choose_scan(path, lengths["scan"], scan)
    # Axes that the file lacks are added at the end, with length 1.
    full = [*axes, *(name for name in AXES if name not in axes)]
    order = [full.index(name) for name in AXES]
    order += [axis for axis in range(len(full)) if axis not in order]
    along = min("yx", key=lambda name: (lengths[name] == 1, full.index(name)))
    leading = full.index(along) + 1 if along in axes else len(axes)

    def read(span: slice) -> np.ndarray:
        spans = {along: span, "scan": slice(scan, scan + 1)}
        key = tuple(spans.get(name, slice(None)) for name in axes)
        # A span on a later axis would cut the file's runs into pieces, so it is taken afterwards.
        part = stored[key[:leading]][(slice(None),) * leading + key[leading:]]
        part = part[(..., *[None] * (len(full) - len(axes)))].transpose(order)
        # A view of an array in memory must not be handed out: the caller scales it in place.
        copy = True if isinstance(stored, np.ndarray) else None
        with np.errstate(over="ignore"):  # a fill such as 1e300 becomes infinite, and is flagged
            return np.array(part.reshape(part.shape[:4]), np.float32, copy=copy)

    # FITS counts axes from the last, and there is no axis 0 to take cards from.
    x, y = (len(axes) - axes.index(name) if {"x", "y"} <= {*axes} else 0 for name in "xy")
    ctype = str((header or {}).get(f"CTYPE{len(axes) - axes.index('wavelength')}"))
    return Cube(
        name=str(path),
        instrument=instrument,
        shape=(lengths["y"], lengths["x"]),
        wavelength=matching(path, wavelength, lengths["wavelength"]),
        read=read,
        axis=int(along == "x"),
        cards=image_cards(header or {}, x, y),
        files=(path,),
        lines=names_on(str((header or {}).get("LINES", ""))),
        medium=_MEDIA.get(ctype.partition("-")[0].strip().upper()),
    )


def matching(path: Path | str, wavelength: np.ndarray, points: int) -> np.ndarray:
    if len(wavelength) != points:
        raise InputError(
            f"{path}: has spectra of {points} points, and {len(wavelength)} wavelengths for them;"
            " see `wavelength` and `axes`"
        )
    return wavelength
