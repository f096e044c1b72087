"""From a cube in counts to an observation: recognise it, choose its lines, measure its levels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.base.finding import find_files
from stokestui.base.units import in_unit
from stokestui.data.cube import Cube
from stokestui.data.observation import Basis, Observation
from stokestui.data.selection import select
from stokestui.instruments.air import in_air
from stokestui.instruments.calibration import find_corrections
from stokestui.instruments.choosing import (
    check_absorption,
    check_grid,
    choose_lines,
    clear_of_others,
    kept_wavelengths,
    weights_of,
)
from stokestui.instruments.layers import completed, layered
from stokestui.instruments.layout import cube_of, fitted_axes
from stokestui.instruments.levels import measure
from stokestui.instruments.motion import at_rest, known_corrections, on_scale_of
from stokestui.instruments.opening import open_cube
from stokestui.instruments.psf import response_of
from stokestui.instruments.sampling import sample_of
from stokestui.settings import Crop, ReadSettings
from stokestui.settings.instruments import (
    Calibration,
    find_instrument,
)
from stokestui.settings.lines import CATALOGUE, LineChoice, find_lines

NOISELESS = 1e-4  # of the continuum, in I; no instrument is so good


def read(path: Paths, lines: LineChoice | None = None, **settings: Any) -> Observation:
    """Open a file, a glob, a folder or a list of files as one observation.

    The settings are the keys of an observation in workspace.toml. Spectra stay on disk.
    """
    checked = ReadSettings.parse(settings)
    return observe(cube_in(find_files(path), checked), lines, checked)


def from_array(
    stokes: ArrayLike, wavelength: ArrayLike, lines: LineChoice, **settings: Any
) -> Observation:
    """An observation of spectra in memory, shaped as `synthesize` returns them.

    That is (4, wavelength), (pixel, 4, wavelength) or (y, x, 4, wavelength); `axes` gives another
    order.
    """
    checked = ReadSettings.parse(settings)
    wavelength = in_unit(wavelength, "Angstrom", "wavelength")
    given, grid = _unmasked(stokes), np.asarray(wavelength, float)
    axes = checked.axes or ("y", "x", "stokes", "wavelength")[-max(given.ndim, 2) :]
    if given.dtype.kind not in "fiu" or grid.ndim != 1:
        raise InputError("the spectra must be an array of numbers, and the wavelengths a list")
    name = Path("the array")
    cube = cube_of(name, "generic", given, fitted_axes(name, given.shape, axes), grid, checked.scan)
    cube = replace(cube, files=())
    return observe(cube, lines, checked)


def _unmasked(stokes: ArrayLike) -> np.ndarray:
    """NaN for what a NumPy mask hides, also in a list of masked arrays."""
    given: np.ma.MaskedArray = np.ma.asarray(stokes)
    if not np.ma.is_masked(given) or given.dtype.kind not in "fiu":
        return np.asarray(given)
    return np.ma.filled(given.astype(np.float32), np.nan)


def cube_in(files: Sequence[Path], settings: ReadSettings) -> Cube:
    if settings.instrument is None:
        return open_cube(files, settings)
    described = find_instrument(settings.instrument)
    return open_cube(files, completed(settings, described), described.instrument.like)


def observe(given: Cube, lines: LineChoice | None, own: ReadSettings) -> Observation:
    described, settings, wanted = layered(given, own)
    instrument = described.instrument
    check_grid(given)
    catalogue = CATALOGUE | described.lines
    lines = None if lines is None else find_lines(lines, catalogue)
    given = in_air(given, catalogue, lines)
    whole, tracking = at_rest(given, wanted)
    chosen = choose_lines(lines, whole, described)
    fitted, kept = list(chosen.values()), kept_wavelengths(whole, chosen, settings, own)
    whole = on_scale_of(fitted[0], whole)
    selection = select(whole.shape, own.crop, own.binning, own.stride, whole.name)
    check_grid(cube := whole.with_wavelengths(kept))

    # Before the crop, so that a box inside a sunspot keeps the quiet Sun's continuum.
    sample, dead = sample_of(
        cube.with_pixels(select(cube.shape, Crop(), own.binning, 1, cube.name))
    )
    dead_wavelengths, kept, sample = cube.wavelength[dead], kept[~dead], sample[:, ~dead]
    check_grid(cube := whole.with_wavelengths(kept))
    weights = weights_of(cube.wavelength, settings.weights or ())
    levels = measure(sample, cube.wavelength, fitted, weights)
    insisted = own.calibrate if isinstance(own.calibrate, Calibration) else Calibration()
    measured, withheld = find_corrections(cube.wavelength, fitted, levels, wanted, insisted)
    shift = measured.wavelength or 0
    clear = clear_of_others(
        cube.wavelength + shift, levels.mean_profile, chosen, CATALOGUE | described.lines
    )
    sample, weights = sample.compress(clear, axis=1), weights[:, clear]
    check_grid(cube := whole.with_wavelengths(kept[clear]))
    if measured.slope or not clear.all():
        measured._replace(crosstalk=None).apply(sample, cube.wavelength)
        levels = measure(sample, cube.wavelength + shift, fitted, weights)
    relative = wanted.wavelength is True and measured.wavelength is not None
    corrections = known_corrections(
        cube, wanted, fitted[0].wavelength, selection, relative
    )._replace(
        slope=measured.slope,
        wavelength=tracking + shift if tracking else measured.wavelength,
        crosstalk=measured.crosstalk,
    )
    cube = replace(cube, wavelength=cube.wavelength + shift)
    check_absorption(cube, chosen, levels.mean_profile)

    continuum = own.continuum or levels.continuum
    if not 0.1 < continuum / levels.continuum < 30:
        raise InputError(
            f"{cube.name}: continuum = {continuum:g} is far from the {levels.continuum:.5g} counts"
            " that the data have"
        )
    noise = (levels.noise if cube.noise is None else cube.noise / own.binning) / continuum
    noise[0] = max(noise[0], instrument.intensity_noise * noise[3])
    return Observation(
        cube=cube.with_pixels(selection),
        lines=chosen,
        continuum=continuum,
        noise=np.array(settings.noise or noise),
        noiseless=bool(levels.noise[0] < NOISELESS * levels.continuum),
        continuum_points=levels.continuum_points,
        mean_profile=levels.mean_profile / continuum,
        scatter=levels.scatter,
        weights=weights,
        response=response_of(settings.psf, cube.wavelength, fitted, instrument.quiet_sun.width),
        corrections=corrections,
        basis=Basis(
            bool(levels.quiet_pixels), relative, withheld, tuple(dead_wavelengths.tolist())
        ),
        instrument=described,
        whole=cube.shape,
        whole_cards=cube.cards,
        selection=selection,
    )
