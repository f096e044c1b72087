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
FAINT = 1e-5  # of a kernel's peak; its ends are cut there
UNEVEN = 0.05  # of a step, by which rounding may change one of an even grid


class Passband(NamedTuple):
    # Of light `offset` Å to the red of each tuning, which is given in Å from the line.
    transmission: Callable[[np.ndarray, np.ndarray], np.ndarray]
    reach: float  # Å


def response_of(
    psf: Psf,
    wavelength: np.ndarray,
    lines: Sequence[Line],
    width: float,
    grid: np.ndarray | None = None,
) -> Response:
    """`width` is the lines' usual Doppler width in km/s. `grid` is all the scan's wavelengths in
    their own order, if `wavelength` is a choice of them."""
    points = np.arange(len(wavelength))
    if isinstance(psf, bool):
        return Response(wavelength, points, np.ones_like(points), np.ones((len(points), 1)))
    if isinstance(psf, tuple) and not isinstance(psf[0], tuple):
        return _kernel_response(np.array(psf), wavelength, wavelength if grid is None else grid)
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


def _kernel_response(kernel: np.ndarray, wavelength: np.ndarray, grid: np.ndarray) -> Response:
    """The convolution with a kernel on the step of an even `grid`, which it extends at both ends.

    Interpolating between the kernel's few values would widen it.
    """
    step = (grid[-1] - grid[0]) / (len(grid) - 1)
    if abs(np.diff(grid) / step - 1).max() > UNEVEN:
        raise InputError(
            "psf: a kernel needs evenly spaced wavelengths; give two lists, of offsets in Å and of"
            " the values there"
        )
    if kernel.sum() <= 0 or not 0.25 <= kernel.argmax() / (len(kernel) - 1) <= 0.75:
        raise InputError("psf: a kernel needs a positive sum, and its peak near its middle")
    kernel = kernel / kernel.sum()
    # A kernel of even length has no middle value. Its zero may be either neighbour, or between.
    middle, centroid = (len(kernel) - 1) / 2, kernel @ np.arange(len(kernel))
    zero = (
        middle if len(kernel) % 2 else middle + np.clip(round(2 * (centroid - middle)), -1, 1) / 2
    )
    shifts = np.sign(step) * (zero - np.arange(len(kernel)))  # to where the light is from, in steps
    order, step = shifts.argsort(), abs(step)
    significant = np.flatnonzero(abs(kernel[order]) > FAINT * kernel.max())
    order = order[significant[0] : significant[-1] + 1]
    taps, shifts = kernel[order] / kernel[order].sum(), shifts[order]

    index = np.r_[0, np.rint(np.diff(wavelength) / step).cumsum()].astype(int)
    used = np.unique(index[:, None] + np.arange(len(taps)))
    places = used + shifts[0]
    internal = step * places + np.interp(places, index, wavelength - step * index)
    fwhm = _fwhm(_tabulated(step * np.r_[shifts[0] - 1, shifts, shifts[-1] + 1], np.pad(taps, 1)))
    count = np.full(len(index), len(taps))
    return Response(internal, used.searchsorted(index), count, np.tile(taps, (len(index), 1)), fwhm)


def _profile(psf: float | Filters | str | tuple, centre: float) -> Passband:
    if isinstance(psf, Filters):
        return _filters(psf, centre)
    if isinstance(psf, str):
        return _tabulated(*read_profile(expanded(psf), centre))
    if isinstance(psf, tuple):
        if len(psf[0]) != len(psf[1]):
            raise InputError(f"psf: has {len(psf[0])} offsets, and {len(psf[1])} values for them")
        offsets, values = np.array(psf)
        if np.all(np.diff(values) > 0) and np.all(offsets >= 0):
            raise InputError("psf: give the offsets in Å first, and then their values")
        return _tabulated(*_checked_profile("psf", offsets, values))
    sigma = psf / SIGMAS_PER_FWHM
    return Passband(lambda _, x: np.exp(-np.square(x / sigma) / 2), 4.5 * sigma)


def _tabulated(offsets: np.ndarray, values: np.ndarray) -> Passband:
    # A table shows where a sharp line lands, so it is light from the blue that its red holds.
    return Passband(lambda _, x: np.interp(-x, offsets, values, 0, 0), abs(offsets).max())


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
    return _checked_profile(path, offsets, values)


def _checked_profile(
    owner: Path | str, offsets: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In ascending order of the offsets, which are in Å."""
    if len(set(offsets)) < max(len(offsets), 3) or values.sum() <= 0:
        raise InputError(
            f"{owner}: a PSF needs three or more different offsets, and a positive sum"
        )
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
