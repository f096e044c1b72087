"""A surrogate that stokestui trained, and its folder on disk."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from stokestui.base.files import PathLike, named_errors, read_toml
from stokestui.learning.history import WEIGHTS, History, save_trained
from stokestui.settings.synchrotron import COEFFICIENTS
from stokestui.synchrotron.surrogate.approximator import Approximator
from stokestui.synchrotron.surrogate.description import SurrogateDescription
from stokestui.synchrotron.surrogate.folders import DESCRIPTION
from stokestui.synchrotron.surrogate.forward import Layers, forward, packed
from stokestui.synchrotron.surrogate.mappings import EXTRA_FEATURES, features_of, physical, terms_of


class Surrogate(Approximator):
    description: SurrogateDescription

    def __init__(
        self, description: SurrogateDescription, layers: Layers, history: History | None = None
    ):
        self.description, self.history = description, history or []
        self._layers, self._packed = layers, packed(layers)

    def unit_coefficients(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray:
        features = features_of(self.description.inputs, parameters)
        targets, values = forward(*self._packed, features), np.empty((8, features.shape[1]))
        terms = terms_of(features)
        for index, name in enumerate(COEFFICIENTS):
            output = self.description.outputs.get(name)
            values[index] = output.from_target(targets[index], terms) if output else np.nan
        return physical(values, parameters["theta"]).T

    def save(self, folder: PathLike) -> None:
        """Write surrogate.toml, model.safetensors and history.csv."""
        tensors = {
            f"{index}.{kind}": np.ascontiguousarray(array)
            for index, layer in enumerate(self._layers)
            for kind, array in zip(("weight", "bias"), layer, strict=True)
        }
        save_trained(folder, save(tensors), DESCRIPTION, self.description, self.history)


def read_surrogate(folder: Path) -> Surrogate:
    description = read_toml(folder / DESCRIPTION, SurrogateDescription)
    with named_errors(folder / WEIGHTS, f"it is damaged, or does not match {DESCRIPTION}"):
        tensors = load_file(folder / WEIGHTS)
        layers = [(tensors[f"{i}.weight"], tensors[f"{i}.bias"]) for i in range(len(tensors) // 2)]
        # The kernel checks no bounds.
        sizes = [len(description.inputs) + EXTRA_FEATURES, *(len(bias) for _, bias in layers)]
        if sizes[-1] != 8 or [w.shape for w, _ in layers] != list(
            zip(sizes[1:], sizes, strict=False)
        ):
            raise ValueError
        return Surrogate(description, layers)
