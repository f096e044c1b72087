"""A stack of dense layers from a Keras HDF5 file. Only names and numbers are read: nothing runs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.data.storage import lies_elsewhere, require_plausible

BATCH = 512  # points, whose hidden values stay in the cache
STACKS = ("NSModel", "Sequential")
LAYERS = ("Dense", "Activation", "Dropout", "InputLayer")  # the last two do nothing once trained
Step = Callable[[np.ndarray], np.ndarray]


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -x))


ACTIVATIONS: dict[str, Step] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "softplus": lambda x: np.logaddexp(0, x),
    "swish": lambda x: x * sigmoid(x),
    "silu": lambda x: x * sigmoid(x),
}


class Affine(NamedTuple):
    kernel: np.ndarray  # (in, out)
    bias: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values @ self.kernel + self.bias


class Stack(NamedTuple):
    steps: list[Step]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The one output (point) for inputs (point, input). It works in float32, as Keras does."""
        outputs = np.empty(len(inputs))
        for start in range(0, len(inputs), BATCH):
            values = inputs[start : start + BATCH].astype(np.float32)
            for step in self.steps:
                values = step(values)
            outputs[start : start + BATCH] = values[:, 0]
        return outputs


def read_stack(path: Path, inputs: int) -> Stack:
    """A network that Keras's `save` wrote, which must turn so many inputs into one number."""
    import h5py  # slow to import

    with named_errors(path, "it is damaged, cut short or not a Keras HDF5 file"):
        path.open("rb").close()  # for the system's own words, which h5py buries
        with h5py.File(path, locking=False) as file:
            steps, width = list[Step](), inputs
            for kind, settings in _layers(path, file):
                if kind == "Dense":
                    affine = _affine(path, file, settings, width)
                    steps.append(affine.apply)
                    width = len(affine.bias)
                if kind in ("Dense", "Activation"):
                    steps.append(_activation(path, settings["activation"]))
    if width != 1:
        raise InputError(f"{path}: gives {width} numbers, and a network of neurosynchro's gives 1")
    return Stack(steps)


def _layers(path: Path, file: Any) -> list[tuple[str, Any]]:
    """The kind and the settings of each."""
    if "model_config" not in file.attrs:
        raise InputError(f"{path}: describes no Keras model; weights alone are not enough")
    model = json.loads(file.attrs["model_config"])
    # Older versions of Keras give the list itself.
    listed = model["config"] if isinstance(model["config"], list) else model["config"]["layers"]
    layers = [(layer["class_name"], layer["config"]) for layer in listed]
    for kind, _ in layers:
        if kind == "Lambda":
            raise InputError(f"{path}: has a Lambda layer, which is code and is never run")
        if kind not in LAYERS:
            raise InputError(f"{path}: has a {kind!r} layer; only {', '.join(LAYERS)} are read")
    if model["class_name"] not in STACKS:
        raise InputError(f"{path}: is a {model['class_name']!r} model, not a Sequential one")
    return layers


def _activation(path: Path, name: object) -> Step:
    if not isinstance(name, str) or name not in ACTIVATIONS:
        raise InputError(
            f"{path}: has the activation {name!r:.40}; only {', '.join(ACTIVATIONS)} are read"
        )
    return ACTIVATIONS[name]


def _affine(path: Path, file: Any, settings: Any, given: int) -> Affine:
    group = file["model_weights"][settings["name"]]
    units = settings.get("units") or settings["output_dim"]  # as Keras 1 called it
    datasets = [group[name] for name in group.attrs["weight_names"]]
    if any(lies_elsewhere(dataset, file) for dataset in datasets):
        raise InputError(f"{path}: keeps its weights in other files, which are not read")
    wanted = [(given, units), (units,)] if settings.get("use_bias", True) else [(given, units)]
    if [dataset.shape for dataset in datasets] != wanted:
        raise InputError(
            f"{path}: the weights of {settings['name']!r} do not take {given} inputs to {units}"
            " outputs; was it trained for other parameters?"
        )
    require_plausible(path, wanted[0], datasets[0].dtype)
    kernel, *bias = (dataset[()].astype(np.float32, casting="same_kind") for dataset in datasets)
    if not all(np.isfinite(part).all() for part in (kernel, *bias)):
        raise InputError(f"{path}: has weights that are not finite; its training may have failed")
    return Affine(kernel, bias[0] if bias else np.zeros(units, np.float32))
