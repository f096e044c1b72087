"""Observations from files and from arrays."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import Paths
from stokestui.base.finding import find_files
from stokestui.base.segments import segment_name
from stokestui.base.units import in_unit
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.instruments.air import in_air
from stokestui.instruments.choosing import check_grid, covered_lines
from stokestui.instruments.layers import completed
from stokestui.instruments.memory.cubes import cube_in_memory
from stokestui.instruments.observing import observe
from stokestui.instruments.opening import open_cube
from stokestui.instruments.products import read_maps
from stokestui.instruments.sir.lines import chosen_lines
from stokestui.settings import Crop, ReadSettings
from stokestui.settings.files import Grid
from stokestui.settings.instruments import (
    Calibration,
    Described,
    Filters,
    find_instrument,
)
from stokestui.settings.lines import CATALOGUE, Line, LineChoice
from stokestui.settings.merging import Layer

if TYPE_CHECKING:
    from astropy.nddata import NDData
    from astropy.wcs.wcsapi import BaseHighLevelWCS, BaseLowLevelWCS


@checked_keywords
def read(
    path: Paths,
    lines: LineChoice | None = None,
    *,
    instrument: str | Described | None = None,
    axes: Sequence[str] | None = None,
    wavelength: ArrayLike | Grid | Layer | None = None,
    scan: int | None = None,
    noise: ArrayLike | None = None,
    psf: bool | ArrayLike | Filters | Layer = True,
    calibrate: bool | Calibration | Layer = True,
    window: float | None = None,
    exclude: Sequence[Sequence[float]] | None = None,
    weights: Sequence[Sequence[float]] | None = None,
    continuum: float | None = None,
    crop: Crop | Layer | None = None,
    binning: int = 1,
    stride: int = 1,
) -> Observation:
    """Open a file, a glob, a folder or a list of files as one observation. Spectra stay on disk.

    The keywords are the keys of an observation in workspace.toml. Where one is left out, the
    instrument's value holds.

    lines: the spectral lines to fit, as names from the catalogue, `Line` objects, or FILE:INDEX
        for a line of one of SIR's LINES files.
    instrument: a built-in name or a .toml file. By default it is recognised from the files.
    axes: the file's axes in NumPy order, from "stokes", "wavelength", "y", "x" and "scan".
    wavelength: in Å, as a list, a table of `start`, `stop` and `points`, or a file's name.
    scan: which one, counted from 0, if the files hold several.
    noise: in units of the continuum, one value, four for I, Q, U and V, one for each wavelength
        of the file, or (4, wavelength). By default measured.
    psf: the spectral PSF, as a FWHM in Å, a table of filter stages, a file, a kernel on the
        wavelengths' own step, or (offsets in Å, values). False is none.
    calibrate: False for no corrections, or a table that sets single ones.
    window: how far from each line to fit, in km/s.
    exclude: ranges [from Å, to Å] to leave out.
    weights: ranges [from Å, to Å, weight], or with four weights for I, Q, U and V.
    continuum: the quiet Sun's, in the file's counts. By default measured.
    crop: the pixels to keep, as {"x": [first, end], "y": [first, end]}.
    binning: the side of the squares of pixels that are averaged.
    stride: keep every so many of the binned pixels, along both axes.
    """
    checked = ReadSettings.from_arguments(locals())
    return observe(_cube_in(find_files(path), lines, checked), lines, checked)


@checked_keywords
def from_array(
    stokes: "ArrayLike | NDData",
    wavelength: ArrayLike | None = None,
    lines: LineChoice | None = None,
    *,
    wcs: "BaseHighLevelWCS | BaseLowLevelWCS | Cards | None" = None,
    header: Cards | None = None,
    instrument: str | Described | None = None,
    axes: Sequence[str] | None = None,
    scan: int | None = None,
    noise: ArrayLike | None = None,
    psf: bool | ArrayLike | Filters | Layer = True,
    calibrate: bool | Calibration | Layer = True,
    window: float | None = None,
    exclude: Sequence[Sequence[float]] | None = None,
    weights: Sequence[Sequence[float]] | None = None,
    continuum: float | None = None,
    crop: Crop | Layer | None = None,
    binning: int = 1,
    stride: int = 1,
) -> Observation:
    """An observation of spectra in memory, in any counts.

    stokes: (4, wavelength), (pixel, 4, wavelength) or (y, x, 4, wavelength), as `synthesize`
        returns it; `axes` gives another order. Or an NDCube, which brings its own axes,
        wavelengths, coordinates, unit, mask and uncertainty.
    wavelength: in Å. By default those of the coordinates.
    wcs: an astropy WCS or a gWCS, of the image or of the whole array. The latter gives the order
        of the axes too.
    header: a FITS header or a mapping of cards, for the same. With `wcs`, it adds only the date,
        the observer and the instrument's name, where that lacks them.

    The other keywords are those of `read`.
    """
    continuum = _in_counts(stokes, continuum)
    checked = ReadSettings.from_arguments(locals() | {"wavelength": None})
    return observe(cube_in_memory(stokes, wavelength, wcs, header, checked), lines, checked)


@checked_keywords
def look_at(
    path: Paths,
    lines: LineChoice | None = None,
    *,
    instrument: str | Described | None = None,
    axes: Sequence[str] | None = None,
    wavelength: ArrayLike | Grid | Layer | None = None,
    scan: int | None = None,
    noise: ArrayLike | None = None,
    psf: bool | ArrayLike | Filters | Layer = True,
    calibrate: bool | Calibration | Layer = True,
    window: float | None = None,
    exclude: Sequence[Sequence[float]] | None = None,
    weights: Sequence[Sequence[float]] | None = None,
    continuum: float | None = None,
    crop: Crop | Layer | None = None,
    binning: int = 1,
    stride: int = 1,
) -> Observation | Maps:
    """Open spectra or maps, and offer a generic cube the lines that it covers.

    The keywords are those of `read`.
    """
    checked = ReadSettings.from_arguments(locals())
    files = find_files(path)
    if all(map(segment_name, files)):
        return read_maps(files)
    if len(files) == 1:
        with suppress(InputError):
            return read_maps(files[0])
    cube = _cube_in(files, lines, checked)
    if lines is None and cube.instrument == "generic" and not (cube.lines or checked.instrument):
        check_grid(cube)
        cube = in_air(cube, CATALOGUE)
        lines = covered_lines(CATALOGUE, cube.wavelength) or None
    return observe(cube, lines, checked)


def _in_counts(stokes: Any, value: Any) -> Any:
    """A Quantity as a number in the unit of the spectra, if they have one."""
    unit = getattr(stokes, "unit", None)
    return value if unit is None else in_unit(value, str(unit), "continuum")


def _cube_in(files: Sequence[Path], lines: LineChoice | None, settings: ReadSettings) -> Cube:
    described = find_instrument(settings.instrument or Described())

    def named() -> dict[str, Line]:
        return {} if lines is None else chosen_lines(lines, CATALOGUE | described.lines)

    return open_cube(files, completed(settings, described), described.instrument.like, named)
