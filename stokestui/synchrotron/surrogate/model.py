"""A trained surrogate: its folder on disk, and its coefficients in physical units."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from safetensors.numpy import load_file, save

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, named_errors
from stokestui.base.parallel import in_order
from stokestui.learning.history import WEIGHTS, History, save_trained
from stokestui.settings.synchrotron import COEFFICIENTS, check_names
from stokestui.synchrotron.calculation.scaling import broadcast, points_of
from stokestui.synchrotron.surrogate.description import (
    DESCRIPTION,
    SurrogateDescription,
    read_description,
)
from stokestui.synchrotron.surrogate.forward import Layers, forward, packed
from stokestui.synchrotron.surrogate.mappings import EXTRA_FEATURES, features_of, physical, terms_of

Outside = Literal["nan", "clip", "raise"]
CHUNK = 16_384  # points, whose arrays stay in the cache
SLACK = 1e-6  # of a range's end, since s is found from B by constants that codes round


class Evaluation(NamedTuple):
    coefficients: np.ndarray
    out_of_range: np.ndarray


class Surrogate:
    def __init__(
        self, description: SurrogateDescription, layers: Layers, history: History | None = None
    ):
        self.description, self.history = description, history or []
        self._layers, self._packed = layers, packed(layers)

    def __repr__(self) -> str:
        ranges = (
            f"{n} {own.range[0]:.4g} to {own.range[1]:.4g}"
            for n, own in self.description.inputs.items()
        )
        return f"<Surrogate: {', '.join(ranges)}>"

    @checked_keywords
    def coefficients(
        self,
        *,
        nu: ArrayLike,
        B: ArrayLike,
        n_e: ArrayLike,
        theta: ArrayLike,
        outside: Outside = "nan",
        threads: int | None = None,
        **parameters: ArrayLike,
    ) -> np.ndarray:
        """The eight coefficients (..., 8) in cgs units, in the order of `exact`.

        nu (Hz), B (G), n_e (cm⁻³), theta (rad) and the distribution's parameters all broadcast.
        A point outside the table's ranges is NaN. `outside` may instead "clip" it, or "raise".
        """
        return self.evaluate(
            nu=nu, B=B, n_e=n_e, theta=theta, outside=outside, threads=threads, **parameters
        ).coefficients

    @checked_keywords
    def evaluate(
        self,
        *,
        nu: ArrayLike,
        B: ArrayLike,
        n_e: ArrayLike,
        theta: ArrayLike,
        outside: Outside = "nan",
        threads: int | None = None,
        **parameters: ArrayLike,
    ) -> Evaluation:
        """What `coefficients` gives, with a flag for each point that is out of range."""
        inputs = self.description.inputs
        check_names(parameters, (name for name in inputs if name not in ("s", "theta")))
        if outside not in ("nan", "clip", "raise"):
            raise InputError(f"outside = {outside!r}: choose from nan, clip, raise")
        arrays, shape = broadcast({"nu": nu, "B": B, "n_e": n_e, "theta": theta, **parameters})
        result = Evaluation(np.empty((*shape, 8)), np.zeros(shape, bool))
        coefficients, flags = result.coefficients.reshape(-1, 8), result.out_of_range.reshape(-1)

        def compute(start: int) -> None:
            span = slice(start, start + CHUNK)
            points, kept = points_of({name: a[span] for name, a in arrays.items()}), {}
            for name, own in inputs.items():
                given, (low, high) = points.parameters[name], own.range
                kept[name] = np.fmax(np.fmin(given, high), low)
                beyond = ~((abs(kept[name] - given) <= SLACK * abs(kept[name])) | points.empty)
                if outside == "raise" and beyond.any():
                    raise InputError(
                        f"{name} = {given[beyond][0]:g} is outside {low:g} to {high:g}"
                    )
                flags[span] |= beyond
            unit = self.unit_coefficients(kept)
            unit[flags[span] if outside == "nan" else np.isnan(sum(points.parameters.values()))] = (
                np.nan
            )
            coefficients[span] = points.scale(unit)

        list(in_order(compute, range(0, len(flags), CHUNK), threads))
        return result

    def unit_coefficients(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray:
        """Coefficients (point, 8) at 1 Hz and 1 cm⁻³, of parameters within range."""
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


def load(folder: PathLike) -> Surrogate:
    """The surrogate that `Surrogate.save` wrote to a folder."""
    folder = Path(folder).expanduser()
    description = read_description(folder)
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
