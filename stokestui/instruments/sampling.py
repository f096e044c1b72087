"""A few thousand pixels from all over a cube, to measure it by."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube
from stokestui.data.gaps import Detector, mend
from stokestui.settings.lines import LIGHT_SPEED

SAMPLE_LINES = 24
SAMPLE_PIXELS = 6000
COARSE = 24  # wavelengths; a scan with fewer has hardly any continuum
LONE_JUMP = 0.05  # of the continuum
DARK = 0.12  # of the continuum; a line so deep is also wide
RESOLVED = 3  # km/s between wavelengths, at which a line is smooth
FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])


def sample_of(cube: Cube) -> tuple[np.ndarray, np.ndarray]:
    """Spectra from all over the field of view, and the wavelengths at which most measured nothing.

    The spectra are (4, wavelength, pixel), in counts, with their gaps filled.
    """
    # Short lines, as in a list of pixels, are read several at a time.
    thickness = (
        1 if cube.present else -(-SAMPLE_PIXELS // SAMPLE_LINES // cube.shape[1 - cube.axis])
    )
    lines = cube.present or range(0, cube.shape[cube.axis], thickness)
    chosen = np.unique(((np.arange(SAMPLE_LINES) + 0.5) * len(lines) / SAMPLE_LINES).astype(int))
    others = np.setdiff1d(np.arange(len(lines)), chosen)
    parts: list[np.ndarray] = []
    points = len(cube.wavelength)
    lacking, usable, brightest = np.zeros(points), 0, np.zeros(4)
    for count, index in enumerate(np.r_[chosen, others]):
        if parts and count >= len(chosen):
            break
        line = cube.read(slice(lines[index], lines[index] + thickness)).reshape(4, points, -1)
        brightest = np.fmax(brightest, np.fmax.reduce(line, axis=(1, 2)))
        valid, missing = mend(line, Detector())
        if (kept := np.flatnonzero(valid)).size:
            parts.append(line.take(kept[:: max(1, kept.size * len(chosen) // SAMPLE_PIXELS)], 2))
            usable += kept.size
            if missing is not None:
                lacking += (missing.all(axis=0) if cube.masks else missing[0]).sum(axis=1)
    if brightest.argmax() and (not parts or _is_intensity(parts, brightest.argmax())):
        raise InputError(
            f"{cube.name}: the intensity is at index {brightest.argmax()} of the Stokes axis, and"
            " the Stokes order must be I, Q, U, V"
        )
    if not parts:
        raise InputError(
            f"{cube.name}: no pixel has finite spectra with a positive Stokes I that shows a line"
        )
    stokes = _distinct(np.concatenate(parts, axis=2))
    if not 1e-12 < brightest[0] < 1e12:  # float32 could not hold the sums of their squares
        stokes = stokes.astype(float)
    return stokes, (lacking > usable / 2) | _stuck(stokes[0], cube.wavelength)


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """Evenly spread pixels, which are the last axis."""
    return values[..., :: 1 + values.shape[-1] // most]


def _is_intensity(parts: list[np.ndarray], parameter: np.intp) -> bool:
    return bool(np.median(np.concatenate([part[parameter] - part[0] for part in parts], 1)) > 0)


def _distinct(stokes: np.ndarray) -> np.ndarray:
    """Copies of one spectrum are padding, and would outvote the Sun."""
    fingerprints = stokes.view(np.uint32).sum(axis=(0, 1), dtype=np.uint64)
    first = np.unique(fingerprints, return_index=True)[1]
    return stokes if len(first) == len(fingerprints) else stokes.take(np.sort(first), axis=2)


def _stuck(intensity: np.ndarray, wavelength: np.ndarray) -> np.ndarray:
    """Where most pixels' I does what no line does: a dark or dim exposure, or a bad column."""
    some = thinned(intensity, 200)
    profile = np.median(some / some.mean(axis=0), axis=1)
    around = sliding_window_view(np.pad(profile, 2, "reflect"), 5).T
    far_left, left, own, right, far_right = around
    dark = (own < DARK * profile.max()) & (own < np.minimum(left, right) / 2)
    if len(profile) < COARSE // 2:
        return dark
    resolved = abs(np.gradient(wavelength)) < RESOLVED * wavelength / LIGHT_SPEED
    # At either end, the reflection puts the same neighbours on both sides.
    slopes = np.max(np.abs([far_left - left, left - right, right - far_right]), axis=0)
    leaps = abs(own - (left + right) / 2) > np.maximum(LONE_JUMP, 8 * slopes)
    # The median of unlike profiles has kinks of its own, and so may a few narrow lines.
    kinks = _is_kink(profile) & _is_kink(some.mean(axis=1) / some.mean()) & (some.shape[1] >= 10)
    return dark | leaps & (len(profile) >= COARSE) | kinks & resolved


def _is_kink(profile: np.ndarray) -> np.ndarray:
    """Where moving one value would take away nearly all the roughness near it, even in a line."""
    roughness = np.convolve(np.pad(profile, 2, "edge"), FOURTH_DIFFERENCE, "valid")
    norm = FOURTH_DIFFERENCE @ FOURTH_DIFFERENCE
    move = np.convolve(roughness, FOURTH_DIFFERENCE, "same") / norm
    near = np.convolve(np.square(roughness), np.ones(7), "same")
    return (abs(move) > LONE_JUMP / 2) & (norm * np.square(move) > 0.85 * near)
