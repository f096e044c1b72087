"""The corrections that are measured on the spectra, where the frame can support them."""

from collections.abc import Sequence

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.corrections import Corrections
from stokestui.instruments.levels import STRONGEST, Levels
from stokestui.settings.instruments import Calibration
from stokestui.settings.lines import LIGHT_SPEED, Line

FARTHEST_ZERO = 25  # km/s from where the file puts the lines
CORE = 3  # km/s: the half width of the template that finds them
# The lines that are tried: their widths in km/s, their η0, and the share of their wings.
SHAPES = np.geomspace(1, 5, 16), (0.3, 3, 30), (0.01, 0.05, 0.2)
KEPT_SHAPES = 16  # for the finer searches
CONTINUUM = 12  # km/s from a line's components, beyond which only its wings are left
SIDE_POINTS = 3  # of continuum, on each side of the lines
LEAST_QUIET_SUN = 50  # pixels; the flow of fewer would pass for an offset
MEASURED = "slope", "wavelength", "crosstalk"  # their keys


def find_corrections(
    wavelength: np.ndarray,
    lines: Sequence[Line],
    levels: Levels,
    wanted: Calibration,
    insisted: Calibration,
) -> Corrections:
    """`insisted` holds the user's own keys, for which a single quiet pixel will do."""

    def has_quiet_sun(key: str) -> bool:
        return levels.quiet_pixels >= (1 if getattr(insisted, key) else LEAST_QUIET_SUN)

    profile, slope, shift, crosstalk = levels.mean_profile, None, None, None
    if wanted.slope and levels.quiet_pixels:
        slope = _slope(
            wavelength + _rough_zero(wavelength, profile, lines), profile, lines, field=0
        )
    elif wanted.slope:
        slope = _slope(wavelength, profile, lines, field=STRONGEST)

    if wanted.wavelength is not True:
        shift = wanted.wavelength or None
    elif has_quiet_sun("wavelength"):
        level = 1 + (slope or 0) * (wavelength - wavelength.mean())
        shift = _zero(wavelength, profile / level, lines)
        if abs(shift) > FARTHEST_ZERO * lines[0].wavelength / LIGHT_SPEED:
            raise InputError(
                f"the quiet Sun's lines are over {FARTHEST_ZERO} km/s from rest; check `lines` and"
                " `wavelength`, or give the Å to add as `calibrate.wavelength`"
            )

    if wanted.crosstalk is not True:
        crosstalk = wanted.crosstalk or None
    elif has_quiet_sun("crosstalk"):
        crosstalk = _crosstalk(levels, levels.continuum_points)
    elif (flanks := _flanks(wavelength, lines)).size:
        crosstalk = _crosstalk(levels, flanks)

    return Corrections(slope=slope, wavelength=shift, crosstalk=crosstalk)


def _crosstalk(levels: Levels, points: np.ndarray) -> tuple[float, float, float]:
    q, u, v = levels.mean_polarisation[:, points].mean(axis=1).tolist()
    return q, u, v


def _flanks(wavelength: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """Points as far to the blue as to the red of even an umbra's lines, so that the wings of V
    cancel. None if the scan does not reach so far."""
    centres = [line.wavelength for line in lines]
    sides = min(centres) - wavelength, wavelength - max(centres)
    reach = min(side.max() for side in sides)
    points = np.concatenate([abs(side - reach).argsort()[:SIDE_POINTS] for side in sides])
    return points if _is_far(wavelength[points], lines, STRONGEST).all() else points[:0]


def _is_far(wavelength: np.ndarray, lines: Sequence[Line], field: float) -> np.ndarray:
    margins = [
        abs(wavelength - line.wavelength)
        - field * abs(line.splitting)
        - CONTINUUM * line.wavelength / LIGHT_SPEED
        for line in lines
    ]
    return np.min(margins, axis=0) > 0


def _rough_zero(wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line]) -> float:
    """The Å to add, for the mean profile's lines to lie within about 1 km/s of rest."""
    doppler = lines[0].wavelength / LIGHT_SPEED
    fine = np.arange(wavelength[0], wavelength[-1], doppler / 2)
    depth = np.interp(fine, wavelength, 1 - profile / profile.max())
    shifts = doppler * np.arange(-FARTHEST_ZERO - CORE, FARTHEST_ZERO + CORE + 1)
    distances = [(fine + shifts[:, None] - line.wavelength) / (CORE * doppler) for line in lines]
    overlaps = np.exp(-np.square(distances)).sum(axis=0) @ depth
    return float(shifts[overlaps.argmax()])


def _zero(wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line]) -> float:
    """The same, from the symmetric lines that fit best. A gap in their cores does not bias it."""
    doppler, best = lines[0].wavelength / LIGHT_SPEED, _rough_zero(wavelength, profile, lines)
    offsets = np.array([wavelength - line.wavelength for line in lines]).T
    weights = np.exp(-np.square((offsets + best) / (3 * CORE * doppler))).max(axis=1)
    near = weights >= 0.05 * weights.max()
    shapes = np.reshape(np.meshgrid(*SHAPES), (3, -1))
    for reach in 2, 0.4, 0.05:  # km/s
        shifts = best + doppler * np.linspace(-reach, reach, 9)
        widths, opacities, wings = shapes[..., None, None, None]
        squares = np.square((offsets[near] + shifts[:, None, None]) / (doppler * widths))
        absorption = opacities * (np.exp(-squares) + wings / (1 + squares))
        terms = np.insert(absorption / (1 + absorption), 0, 1, axis=3) * weights[near, None]
        explained = np.square((profile * weights)[near] @ np.linalg.qr(terms).Q).sum(axis=2)
        best = shifts[explained.max(axis=0).argmax()]
        shapes = shapes[:, explained.max(axis=1).argsort()[-KEPT_SHAPES:]]
    return float(best)


def _slope(
    wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line], field: float
) -> float | None:
    """From a straight line and Lorentzian wings. None without continuum on both sides."""
    speeds = np.array([(wavelength / line.wavelength - 1) * LIGHT_SPEED for line in lines])
    far = _is_far(wavelength, lines, field)
    if min(np.count_nonzero(far & (side * speeds[0] > 0)) for side in (-1, 1)) < SIDE_POINTS:
        return None
    wings = (CONTINUUM / speeds[:, far]) ** 2
    terms = np.array([np.ones(far.sum()), wavelength[far] - wavelength.mean(), *wings]).T
    weights = np.ones(len(terms))
    for _ in range(20):  # toward least absolute deviations, which blends do not pull
        fit = np.linalg.lstsq(terms * weights[:, None], profile[far] * weights)[0]
        weights = (abs(profile[far] - terms @ fit) / profile.max() + 1e-4) ** -0.5
    return float(fit[1] / fit[0])
