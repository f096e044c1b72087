"""Four-dimensional FITS cubes with a WAVELENGTH extension."""

from collections.abc import Sequence

import numpy as np

from stokestui.coordinates import image_cards
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.files import PathLike, replacing
from stokestui.fitsfile import Cards, Image, Writer, opened
from stokestui.parallel import Progress, in_order, silent
from stokestui.settings.files import AXES

_CTYPES = {
    "stokes": ("STOKES",),
    "wavelength": ("WAVE", "AWAV"),
    "y": ("HPLT", "SOLAR-Y", "SOLAR_Y"),
    "x": ("HPLN", "SOLAR-X", "SOLAR_X"),
}
_ANGSTROMS = {"": 1, "angstrom": 1, "a": 1, "aa": 1, "nm": 10, "um": 1e4, "m": 1e10}


def open_generic(image: Image, axes: Sequence[str] | None) -> Cube:
    axes = axes_of(image, axes)
    with opened(image.path) as hdus:
        if "WAVELENGTH" not in hdus or not hdus["WAVELENGTH"].is_image:
            raise InputError(
                f"{image.path}: is from no known instrument, and lacks the WAVELENGTH image"
                " extension of a generic cube (or is truncated before it)"
            )
        grid = Image(image.path, hdus["WAVELENGTH"])
    points = image.shape[axes.index("wavelength")]
    if grid.shape != (points,):
        raise InputError(
            f"{image.path}: WAVELENGTH has shape {grid.shape}, but the cube has {points}"
            f" wavelengths if {image.shape} is ({', '.join(axes)}); see the `axes` key"
        )
    unit = str(grid.cards.get("BUNIT", "")).strip().lower()
    if unit not in _ANGSTROMS:
        raise InputError(f"{image.path}: WAVELENGTH is in {unit!r}; use Angstrom or nm")
    return cube_of(image, "generic", axes, grid.read(dtype=np.float64) * _ANGSTROMS[unit])


def axes_of(image: Image, given: Sequence[str] | None) -> Sequence[str]:
    """The meaning of each axis, in NumPy order: as given, or from CTYPE, or the default."""
    if len(image.shape) != 4:
        raise InputError(
            f"{image.path}: the data have shape {image.shape}, where a cube has four axes"
            f" ({', '.join(AXES)})"
        )
    ctypes = [str(image.cards.get(f"CTYPE{axis}", "")).upper() for axis in (4, 3, 2, 1)]
    named = [next((n for n, starts in _CTYPES.items() if c.startswith(starts)), "") for c in ctypes]
    unnamed = iter([name for name in AXES if name not in named] + [""] * 4)
    axes = given or [name or next(unnamed) for name in named]
    if sorted(axes) != sorted(AXES) or image.shape[axes.index("stokes")] != 4:
        raise InputError(
            f"{image.path}: the shape {image.shape} does not fit ({', '.join(axes)}) with four"
            " Stokes parameters; give the order with the `axes` key"
        )
    return axes


def cube_of(image: Image, instrument: str, axes: Sequence[str], wavelength: np.ndarray) -> Cube:
    order = [axes.index(name) for name in AXES]
    y, x = order[2:]
    return Cube(
        name=str(image.path),
        instrument=instrument,
        shape=(image.shape[y], image.shape[x]),
        wavelength=wavelength,
        read=lambda span: image.read(min(y, x), span).transpose(order),
        axis=int(x < y),
        cards=image_cards(image.cards, 4 - x, 4 - y),
        files=(image.path,),
        lines=tuple(str(image.cards.get("LINES", "")).split()),
    )


def write_generic(
    cube: Cube, path: PathLike, threads: int | None = None, progress: Progress = silent
) -> None:
    cards: Cards = {
        **cube.cards,
        "CTYPE3": "AWAV",
        "CTYPE4": "STOKES",
        "LINES": " ".join(cube.lines),
    }
    boxes = list(cube.boxes())
    with replacing(path) as partial, partial.open("wb") as file:
        writer = Writer(file)
        writer.add("PRIMARY", (4, len(cube.wavelength), *cube.shape), np.float32, cards)
        writer.add("WAVELENGTH", cube.wavelength.shape, np.float64, {"BUNIT": "Angstrom"})
        writer.write("WAVELENGTH", cube.wavelength)
        tiles = in_order(lambda box: cube.read(box[cube.axis]), boxes, threads)
        for (rows, columns), counts in zip(boxes, tiles, strict=True):
            writer.write("PRIMARY", counts, rows.start, columns.start)
            progress(rows.stop * columns.stop, cube.shape[0] * cube.shape[1])
