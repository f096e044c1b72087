"""What surrogate.toml says. Reading it needs neither numba nor torch."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stokestui.base.files import read_toml
from stokestui.base.validation import Model
from stokestui.settings.synchrotron import COEFFICIENTS, check_names
from stokestui.synchrotron.surrogate.folders import DESCRIPTION, NN_CONFIG, describing_file
from stokestui.synchrotron.surrogate.mappings import Input, Output
from stokestui.synchrotron.surrogate.nn_config import NeurosynchroDescription, read_nn_config


class Score(Model):
    """Relative errors on the held-out rows, or on those of another table."""

    median: float
    p95: float
    p99: float
    worst: float


class SurrogateDescription(Model):
    format: Literal[1] = 1
    distribution: str | None = None
    rows: int  # of the table
    held_out: int
    epochs: int
    inputs: dict[str, Input]
    outputs: Annotated[dict[str, Output], Field(min_length=1)]
    unused: dict[str, int]  # rows whose value could not be learnt from, by coefficient
    errors: dict[str, Score] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        check_names(self.outputs, COEFFICIENTS, complete=False)
        check_names(["s", "theta"], self.inputs, complete=False)
        for name, own in self.inputs.items():
            if (own.log or name == "s") and own.range[0] <= 0:
                raise ValueError(f"inputs.{name}.range must be positive")
        lengths = {
            len(part) for own in self.outputs.values() for part in (own.reference, own.trend)
        } | {len(own.bend.place) for own in self.outputs.values() if own.bend}
        if lengths != {math.comb(len(self.inputs) + 2, 2) + 1}:
            raise ValueError("its outputs do not match its inputs")
        return self


Description = SurrogateDescription | NeurosynchroDescription


def read_description(folder: Path) -> Description:
    if describing_file(folder).name == NN_CONFIG:
        return read_nn_config(folder)
    return read_toml(folder / DESCRIPTION, SurrogateDescription)
