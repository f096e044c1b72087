"""A model's answer for the pixels of a tile, checked against their spectra."""

import copy

import numpy as np
import torch

from stokestui.milne import solver
from stokestui.milne.errors import errors
from stokestui.milne.fitting import Fitter
from stokestui.networks.features import TARGETS, Encoder, from_targets
from stokestui.networks.model import Model
from stokestui.observation import Observation, Spectra
from stokestui.quantities import Flag

Images = dict[str, np.ndarray]
BATCH = 1024  # its activations stay in the cache


class Predictor:
    """Applies a model to one observation, or refuses the pair. Any thread may use it."""

    def __init__(
        self, model: Model, observation: Observation, fitter: Fitter, device: str = "cpu"
    ) -> None:
        self._description, self.fitter, self._device = model.description, fitter, device
        self._network = copy.deepcopy(model.network).to(self._device).eval()
        self._encoder = Encoder(model.description.grid, observation, model.description.kind)

    def predict(self, spectra: Spectra) -> np.ndarray:
        """The fields of an Atmosphere, as (field, pixel). They mean nothing for invalid pixels."""
        torch.set_num_threads(1)  # tiles already run side by side
        parts = []
        with torch.inference_mode(), np.errstate(all="ignore"):
            for start in range(0, len(spectra.valid), BATCH):
                features, frame = self._encoder.encode(spectra.stokes[..., start : start + BATCH])
                targets = (
                    self._network(torch.from_numpy(features).contiguous().to(self._device))
                    .cpu()
                    .numpy()
                )
                parts.append(
                    from_targets(targets, frame) if targets.shape[1] == TARGETS else targets.T
                )
        rows = np.hstack(parts)
        if len(rows) < TARGETS:
            rows[1] = np.cos(rows[1])
        # The filling factor, and all but the field of a published method, are fitted around it.
        return self.fitter.fit_around(spectra, rows)

    def maps(self, spectra: Spectra, refine: bool | str) -> dict[str, np.ndarray]:
        fitter, answer = self.fitter, self.predict(spectra)
        maps = (
            fitter.fitted_maps(spectra, answer)
            if refine is True
            else self._checked(spectra, answer)
        )
        doubted = spectra.valid & ~(maps["CHI2"] <= self._description.trusted_chi2)
        if not refine:
            maps["FLAGS"][doubted] |= Flag.NOT_TRUSTED.value
        elif doubted.any():  # from the solver's own guess, since the network's is what is in doubt
            again = fitter.fitted_maps(spectra._replace(valid=doubted), fitter.guess(spectra))
            better = doubted & ~((maps["CHI2"] < again["CHI2"]) & (refine is True))
            maps = {name: np.where(better, again[name], maps[name]) for name in maps}
        return maps

    def _checked(self, spectra: Spectra, answer: np.ndarray) -> dict[str, np.ndarray]:
        maps, noise, steps = self.examine(spectra, answer)
        factors = self._description.error_factors
        return maps | {
            f"{name}_ERR": half_width(noise[name], factors.get(name, 1) * steps[name])
            for name in steps
        }

    def examine(self, spectra: Spectra, answer: np.ndarray) -> tuple[Images, Images, Images]:
        """The answer's maps, the errors that a fit would have, and the size of its next step."""
        solution = self.fitter.evaluate(spectra, answer)
        maps = self.fitter.maps(spectra, solution)
        ahead = self.fitter.parameters(spectra, solution[solver.NEXT :])
        at_best = maps["CHI2"] - solution[solver.GAIN] / (4 * spectra.stokes.shape[1])
        noise = errors(solution, maps, at_best, spectra.frame.sense)
        return maps, {name: noise[f"{name}_ERR"] for name in ahead}, distances(ahead, maps)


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
