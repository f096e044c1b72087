"""The parameters of each atmosphere, which settings and views need without loading any physics."""

import math
from collections.abc import Container, Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import create_model, model_validator

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Model
from stokestui.settings.kinds import Range
from stokestui.settings.light import MIN_FILLING


class Parameter(NamedTuple):
    name: str  # of its map; in lower case, of its key in `bounds` and `fixed`
    unit: str  # as FITS spells it
    bounds: tuple[float, float]  # of a fit, by default
    limits: tuple[float, float] = (-math.inf, math.inf)  # of what is physical
    usual: float = 0  # for a simulated scene that has no pattern of it
    divides: bool = False  # the equations divide by it, so it must stay above 0


# Every atmosphere starts with these four: the field and the flow at its reference height.
SHARED = (
    Parameter("B", "G", (0, 6000), (0, math.inf)),
    Parameter("INCLINATION", "deg", (0, 180), (0, 180)),
    Parameter("AZIMUTH", "deg", (-math.inf, math.inf)),
    Parameter("VLOS", "km/s", (-30, 30)),
)
# And the solver adds this one at the end.
FILLING_FACTOR = Parameter("FILLING_FACTOR", "", (MIN_FILLING, 1), (MIN_FILLING, 1))

MOST_VMAC = 3  # km/s: the standard deviation of a Gaussian

MILNE_EDDINGTON, LTE = "milne-eddington", "lte"
PARAMETERS: dict[str, tuple[Parameter, ...]] = {
    MILNE_EDDINGTON: (
        *SHARED,
        Parameter("DOPPLER_WIDTH", "Angstrom", (0.001, 1), (0, math.inf), divides=True),
        Parameter("ETA0", "", (0.1, 120), (0, math.inf), divides=True),
        Parameter("DAMPING", "", (0, 10), (0, math.inf)),
        Parameter("S0", "", (0, 10)),
        Parameter("S1", "", (0, 10), (0, math.inf), divides=True),
    ),
    # The bounds of all but the last hold at every depth.
    LTE: (
        *SHARED,
        Parameter("TEMPERATURE", "K", (2500, 12000), (2000, 25000), divides=True),
        Parameter("VMIC", "km/s", (0, 5), (0, 30)),
        Parameter("VMAC", "km/s", (0, MOST_VMAC), (0, MOST_VMAC)),
    ),
}


def known_atmosphere(name: str) -> str:
    if name not in PARAMETERS:
        raise InputError(f"unknown atmosphere {name!r}; {suggestion(name, PARAMETERS)}")
    return name


def atmosphere_among(names: Container[str]) -> str:
    """The richest atmosphere that has all its parameters among these maps, or else the default."""
    whole = [key for key, own in PARAMETERS.items() if all(each.name in names for each in own)]
    return max(whole, key=lambda key: len(PARAMETERS[key]), default=MILNE_EDDINGTON)


class Bounds(Model):
    """The lowest and highest value of each parameter, in the units of the maps."""

    @model_validator(mode="before")
    @classmethod
    def _takes_map_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {key.lower(): value for key, value in given.items()}
        if "azimuth" in given:
            raise ValueError("the azimuth is periodic and takes no bounds")
        return given


@cache
def bounds_model(atmosphere: str) -> type[Bounds]:
    """`Bounds`, with a key for each parameter of an atmosphere."""
    every = *PARAMETERS[atmosphere], FILLING_FACTOR
    bounded = {each.name.lower(): each for each in every if each.name != "AZIMUTH"}

    def are_physical(bounds: Bounds) -> Bounds:
        for key, parameter in bounded.items():
            (low, high), (least, most) = getattr(bounds, key), parameter.limits
            if low < least or high > most:
                raise ValueError(f"{key} lies from {least:g} to {most:g}")
            if parameter.divides and high == 0:
                raise ValueError(f"{key} must be allowed above 0")
        return bounds

    keys: dict[str, Any] = {key: (Range, each.bounds) for key, each in bounded.items()}
    check: Any = model_validator(mode="after")(are_physical)
    units = {key: each.unit for key, each in bounded.items()}
    return create_model(
        "Bounds",
        __base__=Bounds,
        __validators__={"are_physical": check},
        __cls_kwargs__={"units": units},
        **keys,
    )
