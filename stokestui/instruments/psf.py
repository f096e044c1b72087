"""The spectral PSF, as weights on an internal grid of wavelengths."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import has_ending, is_fits
from stokestui.base.units import factor, ratio
from stokestui.base.validation import LARGEST
from stokestui.data.fits.images import named_image
from stokestui.data.response import SIGMAS_PER_FWHM, Response, internal_step, responses
from stokestui.instruments.columns import read_columns
from stokestui.settings.files import expanded
from stokestui.settings.instruments import Filters, Psf
from stokestui.settings.lines import LIGHT_SPEED, Line

WIDEST = 60  # km/s of FWHM
WIDEST_ANGSTROMS = 3.5  # which is that wide at 1.56 µm, and far less than any PSF in mÅ
FARTHEST = 3000  # km/s from the centre
MAX_NODES = 2001


class Passband(NamedTuple):
    # Of light `offset` Å to the red of each tuning, which is given in Å from the line.
    transmission: Callable[[np.ndarray, np.ndarray], np.ndarray]
    reach: float  # Å


def response_of(psf: Psf, wavelength: np.ndarray, lines: Sequence[Line], width: float) -> Response:
    """`width` is the lines' usual Doppler width in km/s."""
    points = np.arange(len(wavelength))
    if isinstance(psf, bool):
        return Response(wavelength, points, np.ones_like(points), np.ones((len(points), 1)))
    centre = lines[0].wavelength
    profile, doppler = _profile(psf, centre), centre / LIGHT_SPEED
    if (fwhm := _fwhm(profile)) > WIDEST * doppler:
        raise InputError(f"psf: is {fwhm:.3g} Å wide, far more than any line; give it in Å, not mÅ")

    if profile.reach > FARTHEST * doppler:
        raise InputError(
            f"psf: reaches {profile.reach:.3g} Å from its centre; give it in Å, not mÅ"
        )

    step = internal_step(lines, width, fwhm)
    nodes = min(2 * int(profile.reach / min(step / 3, fwhm / 12)) + 1, MAX_NODES)
    offset = np.linspace(-profile.reach, profile.reach, nodes)
    seen = wavelength[:, None] + offset
    light = profile.transmission(wavelength[:, None] - centre, offset) * np.ones_like(seen)
    if not np.all((total := light.sum(axis=1, keepdims=True)) > 0):
        raise InputError("psf: passes no light at some of the wavelengths")
    return responses(seen[None], light / total, lines, width, fwhm)[0]


def _profile(psf: float | Filters | str, centre: float) -> Passband:
    if isinstance(psf, Filters):
        return _filters(psf, centre)
    if isinstance(psf, str):
        offsets, values = read_profile(expanded(psf), centre)
        # The file shows where a sharp line lands, so it is light from the blue that its red holds.
        return Passband(lambda _, x: np.interp(-x, offsets, values, 0, 0), abs(offsets).max())
    sigma = psf / SIGMAS_PER_FWHM
    return Passband(lambda _, x: np.exp(-np.square(x / sigma) / 2), 4.5 * sigma)


def _filters(filters: Filters, centre: float) -> Passband:
    plates = filters.etalons_at(centre)
    etalons = [(centre**2 / (2e4 * gap), 4 * r / (1 - r) ** 2) for gap, r in plates]

    def transmission(tuning: np.ndarray, offset: np.ndarray) -> np.ndarray:
        stages = [1 / (1 + f * np.sin(np.pi * offset / period) ** 2) for period, f in etalons]
        stages += [np.cos(np.pi * offset / period) ** 2 for period in filters.tuned]
        detuning = tuning + offset + centre - (filters.centre or centre)
        stages += [np.cos(np.pi * detuning / period) ** 2 for period in filters.fixed]
        return np.prod(np.broadcast_arrays(*stages), axis=0)

    # A prefilter is taken to block all but one period of the widest stage.
    periods = *(period for period, _ in etalons), *filters.tuned, *filters.fixed
    return Passband(transmission, max(periods) / 2)


def read_profile(path: Path, centre: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Offsets in Å and values, from text or from the PSF extension of a simulated cube.

    Offsets may be Doppler speeds if the wavelength of the line, `centre`, is given.
    """
    table: np.ndarray = np.empty(0)
    unit = ""
    if not is_fits(path):
        columns = read_columns(path)
        table, unit = columns.values.T, columns.unit()
    elif image := named_image(path, "PSF"):
        table, unit = image.read(dtype=float), image.bunit
    if table.ndim != 2 or len(table) != 2 or not np.all(abs(table) < LARGEST):
        raise InputError(f"{path}: a PSF has two columns of numbers: offsets in Å, and values")
    offsets, values = table
    if not unit and has_ending(path, (".psf",)) and _is_too_wide(offsets, values):
        unit = "mA"  # SIR's
    if unit and centre and (speed := ratio(unit, "km/s")):
        offsets = offsets * speed * centre / LIGHT_SPEED
    else:
        offsets = offsets * factor(unit, "Angstrom", f"{path}: the offsets")
    if len(set(offsets)) < max(len(offsets), 3) or values.sum() <= 0:
        raise InputError(f"{path}: a PSF needs three or more different offsets, and a positive sum")
    if offsets.min() > np.ptp(offsets):  # wavelengths, and not offsets
        offsets = offsets - offsets[values.argmax()]
    order = np.argsort(offsets)
    return offsets[order], values[order]


def _is_too_wide(offsets: np.ndarray, values: np.ndarray) -> bool:
    """Whether the offsets cannot be in Å."""
    order = np.argsort(offsets)
    area = np.gradient(offsets[order]) @ values[order] if len(order) > 1 else 0
    return bool(area > WIDEST_ANGSTROMS * values.max())


def _fwhm(profile: Passband) -> float:
    offset, step = np.linspace(-profile.reach, profile.reach, 40_001, retstep=True)
    values = profile.transmission(np.zeros(1), offset)
    return float(np.count_nonzero(values >= values.max() / 2) * step)
