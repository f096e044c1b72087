"""A model's answer for the pixels of a tile, checked against their spectra."""

import copy

import numpy as np
import torch

from stokestui.milne import solver
from stokestui.milne.fitting import Fitter, errors
from stokestui.networks.features import TARGETS, Encoder, from_targets
from stokestui.networks.model import Model, best_device
from stokestui.observation import Observation, Spectra
from stokestui.quantities import Flag

BATCH = 1024  # its activations stay in the cache


class Predictor:
    """Applies a model to one observation, or refuses the pair. Any thread may use it."""

    def __init__(self, model: Model, observation: Observation, fitter: Fitter) -> None:
        self._description, self._fitter, self._device = model.description, fitter, best_device()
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
        if len(rows) == TARGETS:
            return rows
        # A model that gives only the field has the rest fitted around it.
        rows[1] = np.cos(rows[1])
        return self._fitter.fit_around(spectra, rows)

    def maps(self, spectra: Spectra, refine: bool | str) -> dict[str, np.ndarray]:
        fitter, answer = self._fitter, self.predict(spectra)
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
        """The answer as it is, with χ² and errors.

        To the errors that a fit would have, they add the network's likely distance from that fit.
        It grows as the root of the χ² that a fit would still gain, by a factor that was measured
        on held-out pixels.
        """
        solution = self._fitter.evaluate(spectra, answer)
        maps, gain = self._fitter.maps(spectra, solution), np.maximum(solution[solver.GAIN], 0)
        misfit = np.maximum(maps["CHI2"] - gain / (4 * spectra.stokes.shape[1]), 1)
        factors = self._description.error_factors.items()
        return maps | errors(solution, maps, {name: misfit + gain * f**2 for name, f in factors})
