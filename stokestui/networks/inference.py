"""A model's answer for the pixels of a tile."""

import numpy as np
import torch

from stokestui.milne.physics import FIELDS
from stokestui.networks.features import Encoder, from_targets
from stokestui.networks.model import Model
from stokestui.observation import Observation, Spectra

BATCH = 1024  # its activations stay in the cache


class Predictor:
    """Applies a model to one observation, or refuses the pair. Any thread may use it."""

    def __init__(self, model: Model, observation: Observation) -> None:
        self._model, self._encoder = model, Encoder(model.description.grid, observation)

    def predict(self, spectra: Spectra) -> np.ndarray:
        """The fields of an Atmosphere, as (field, pixel). They mean nothing for invalid pixels."""
        torch.set_num_threads(1)  # tiles already run side by side
        rows = np.empty((FIELDS, len(spectra.valid)), np.float32)
        with torch.inference_mode(), np.errstate(all="ignore"):
            for start in range(0, rows.shape[1], BATCH):
                features, frame = self._encoder.encode(spectra.stokes[..., start : start + BATCH])
                targets = self._model.network(torch.from_numpy(features).contiguous()).numpy()
                rows[:, start : start + BATCH] = from_targets(targets, frame)
        return rows

    def distrusts(self, chi2: np.ndarray) -> np.ndarray:
        return chi2 > self._model.description.trusted_chi2
