"""Fields that fill only part of a pixel: where to look for one, and when to believe it."""

from typing import NamedTuple

import numpy as np

from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import COMPONENTS, INTRINSIC, SHARE, Images, stem_of
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.solver.solution import (
    CHI2,
    COST,
    GAIN,
    INTENSITY,
    best_rows,
    variances,
)
from stokestui.solver.stokes import COS_GAMMA, B

KILOGAUSS = 1500  # what an unresolved field is taken to be, at most
FIRST_SHARES = 0.03, 0.6  # the least and the most that a fit of one starts from
LEAST_GAIN = 14  # in the sum of squares; noise gives as much in one pixel of 10,000
LEAST_SIGNAL = 10  # squared, beyond what noise could give; a fainter field is unknown in any case
SURE_MISFIT = 150  # in the sum of squares, which the scatter of χ² does not hide
# Stray light and interlaced flows give a spot's spectra a share too. There it must halve χ².
SPOT = 0.85  # of the quiet Sun's continuum
SHARE_RANGE = 0.2  # the standard deviation of the shares that unresolved fields have
MOST_CHANCE = 2  # above 1, as the field turns ever faster toward small shares
DOUBTED = "B", "INCLINATION", *COMPONENTS, SHARE, INTRINSIC


def concentrated(rows: np.ndarray, filling: np.ndarray | float) -> np.ndarray:
    """The rows that give about the same weak signals from another share of the pixel."""
    b, cos_gamma, *between, share = rows
    with np.errstate(all="ignore"):
        gain = share / np.float32(filling)
        bz, bt = b * cos_gamma * gain, b * np.sqrt((1 - cos_gamma**2) * gain)
        strength = np.hypot(bz, bt)
        capped = np.minimum(strength, np.maximum(b, KILOGAUSS))
        return np.array([capped, bz / strength, *between, np.full_like(share, filling)])


def as_kilogauss(rows: np.ndarray) -> np.ndarray:
    """The rows of filled pixels, `concentrated` until their field is strong."""
    strength = np.square(rows[B] / KILOGAUSS)
    across = strength * (1 - rows[COS_GAMMA] ** 2) / 2
    share = across + np.sqrt(across * across + strength * rows[COS_GAMMA] ** 2)
    return concentrated(rows, share.clip(*FIRST_SHARES))


class Rival(NamedTuple):
    """The fit with a share, of some pixels that keep the fit without."""

    pixels: np.ndarray
    solution: np.ndarray
    chance: np.ndarray  # its odds, by which its errors count


class Shares:
    """For the pixels of one observation."""

    def __init__(self, observation: Observation, noise_floor: float, is_tempered: bool) -> None:
        """A tempered cost counts a χ² above 1 as noise already."""
        self._values, self._floor = np.count_nonzero(observation.weights), noise_floor
        self._is_tempered = is_tempered
        line = max(observation.lines.values(), key=lambda line: abs(line.splitting))
        width = observation.instrument.instrument.quiet_sun.width * line.wavelength / LIGHT_SPEED
        split = KILOGAUSS * abs(line.splitting) / np.hypot(width, 0.6 * observation.response.fwhm)
        # Of a line that is split wide, a filled pixel's guess is no guide.
        self.other_shares = (0.4, 0.04) if split > 2.5 else ()
        self.is_blind = bool(split < 1.5)  # even a strong field is seldom told from a weak one
        # Evaluations, after which a share must promise its gain. Fine spectra show that sooner.
        self.trial = 4 if self.is_blind or is_tempered else 3
        polarised = np.count_nonzero(observation.weights[1:])
        self._polarised_floor = polarised + 3 * np.sqrt(2 * polarised) - 3
        scale = observation.fit_weights[1:] / observation.noise[1:, None]
        self._precision = np.square(scale).astype(np.float32)
        # A rule of thumb for the misfit that a hidden share leaves, over the squared signal.
        telling = (split / 3.1) ** 12 + 1e-12
        self._hiding = self._polarised_floor + LEAST_SIGNAL, polarised + SURE_MISFIT / telling

    def worth_trying(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        """The filled pixels whose misfit calls for a share, or whose signal could hide one."""
        # Apart too, since the noise of I is often taken larger than it is.
        polarised = solution[CHI2] * self._values - solution[INTENSITY]
        misfit = (solution[CHI2] > self._floor) | (polarised > self._polarised_floor)
        in_spot = spectra.continuum < SPOT
        hides = (best_rows(solution)[B] < KILOGAUSS) & self._may_hide(spectra)
        wanted = np.where(in_spot, misfit & (solution[CHI2] > 2), misfit | hides)
        return wanted & (best_rows(solution)[-1] == 1)

    def _may_hide(self, spectra: Spectra) -> np.ndarray | bool:
        """Whether a field is seen, but too faintly for a share to spoil χ²."""
        faintest, strongest = self._hiding
        if faintest >= strongest:
            return False
        polarised = spectra.stokes[1:]
        signal = np.einsum("sw,swp,swp->p", self._precision, polarised, polarised)
        return (signal > faintest) & (signal < strongest)

    def least_gain(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        """In COST, that a share must bring to a filled pixel."""
        noise = 1 if self._is_tempered else np.maximum(solution[CHI2], 1)
        halved = np.log(2) if self._is_tempered else solution[CHI2] / 2
        least = LEAST_GAIN * noise / (self._values + LEAST_GAIN * (solution[CHI2] > self._floor))
        return np.where(spectra.continuum < SPOT, np.maximum(least, halved), least)

    def is_needless(self, solution: np.ndarray) -> np.ndarray:
        """The pixels with a share that is not clearly below 1."""
        filling, noise = best_rows(solution)[-1], np.maximum(solution[CHI2], 1)
        variance = variances(solution)[-1] * (1 if self._is_tempered else noise)
        return (filling < 1) & (np.square(1 - filling) < LEAST_GAIN * variance)

    def decide(
        self, spectra: Spectra, solution: np.ndarray, pixels: np.ndarray, partial: np.ndarray
    ) -> Rival:
        """Take the `partial` solution of these pixels and their `spectra`, where it is proved."""
        filled = solution.take(pixels, axis=1)
        gain, least = filled[COST] - partial[COST], self.least_gain(spectra, filled)
        proved = (gain > least) & (best_rows(partial)[-1] < 1)
        proof = (gain + partial[GAIN].clip(0) / self._values) / least  # it may not have ended
        solution[:, pixels[proved]] = partial[:, proved]
        # Bayes' factor. A share that had to be just so is the less likely for it.
        latitude = np.sqrt(abs(variances(partial)[-1])) / SHARE_RANGE
        chance = np.minimum(latitude * np.exp(LEAST_GAIN / 2 * proof.clip(max=1)), MOST_CHANCE)
        # A strong field cannot be packed tighter.
        chance *= np.minimum(2 - 2 * best_rows(filled)[B] / KILOGAUSS, 1)
        left = ~proved & (chance > 0.01) & (spectra.continuum >= SPOT)
        return Rival(pixels[left], partial[:, left], chance[left])


def add_doubt(doubt: Images, maps: Images, others: Images, rival: Rival) -> None:
    """Fill in the variances that the rival adds to some of the maps.

    `maps` and the rival's, the `others`, are of its pixels alone.
    """
    for name, variance in doubt.items():
        own, other = maps[name], others[name]
        gap = abs(other) - abs(own) if name in ("BX", "BY") else other - own  # across the fold
        with np.errstate(over="ignore", invalid="ignore"):  # of pixels whose field is unknown
            wider = np.maximum(others[f"{name}_ERR"] ** 2 - maps[f"{name}_ERR"] ** 2, 0)
            added = np.nan_to_num(rival.chance * (gap * gap + wider))
        variance[rival.pixels] = np.minimum(added, 1 if name == SHARE else KILOGAUSS**2)


def widened(maps: Images, doubt: Images) -> Images:
    """The maps, with these variances added to their errors at every depth."""
    errors, doubt = {}, {name: variance for name, variance in doubt.items() if variance.any()}
    for name in (name for name in maps if name.endswith("_ERR")):
        if (stem := name.removesuffix("_ERR").partition("@")[0]) in doubt:
            errors[name] = np.sqrt(maps[name] ** 2 + doubt[stem])
            if stem_of(name) == "INCLINATION":
                errors[name] = np.minimum(errors[name], 90)
    return maps | errors
