"""FITS cubes of no known instrument."""

import json
from dataclasses import replace

import numpy as np

from stokestui.base.files import PathLike, creating, named_errors
from stokestui.base.parallel import Progress, in_order, silent
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, Writer, named_image
from stokestui.instruments.axes import linear_wavelengths, named_axes
from stokestui.instruments.layers import OPTICS
from stokestui.instruments.layout import Axes, Source, cube_of, inferred_axes
from stokestui.instruments.psf import read_profile
from stokestui.instruments.wavelengths import lacking, of_image
from stokestui.settings.files import AXES, expanded
from stokestui.settings.instruments import Described
from stokestui.settings.lines import as_card, card_json

FITTED = "FITTED"  # the card of a cube that holds models, in units of the continuum


def open_generic(source: Source) -> Cube:
    image = source.image
    path, shape, named = image.path, image.shape, named_axes(image.cards, len(image.shape))
    wavelength = _wavelengths(image, named) if source.wavelength is None else source.wavelength
    usual = (
        len(shape) == 4
        and shape[:2] == (4, len(wavelength))
        and all(name in ("", default) for name, default in zip(named, AXES, strict=True))
    )
    axes = source.axes or (AXES if usual else inferred_axes(path, shape, len(wavelength), named))
    cube = cube_of(path, "generic", image, axes, wavelength, source.scan, image.cards)
    if image.cards.get(FITTED) is True:
        return replace(cube, continuum=1)
    if not (cube.cards.get("SIMULATE") and "OPTICS" in image.cards):
        return cube
    return replace(cube, optics=_optics(image), plus_q=0)


def _optics(image: Image) -> Described:
    """With which a cube was simulated. Early ones have no LINEDATA."""
    damage = "its OPTICS or LINEDATA card is damaged"
    with named_errors(image.path, damage, (ValueError, TypeError, RecursionError)):
        instrument = json.loads(image.cards["OPTICS"])
        lines = json.loads(image.cards.get("LINEDATA", "{}"))
        keys = {"psf": False} | {key: instrument[key] for key in OPTICS if key in instrument}
        if isinstance(keys["psf"], str):  # a header does not choose which other files are read
            keys["psf"] = str(image.path)
        return Described.model_validate({"instrument": keys, "lines": lines})


def _optics_cards(optics: Described) -> dict[str, str]:
    keys = optics.instrument.model_dump(mode="json", exclude_defaults=True)
    if isinstance(optics.instrument.psf, str):
        keys["psf"] = "PSF"
    lines = {name: line.model_dump(mode="json") for name, line in optics.lines.items()}
    return {"OPTICS": card_json(keys), "LINEDATA": card_json(lines)}


def _wavelengths(image: Image, named: Axes) -> np.ndarray:
    if stored := named_image(image.path, "WAVELENGTH"):
        return of_image(stored)
    cards, path = image.cards, image.path
    axis = len(named) - named.index("wavelength") if "wavelength" in named else 0
    if (grid := linear_wavelengths(path, cards, axis, image.shape[-axis])) is None:
        raise lacking(
            path,
            ": it is from no known instrument, and has neither a linear spectral WCS nor a"
            " WAVELENGTH extension (or is truncated before it)",
        )
    return grid


def write_generic(
    cube: Cube, path: PathLike, threads: int | None = None, progress: Progress = silent
) -> None:
    cards = {
        **cube.cards,
        "CTYPE3": "AWAV",
        "CTYPE4": "STOKES",
        "LINES": as_card(cube.lines),
    }
    psf = cube.optics.instrument.psf if cube.optics else None
    if cube.optics:  # so that it is fitted as it was simulated
        cards |= _optics_cards(cube.optics)
    boxes = list(cube.boxes())
    with creating(path) as file:
        writer = Writer(file)
        writer.add("PRIMARY", (4, len(cube.wavelength), *cube.shape), np.float32, cards)
        writer.add("WAVELENGTH", cube.wavelength.shape, np.float64, {"BUNIT": "Angstrom"})
        writer.write("WAVELENGTH", cube.wavelength)
        if isinstance(psf, str):
            profile = np.array(read_profile(expanded(psf), cube.wavelength.mean()))
            writer.add("PSF", profile.shape, np.float64, {})
            writer.write("PSF", profile)
        tiles = in_order(lambda box: cube.read(box[cube.axis]), boxes, threads)
        for (rows, columns), counts in zip(boxes, tiles, strict=True):
            writer.write("PRIMARY", counts, rows.start, columns.start)
            progress(rows.stop * columns.stop, cube.shape[0] * cube.shape[1])
