"""The SHARP indices of maps on a CEA grid, as HMI's pipeline defines them.

Where it counts in pixels, these are its own of 0.03°, whatever the grid's. An error takes the
observed pixels as independent.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from stokestui.data.ephemeris import observer_cards, solar_radius
from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps
from stokestui.data.wcs import ARCSEC
from stokestui.regions import currents
from stokestui.regions.currents import AMPERES, slope, slope_variance
from stokestui.regions.surfaces import AU, day_of
from stokestui.settings.regions import SHARP_PIXEL

LEAST_HORIZONTAL = 100  # G, for MEANGAM
STRONG_SHEAR = 45  # degrees
GREEN_REACH, GREEN_DEPTH = 10, 1e-3  # pixels
R_PIXEL = 4 * SHARP_PIXEL  # degrees: the 2″ of MDI, for which R was defined
R_FIELD = 150  # G
R_SIGMA, R_REACH = 10 / 2.3548, 20  # its pixels


class Estimate(NamedTuple):
    """Either is NaN if it is not known."""

    value: float
    error: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(factor * self.value, factor * self.error)


Estimates = Iterator[tuple[str, Estimate]]


def sharp_indices(maps: Maps) -> dict[str, Estimate]:
    """Of the maps that `to_cea` gives."""
    field, counted = currents.field_of(maps), maps["MASK"] > 0
    variances = currents.variances_of(maps)
    pixel = maps.cards["CDELT1"]
    metres, size = solar_radius(maps.cards) * math.radians(pixel), pixel / SHARP_PIXEL
    # Noise that neighbours share adds up in a sum of values, and cancels as much in their slopes.
    sharing = maps.cards.get("OVERSAMP", 1)
    inside, own = field[:, counted], sharing * variances[:, counted]
    area = (100 * metres) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        curl = currents.curl(field)[counted], currents.curl_variance(variances)[counted]
        theirs = _pipeline_potential(field[2])[:, counted] / size
        true = np.array([maps["BPHI_POTENTIAL"][counted], -maps["BTHETA_POTENTIAL"][counted]])
        found = {
            "USFLUX": _total(abs(inside[2]), own[2]).times(area),
            "MEANGAM": _inclination(inside, own),
            **{key: mean.times(1 / size) for key, mean in _gradients(field, variances, counted)},
            **dict(_currents(inside[2], own[2], *curl, metres, size, _arcsec(maps.cards))),
            **dict(_departures(inside, own, theirs, area)),
            "R_VALUE": _r_value(maps, pixel, sharing),
        }
        return found | {f"{key}_TRUE": each for key, each in _departures(inside, own, true, area)}


def _total(values: np.ndarray, variances: np.ndarray) -> Estimate:
    known = np.isfinite(values)
    spread = variances[known & np.isfinite(variances)]
    if not known.any():
        return Estimate(math.nan if values.size else 0, math.nan)
    return Estimate(
        float(values[known].sum()), math.sqrt(spread.sum()) if spread.size else math.nan
    )


def _mean(values: np.ndarray, variances: np.ndarray) -> Estimate:
    count = np.count_nonzero(np.isfinite(values))
    return _total(values, variances).times(1 / count if count else math.nan)


def _length(field: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length of a vector, and its variance."""
    squared = (field**2).sum(axis=0)
    return np.sqrt(squared), (field**2 * variances).sum(axis=0) / squared


def _inclination(field: np.ndarray, variances: np.ndarray) -> Estimate:
    horizontal, spread = _length(field[:2], variances[:2])
    angle = np.where(horizontal > LEAST_HORIZONTAL, np.arctan2(horizontal, abs(field[2])), np.nan)
    variance = (field[2] ** 2 * spread + horizontal**2 * variances[2]) / (field**2).sum(0) ** 2
    return _mean(angle, variance).times(math.degrees(1))


def _gradients(field: np.ndarray, variances: np.ndarray, counted: np.ndarray) -> Estimates:
    for key, (image, variance) in {
        "MEANGBT": _length(field, variances),
        "MEANGBZ": (field[2], variances[2]),
        "MEANGBH": _length(field[:2], variances[:2]),
    }.items():
        slopes = np.array([slope(image, axis)[counted] for axis in (0, 1)])
        spreads = np.array([slope_variance(variance, axis)[counted] for axis in (0, 1)])
        yield key, _mean(*_length(slopes, spreads))


def _currents(
    bz: np.ndarray,
    bz_variance: np.ndarray,
    curl: np.ndarray,
    curl_variance: np.ndarray,
    metres: float,
    size: float,
    arcsec: float,
) -> Estimates:
    """`curl` is in G a pixel, and `size` is the pixel over the pipeline's, which has `arcsec`."""
    yield "MEANJZD", _mean(curl, curl_variance).times(1e3 * AMPERES / metres)
    yield "TOTUSJZ", _total(abs(curl), curl_variance).times(AMPERES * metres)

    helicity, weight = bz * curl, np.sum(bz**2, where=np.isfinite(curl))
    alpha = np.nansum(helicity) / weight
    spread = bz**2 * curl_variance + (curl - 2 * alpha * bz) ** 2 * bz_variance
    yield "MEANALP", _total(helicity, spread).times(float(1e6 / metres / weight))

    spread = bz**2 * curl_variance + curl**2 * bz_variance
    net = _total(helicity, spread).times(size**2 / metres)
    yield "MEANJZH", _mean(helicity, spread).times(1 / metres)
    yield "TOTUSJH", _total(abs(helicity), spread).times(size**2 / metres)
    yield "ABSNJZH", net._replace(value=abs(net.value))

    # With each polarity's sign, the sum is that of the two moduli.
    signs = [np.sign(np.nansum(curl[side])) for side in (bz > 0, bz <= 0)]
    nets = _total(np.where(bz > 0, *signs) * curl, curl_variance)
    yield "SAVNCPP", nets.times(AMPERES * metres / arcsec**2)  # the pipeline's is per arcsec²


def _arcsec(cards: Cards) -> float:
    """The pipeline's pixel, as seen from the Earth on that day."""
    day = day_of(cards)
    distance = AU if math.isnan(day) else observer_cards(day, {})["DSUN_OBS"]
    return solar_radius(cards) * math.radians(SHARP_PIXEL) / distance / ARCSEC


def _pipeline_potential(bz: np.ndarray) -> np.ndarray:
    """(2, y, x). Its Green's function is so shallow that this is nearly minus the slope of Bz."""
    y, x = np.mgrid[-GREEN_REACH:GREEN_REACH, -GREEN_REACH:GREEN_REACH]
    green = GREEN_DEPTH / np.sqrt(x**2 + y**2 + GREEN_DEPTH**2)
    scalar = ndimage.correlate(np.nan_to_num(bz), green, mode="constant")
    scalar[np.isnan(bz)] = np.nan
    return -np.array([slope(scalar, 1), slope(scalar, 0)])


def _departures(
    field: np.ndarray, variances: np.ndarray, horizontal: np.ndarray, area: float
) -> Estimates:
    """How far the field lies from a potential one with these horizontal components."""
    excess = (field[:2] - horizontal) ** 2
    energy = excess.sum(0) / (8 * math.pi), (excess * variances[:2]).sum(0) / (4 * math.pi) ** 2
    yield "MEANPOT", _mean(*energy)
    yield "TOTPOT", _total(*energy).times(area)

    potential = np.array([*horizontal, field[2]])
    angle = currents.shear(field, potential)
    spread = np.minimum(currents.shear_variance(field, potential, variances), 90**2)
    yield "MEANSHR", _mean(angle, spread)
    chance = special.ndtr((angle - STRONG_SHEAR) / np.sqrt(spread))
    sheared = np.where(np.isnan(angle), np.nan, angle > STRONG_SHEAR)
    yield "SHRGT45", _mean(sheared, chance * (1 - chance)).times(100)


def _r_value(maps: Maps, pixel: float, sharing: float) -> Estimate:
    """Schrijver's R: the log of the flux near places where strong opposite polarities meet."""
    name, step = "BLOS" if "BLOS" in maps else "BR", R_PIXEL / pixel
    picked = np.ix_(
        *((step * np.arange(length / step // 1) + 1e-6).astype(int) for length in maps.shape)
    )
    los = np.nan_to_num(np.where(maps["REGION"][picked] > 0, maps[name][picked], 0), nan=0)
    positive, negative = (ndimage.maximum_filter(side * los > R_FIELD, 3) for side in (1, -1))
    line = (positive & negative).astype(float)
    near = ndimage.gaussian_filter(line, R_SIGMA, mode="constant", radius=R_REACH)
    error = maps[f"{name}_ERR"][picked] if f"{name}_ERR" in maps else np.nan
    total = _total(near * abs(los), (near * (los != 0) * error) ** 2 * max(sharing / step**2, 1))
    if total.value < 1:
        return Estimate(0, 0 * total.error)
    return Estimate(math.log10(total.value), total.error / total.value / math.log(10))
