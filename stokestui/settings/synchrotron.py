"""The settings of coefficient tables and their surrogates."""

from collections.abc import Iterable
from math import pi
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Model
from stokestui.settings.kinds import Epochs, Range, Seed

COEFFICIENTS = ("j_I", "alpha_I", "j_Q", "alpha_Q", "j_V", "alpha_V", "rho_Q", "rho_V")
LEAST_FARADAY_S = 2  # nearer the first harmonic, the integral for ρ does not converge
MAX_ROWS = 50_000_000
ORIGIN = "table.toml"  # beside a table, or beside networks that neurosynchro trained on one


class TableParameter(NamedTuple):
    scale: Literal["lin", "log"]  # on which it is sampled
    usual: tuple[float, float]
    limits: tuple[float, float]  # of the exact calculation


PARAMETERS = {
    "s": TableParameter("log", (5, 5e7), (0.01, 1e12)),
    "theta": TableParameter("lin", (0.05, pi / 2), (0, pi / 2)),
    "p": TableParameter("lin", (1.5, 7), (0, 20)),
    "k": TableParameter("lin", (0, 3), (0, 10)),
    "theta_e": TableParameter("log", (1, 100), (1e-4, 1e6)),
    "kappa": TableParameter("lin", (3, 7), (2, 100)),
    "width": TableParameter("log", (1, 100), (1e-3, 1e6)),
}
DISTRIBUTIONS = {
    "power-law": ("p",),
    "pitchy-power-law": ("p", "k"),
    "thermal": ("theta_e",),
    "kappa": ("kappa", "width"),
}
MappingName = Literal["log", "neg_log", "log_log", "asinh", "direct"]
Convention = Literal["rimphony", "symphony"]


def parameters_of(distribution: str) -> tuple[str, ...]:
    if distribution not in DISTRIBUTIONS:
        choices = suggestion(distribution, DISTRIBUTIONS)
        raise InputError(f"unknown distribution {distribution!r}; {choices}")
    return DISTRIBUTIONS[distribution]


def check_names(given: Iterable[str], wanted: Iterable[str], complete: bool = True) -> None:
    given, wanted = list(given), list(wanted)
    if unknown := [name for name in given if name not in wanted]:
        raise InputError(f"there is no {unknown[0]!r} here; {suggestion(unknown[0], wanted)}")
    if complete and (missing := [name for name in wanted if name not in given]):
        raise InputError(f"give {' and '.join(missing)} too")


class TableSettings(Model, units={"ranges": {"theta": "rad"}}):
    distribution: str = "power-law"
    rows: Annotated[int, Field(ge=1, le=MAX_ROWS, strict=True)] = 100_000
    ranges: dict[str, Range] = Field(default_factory=dict)
    shared: Annotated[int, Field(ge=1, le=1000, strict=True)] = 5  # rows with one s and θ
    seed: Seed = 0

    @model_validator(mode="after")
    def _can_be_computed(self) -> Self:
        check_names(self.ranges, self.all_ranges(), complete=False)
        for name, (low, high) in self.ranges.items():
            least, most = PARAMETERS[name].limits
            if low < least or high > (most + 1e-4 if name == "theta" else most):
                hint = ": it is in radians, and symmetric about π/2" if name == "theta" else ""
                raise ValueError(f"ranges.{name} must lie from {least:g} to {most:g}{hint}")
        if self.all_ranges()["s"][0] < LEAST_FARADAY_S:
            raise ValueError(f"ranges.s must start at {LEAST_FARADAY_S} or more, where ρ is known")
        return self

    def all_ranges(self) -> dict[str, tuple[float, float]]:
        names = "s", "theta", *parameters_of(self.distribution)
        return {name: self.ranges.get(name, PARAMETERS[name].usual) for name in names}


class SurrogateSettings(Model):
    mappings: dict[str, MappingName] = Field(default_factory=dict)
    width: Annotated[int, Field(ge=8, le=512, multiple_of=8, strict=True)] = 64
    layers: Annotated[int, Field(ge=1, le=8, strict=True)] = 3
    epochs: Epochs | None = None
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    seed: Seed = 0

    @model_validator(mode="after")
    def _stay_physical(self) -> Self:
        for name in "j_I", "alpha_I":
            if self.mappings.get(name, "log") not in ("log", "log_log"):
                raise ValueError(f"mappings.{name} must be log or log_log, which keep it positive")
        return self
