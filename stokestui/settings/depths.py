"""The depths at which a stratified atmosphere is kept, and the nodes that a fit frees."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from stokestui.base.validation import Model

# In log τ at 5000 Å. A natural cubic spline through its values here is the whole atmosphere.
DEPTHS = (-4.0, -3.0, -2.5, -2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0)
REFERENCE_DEPTH = -1.0  # of the maps that have no depth in their names
LEAST_MU = 0.05  # nearer the limb, the atmosphere is not plane
STRATIFIED = ("B", "INCLINATION", "AZIMUTH", "VLOS", "TEMPERATURE", "VMIC")


def name_at(name: str, depth: float) -> str:
    """Such as B@-2.0 or B@-2.0_ERR."""
    stem = name.removesuffix("_ERR")
    return name if depth == REFERENCE_DEPTH else f"{stem}@{depth:+.1f}{name.removeprefix(stem)}"


def has_depth(name: str) -> bool:
    return "@" in name


PLANES = tuple(name_at(name, depth) for name in STRATIFIED for depth in DEPTHS)

Count = Annotated[int, Field(ge=1, le=len(DEPTHS), strict=True)]


class Nodes(Model):
    """How many values of each quantity are free: 1 is a constant, and 2 a straight line.

    Those that are left out suit the spectra.
    """

    b: Count | None = None
    inclination: Count | None = None
    azimuth: Count | None = None
    vlos: Count | None = None
    temperature: Count | None = None
    vmic: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _takes_map_names(cls, given: Any) -> Any:
        return (
            {str(k).lower(): v for k, v in given.items()} if isinstance(given, Mapping) else given
        )
