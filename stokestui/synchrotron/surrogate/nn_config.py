"""What neurosynchro's nn_config.toml says: how each parameter and result is rescaled."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from stokestui.base.files import read_toml
from stokestui.base.validation import Model
from stokestui.settings.synchrotron import COEFFICIENTS
from stokestui.synchrotron.surrogate.folders import NN_CONFIG, RESULTS
from stokestui.synchrotron.surrogate.keras import sigmoid
from stokestui.synchrotron.surrogate.mappings import Input
from stokestui.synchrotron.tables.table import Origin, read_origin

MapType = Literal["abs_log", "direct", "log", "logit", "neg_log", "ninth_root", "sign"]
Function = Callable[[np.ndarray], np.ndarray]
# Each map, and its way back.
_MAPS: dict[MapType, tuple[Function, Function]] = {
    "abs_log": (lambda p: np.log10(abs(p)), lambda x: 10**x),
    "direct": (lambda p: p, lambda x: x),
    "log": (np.log10, lambda x: 10**x),
    "logit": (lambda p: np.log(p / (1 - p)), sigmoid),
    "neg_log": (lambda p: np.log10(-p), lambda x: -(10**x)),
    "ninth_root": (lambda p: np.cbrt(np.cbrt(p)), lambda x: x**9),
    "sign": (np.sign, np.sign),
}
_NOT_PARAMETERS = ("nu", "B", "n_e", "outside", "threads")


class _Foreign(Model):
    @model_validator(mode="before")
    @classmethod
    def _pass_over_other_keys(cls, given: Any) -> Any:
        """As neurosynchro does. Most of them say how to train."""
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if key in cls.model_fields}


class Column(_Foreign):
    """A parameter or a result."""

    name: str
    maptype: MapType
    out_of_sample: Literal["ignore", "clip", "nan"] = "ignore"
    x_mean: float
    x_std: float
    phys_min: float
    phys_max: float
    norm_min: float
    norm_max: float

    def normalised(self, values: np.ndarray) -> np.ndarray:
        return (_MAPS[self.maptype][0](values) - self.x_mean) / self.x_std

    def physical(self, predicted: np.ndarray) -> np.ndarray:
        kept = predicted.clip(self.norm_min, self.norm_max)
        if self.out_of_sample == "clip":
            predicted = kept
        if self.out_of_sample == "nan":
            predicted = np.where(kept == predicted, predicted, np.nan)
        return _MAPS[self.maptype][1](predicted * self.x_std + self.x_mean)


class NnConfig(_Foreign):
    params: list[Column]
    results: list[Column]

    @model_validator(mode="before")
    @classmethod
    def _is_locked(cls, given: Any) -> Any:
        columns = given.get("params") if isinstance(given, Mapping) else None
        for column in columns if isinstance(columns, list) else ():
            if isinstance(column, Mapping) and "maptype" not in column:
                raise ValueError(
                    "a parameter has no maptype, so neurosynchro cannot read it either"
                )
            if isinstance(column, Mapping) and "x_mean" not in column:
                raise ValueError("lacks the ranges that `neurosynchro lock-domain-range` adds")
        return given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        params, results = ([own.name for own in part] for part in (self.params, self.results))
        for key, names, needed in ("params", params, ("s", "theta")), ("results", results, RESULTS):
            for name in *needed, *names:
                if names.count(name) != 1:
                    raise ValueError(f"{key} must have {name} once, not {names.count(name)} times")
        for own in self.params:
            if own.name in _NOT_PARAMETERS:
                raise ValueError(f"{own.name} cannot be one of the params")
            least = 0 if own.name == "s" else -np.inf
            if not (own.x_std and least < own.phys_min <= own.phys_max):
                raise ValueError(f"the range or the x_std of {own.name} is impossible")
        return self


class NeurosynchroDescription(NnConfig):
    """The configuration, with what a table.toml beside it says of the training set."""

    origin: Origin

    @property
    def distribution(self) -> str | None:
        return self.origin.distribution

    @property
    def inputs(self) -> dict[str, Input]:
        return {
            own.name: Input.model_construct(
                range=(own.phys_min, own.phys_max), log=own.maptype == "log" and own.phys_min > 0
            )
            for own in self.params
        }

    @property
    def outputs(self) -> tuple[str, ...]:
        return COEFFICIENTS


def read_nn_config(folder: Path, rho_q: str | None = None) -> NeurosynchroDescription:
    config = read_toml(folder / NN_CONFIG, NnConfig)
    return NeurosynchroDescription(**config.part(NnConfig), origin=read_origin(folder, rho_q))
