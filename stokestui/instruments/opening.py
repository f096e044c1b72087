"""From files to a cube in their own counts: recognise the format, and call its reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.finding import ASDF, HDF5, LA_PALMA, NUMPY, has_ending, is_fits
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, first_image
from stokestui.instruments.formats.arrays import open_numpy, open_profile
from stokestui.instruments.formats.crisp import is_crisp, open_la_palma, open_solarnet
from stokestui.instruments.formats.generic import open_generic
from stokestui.instruments.formats.hazel2 import open_hazel2
from stokestui.instruments.formats.hinode import is_hinode, open_hinode
from stokestui.instruments.formats.hmi import open_hmi, stokes_segments
from stokestui.instruments.formats.niris import is_niris, open_niris
from stokestui.instruments.formats.phi import is_phi, open_phi
from stokestui.instruments.formats.visp import open_visp
from stokestui.instruments.layout import Hints, choose_scan, matching
from stokestui.instruments.wavelengths import extension, given_wavelengths
from stokestui.settings.files import FileSettings

_BY_ENDING = {ASDF: open_visp, HDF5: open_hazel2, LA_PALMA: open_la_palma, NUMPY: open_numpy}
_ONE_IMAGE = {"niris": open_niris, "crisp": open_solarnet, "phi": open_phi, "generic": open_generic}
_FITS_STARTS = (b"SIMPLE", b"\x1f\x8b", b"BZh")  # plain, gzip and bzip2


def open_cube(files: Sequence[Path], settings: FileSettings, format: str | None = None) -> Cube:
    """`format` chooses among the readers of FITS. Other files have one reader each."""
    hints = Hints(settings.axes, given_wavelengths(settings), settings.scan)
    files = [path for path in files if has_ending(path, ASDF)] or files
    for endings, reader in _BY_ENDING.items():
        if has_ending(files[0], endings):
            return reader(_only(files, files[0].suffix), hints)
    if not _holds_fits(files[0]):
        return open_profile(_only(files, "text"), hints)

    first = first_image(files[0])
    recognised = _recognise(first, files)
    # Data that were prepared by hand keep their instrument, but not its format.
    if not format or (recognised == "generic" and extension(first.path)):
        format = recognised
    if format in _ONE_IMAGE:
        _only(files, format)
        return _ONE_IMAGE[format](first, hints)
    if format == "hinode-sp":
        cube = open_hinode([first, *map(first_image, files[1:])], hints.scan)
    elif format == "hmi":
        cube = open_hmi(files)
        choose_scan(files[0], 1, hints.scan)
    else:
        wanted = "its folder or its .asdf file" if format == "visp" else "an HDF5 file"
        raise InputError(f"{files[0]}: is FITS, and a {format} observation is given as {wanted}")
    if hints.wavelength is None:
        return cube
    return replace(cube, wavelength=matching(cube.name, hints.wavelength, len(cube.wavelength)))


def _only(files: Sequence[Path], kind: str) -> Path:
    if len(files) > 1:
        raise InputError(
            f"{files[0]}, {files[1].name}{', ...' * (len(files) > 2)}: a {kind} observation"
            f" is one file, and these are {len(files)}"
        )
    return files[0]


def _holds_fits(path: Path) -> bool:
    with named_errors(path, "it is not a plain file"), path.open("rb") as file:
        return is_fits(path) or file.read(6).startswith(_FITS_STARTS)


def _recognise(image: Image, files: Sequence[Path]) -> str:
    signs = {
        "hinode-sp": is_hinode(image) and len(image.shape) == 3,
        # Files exported "as is" have no keywords, so their names must do.
        "hmi": len(image.shape) == 2 and stokes_segments(files),
        "visp": image.cards.get("INSTRUME") == "VISP" and "DNAXIS" in image.cards,
        "niris": is_niris(image),
        "crisp": is_crisp(image),
        "phi": is_phi(image),
    }
    return next((name for name, sign in signs.items() if sign), "generic")
