"""A model's answer for the pixels of a tile, checked against their spectra."""

import copy

import numpy as np
import torch

from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Flag, Images
from stokestui.fitting.errors import errors
from stokestui.fitting.fitter import Fitter
from stokestui.networks.description import LEAST_NOISE, ModelGrid
from stokestui.networks.features import Encoder, from_targets, snapped
from stokestui.networks.model import Model
from stokestui.solver.solution import GAIN, next_rows

BATCH = 1024  # its activations stay in the cache
NOISE_CHI2 = 2  # the part of a trusted χ² that is noise
NOISIER = 1.5  # times the noise of its training, from which a network is checked against a fit
ASTRAY_SIGMAS, ASTRAY_SHARE = 3, 0.05  # of the fit's error, and of its field


class Predictor:
    """Applies a model to one observation, or refuses the pair. Any thread may use it."""

    def __init__(self, model: Model, fitter: Fitter, device: str = "cpu") -> None:
        self._description, self.fitter, self._device = model.description, fitter, device
        self._network = copy.deepcopy(model.network).to(self._device).eval()
        self._encoder = Encoder(model.description.grid, fitter.observation, model.description.kind)
        self._noise_ratio = _noise_ratio(model.description.grid, fitter.observation)
        # A network's own misfit is a share of the signal, so it counts for more in cleaner data.
        excess = max(model.description.trusted_chi2 - NOISE_CHI2, 0) / self._noise_ratio**2
        self._trusted_chi2 = min(model.description.trusted_chi2, NOISE_CHI2) + excess

    def cards(self) -> Cards:
        return {}

    def predict(self, spectra: Spectra) -> np.ndarray:
        """The atmosphere's rows (row, pixel). They mean nothing for invalid pixels."""
        torch.set_num_threads(1)  # tiles already run side by side
        parts = []
        with torch.inference_mode(), np.errstate(all="ignore"):
            for start in range(0, len(spectra.valid), BATCH):
                stokes = spectra.stokes[..., start : start + BATCH]
                features, orientation = self._encoder.encode(stokes)
                given = torch.from_numpy(features).contiguous().to(self._device)
                targets = self._network(given).cpu().numpy()
                if self._description.kind == "cnn":
                    rows = from_targets(self.fitter.atmosphere, targets, orientation)
                    if self._description.light.finds_shares and self.fitter.light.finds_shares:
                        share = snapped(np.exp(targets[:, -1].clip(max=0)))
                        rows = np.vstack([rows[0] / share, rows[1:], share])
                    parts.append(rows)
                else:
                    parts.append(np.array([targets[:, 0], np.cos(targets[:, 1]), *targets.T[2:]]))
        # What the network does not give, such as a FILLING_FACTOR, is fitted around its answer.
        return self.fitter.fit_around(spectra, np.hstack(parts))

    def maps(self, spectra: Spectra, refine: bool | str) -> dict[str, np.ndarray]:
        fitter, answer = self.fitter, self.predict(spectra)
        if refine is True:
            maps = fitter.fitted_maps(spectra, answer)
            doubted = ~(maps["CHI2"] <= self._trusted_chi2)
        else:
            maps, doubted = self._checked(spectra, answer)
        doubted &= spectra.valid
        if not refine:
            maps["FLAGS"][doubted] |= Flag.NOT_TRUSTED.value
        elif doubted.any():  # from the solver's own guess, since the network's is what is in doubt
            again = fitter.fitted_maps(spectra._replace(valid=doubted))
            better = doubted & ~((maps["CHI2"] < again["CHI2"]) & (refine is True))
            maps = {name: np.where(better, again[name], maps[name]) for name in maps}
        return maps

    def _checked(self, spectra: Spectra, answer: np.ndarray) -> tuple[Images, np.ndarray]:
        """The answer's maps with their errors, and the pixels where it is in doubt."""
        maps, noise, steps = self.examine(spectra, answer)
        factors, doubted = self._description.error_factors, ~(maps["CHI2"] <= self._trusted_chi2)
        offsets = {name: factors.get(name, 1) * step for name, step in steps.items()}
        if self._noise_ratio > NOISIER:
            # Noise that it has never seen leads it astray and hides that in χ². A fit can tell.
            fitted = self.fitter.fitted_maps(spectra)
            offsets = distances({name: maps[name] for name in steps}, fitted)
            noise = {name: fitted[f"{name}_ERR"] for name in steps}
            doubted = ~(maps["CHI2"] <= self._description.trusted_chi2)
            for name in "B", "BZ":
                allowed = np.maximum(ASTRAY_SIGMAS * noise[name], ASTRAY_SHARE * fitted["B"])
                doubted |= offsets[name] > allowed
        errors = {f"{name}_ERR": half_width(noise[name], offsets[name]) for name in steps}
        return maps | errors, doubted

    def examine(self, spectra: Spectra, answer: np.ndarray) -> tuple[Images, Images, Images]:
        """The answer's maps, the errors that a fit would have, and the size of its next step."""
        solution = self.fitter.evaluate(spectra, answer)
        maps = self.fitter.maps(spectra, solution)
        ahead = self.fitter.parameters(spectra, next_rows(solution))
        at_best = maps["CHI2"] - solution[GAIN] / (4 * spectra.stokes.shape[1])
        noise = errors(solution, maps, at_best, spectra.frame.sense)
        return maps, {name: noise[f"{name}_ERR"] for name in ahead}, distances(ahead, maps)


def _noise_ratio(grid: ModelGrid, observation: Observation) -> float:
    """Of the observation to the training. A grid records no noise below LEAST_NOISE."""
    noise = float(observation.noise[1:].mean())
    return (max(noise, LEAST_NOISE) if grid.noise <= LEAST_NOISE else noise) / grid.noise


def distances(ours: Images, theirs: Images) -> Images:
    """Of each of our maps, with the azimuth on its nearer branch."""
    turned = abs(ours["AZIMUTH"] - theirs["AZIMUTH"]) > 90
    sign = np.where(turned, np.float32(-1), np.float32(1))
    gaps = {
        name: abs(ours[name] * (sign if name.endswith(("BX", "BY")) else 1) - theirs[name])
        for name in ours
    }
    return gaps | {"AZIMUTH": np.minimum(gaps["AZIMUTH"], 180 - gaps["AZIMUTH"])}


def half_width(noise: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Of the interval that holds 68% of a Gaussian whose centre is offset."""
    return np.maximum(np.sqrt(noise * noise + offset * offset), offset + 0.475 * noise)
