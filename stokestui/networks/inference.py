"""A model's answer for the pixels of a tile, checked against their spectra."""

import copy

import numpy as np
import torch

from stokestui.milne import solver
from stokestui.milne.fitting import Fitter, errors
from stokestui.networks.features import TARGETS, Encoder, from_targets
from stokestui.networks.model import Model, best_device
from stokestui.observation import Observation, Spectra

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

    def distrusts(self, solution: np.ndarray) -> np.ndarray:
        return solution[solver.CHI2] > self._description.trusted_chi2

    def errors(
        self, solution: np.ndarray, maps: dict[str, np.ndarray], values: int
    ) -> dict[str, np.ndarray]:
        """The fit's own errors, and beside them the network's likely distance from that fit.

        The distance grows as the root of the χ² that a fit would still gain, by a factor that was
        measured on held-out pixels. `values` is the number of them in a pixel's spectra.
        """
        gain, factors = np.maximum(solution[solver.GAIN], 0), self._description.error_factors
        misfit = np.maximum(solution[solver.CHI2] - gain / values, 1)
        return errors(
            solution, maps, {name: misfit + gain * factor**2 for name, factor in factors.items()}
        )
