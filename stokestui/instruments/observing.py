"""From a cube in counts to an observation: choose its lines, and measure its levels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.corrections import Corrections
from stokestui.data.cube import Cube
from stokestui.data.gaps import Detector
from stokestui.data.observation import CalibrationBasis, Observation, split_noise
from stokestui.data.selection import select
from stokestui.instruments.air import in_air
from stokestui.instruments.calibration import MEASURED, find_corrections
from stokestui.instruments.choosing import (
    check_absorption,
    check_grid,
    choose_lines,
    clear_of_others,
    kept_wavelengths,
    weights_of,
)
from stokestui.instruments.layers import layered
from stokestui.instruments.levels import Levels, measure
from stokestui.instruments.motion import at_rest, known_corrections, on_scale_of
from stokestui.instruments.noise import is_steady, stated_noise
from stokestui.instruments.psf import response_of
from stokestui.instruments.sampling import sample_of
from stokestui.instruments.screening import detector_of, solar_pixels, unmeasured
from stokestui.instruments.sir.lines import chosen_lines
from stokestui.settings import Crop, ReadSettings
from stokestui.settings.instruments import Calibration
from stokestui.settings.lines import CATALOGUE, Line, LineChoice


class _Survey(NamedTuple):
    """What a sample of the whole frame shows."""

    cube: Cube  # at the wavelengths that are fitted, on the file's scale
    kept: np.ndarray  # their indices among the file's
    weights: np.ndarray  # (4, wavelength)
    detector: Detector
    levels: Levels
    measured: Corrections
    dead: tuple[float, ...]  # the wavelengths that hold no measurement


def observe(given: Cube, lines: LineChoice | None, own: ReadSettings) -> Observation:
    described, settings, wanted = layered(given, own)
    instrument, catalogue = described.instrument, CATALOGUE | described.lines
    check_grid(given)
    lines = None if lines is None else chosen_lines(lines, catalogue)
    whole, tracking = at_rest(in_air(given, catalogue, lines), wanted)
    chosen = choose_lines(lines, whole, described)
    fitted, kept = list(chosen.values()), kept_wavelengths(whole, chosen, settings, own)
    whole = on_scale_of(fitted[0], whole)
    selection = select(whole.shape, own.crop, own.binning, own.stride, whole.name)

    cube, kept, weights, detector, levels, measured, dead = _survey(
        whole, kept, chosen, catalogue, settings, wanted, own
    )
    withheld = tuple(k for k in MEASURED if getattr(wanted, k) and getattr(measured, k) is None)
    shift = measured.wavelength or 0
    relative = wanted.wavelength is True and measured.wavelength is not None
    corrections = known_corrections(
        cube, wanted, fitted[0].wavelength, selection, relative
    )._replace(
        slope=measured.slope,
        wavelength=tracking + shift if tracking else measured.wavelength,
        crosstalk=measured.crosstalk,
    )
    at_centre = None if own.continuum else cube.continuum
    cube = replace(cube, wavelength=cube.wavelength + shift, continuum=at_centre)
    check_absorption(cube, chosen, levels.mean_profile)

    continuum = _continuum(cube, levels, own)
    by_wavelength = stated_noise(whole, settings, continuum)
    if by_wavelength is None:
        by_wavelength = np.tile(levels.noise[:, None] / continuum, len(whole.wavelength))
    if not settings.noise:
        least = instrument.intensity_noise * by_wavelength[3]
        by_wavelength[0] = np.maximum(by_wavelength[0], least)
    noise, relative_noise = split_noise(by_wavelength[:, kept])
    width = instrument.quiet_sun.width
    return Observation(
        cube=cube.with_pixels(selection),
        lines=chosen,
        continuum=continuum,
        noise=noise,
        relative_noise=relative_noise,
        detector=detector,
        continuum_points=levels.continuum_points,
        mean_profile=levels.mean_profile / continuum,
        scatter=levels.scatter,
        weights=weights,
        response=response_of(settings.psf, cube.wavelength, fitted, width, whole.wavelength),
        corrections=corrections,
        basis=CalibrationBasis(
            bool(levels.quiet_pixels),
            bool(own.continuum or cube.continuum),
            relative,
            withheld,
            dead,
        ),
        instrument=described,
        whole=cube.shape,
        whole_cards=cube.cards,
        selection=selection,
        frame=given,
    )


def _survey(
    whole: Cube,
    kept: np.ndarray,
    chosen: dict[str, Line],
    catalogue: dict[str, Line],
    settings: ReadSettings,
    wanted: Calibration,
    own: ReadSettings,
) -> _Survey:
    """Measure levels and corrections, and drop the wavelengths that are dead or of other lines."""
    fitted, cube = list(chosen.values()), _narrowed(whole, kept)
    # Before the crop, so that a box inside a sunspot keeps the quiet Sun's continuum.
    sample, dead = sample_of(
        cube.with_pixels(select(cube.shape, Crop(), own.binning, 1, cube.name))
    )
    dead_wavelengths, kept, sample = cube.wavelength[dead], kept[~dead], sample[:, ~dead]
    cube = _narrowed(whole, kept)
    weights = weights_of(cube.wavelength, settings.weights or ())
    sample = solar_pixels(sample, detector := detector_of(sample))
    weights[1:][unmeasured(sample, detector)] = 0
    stated = stated_noise(whole, settings, float(sample[0].mean()))
    trust = weights if stated is None else weights * is_steady(stated[0, kept])
    levels = measure(sample, cube.wavelength, fitted, trust)
    insisted = own.calibrate if isinstance(own.calibrate, Calibration) else Calibration()
    measured = find_corrections(cube.wavelength, fitted, levels, wanted, insisted)

    shift = measured.wavelength or 0
    clear = clear_of_others(cube.wavelength + shift, levels.mean_profile, chosen, catalogue)
    sample, weights = sample.compress(clear, axis=1), weights[:, clear]
    cube = _narrowed(whole, kept[clear])
    if measured.slope or not clear.all():
        measured._replace(crosstalk=None).apply(sample, cube.wavelength)
        levels = measure(sample, cube.wavelength + shift, fitted, trust[:, clear])
    dropped = tuple(dead_wavelengths.tolist())
    return _Survey(cube, kept[clear], weights, detector, levels, measured, dropped)


def _narrowed(whole: Cube, kept: np.ndarray) -> Cube:
    check_grid(cube := whole.with_wavelengths(kept))
    return cube


def _continuum(cube: Cube, levels: Levels, own: ReadSettings) -> float:
    """In counts."""
    continuum = own.continuum or cube.continuum or levels.continuum
    if not 0.1 < continuum / levels.continuum < 30:
        hint = "" if own.continuum else "; give the quiet Sun's as `continuum`"
        raise InputError(
            f"{cube.name}: continuum = {continuum:g} is far from the {levels.continuum:.5g} counts"
            f" that the data have{hint}"
        )
    return continuum
