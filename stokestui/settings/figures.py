"""The settings of a figure."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from stokestui.base.validation import Model, Positive, Real, either, within
from stokestui.settings.kinds import Index, Listed

MOST_ARROWS = 200  # along the longer side


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"{list(pair)} must be [lowest, highest]")
    return pair


def _about_zero(value: object) -> object:
    return (-abs(value), abs(value)) if isinstance(value, int | float) else value


Extent = Annotated[tuple[Real, Real], AfterValidator(_rising)]
Inches = Annotated[Positive, within(2.5, 20)]


class FigureSettings(Model, units={"size": "inch", "key_gauss": "G", "least_gauss": "G"}):
    name: str | None = None
    depth: Real | None = None
    pixel: tuple[Index, Index] | None = None  # x, y
    box: tuple[Extent, Extent] | None = None  # along x and y, in the units of the axes
    limits: Annotated[Extent, BeforeValidator(_about_zero)] | None = None
    colours: str | None = None
    arrows: Annotated[
        StrictBool | Annotated[int, Field(ge=2, le=MOST_ARROWS)] | None,
        either(f"true, false or a count from 2 to {MOST_ARROWS}"),
    ] = None
    key_gauss: Positive | None = None
    least_gauss: Annotated[Real, Field(ge=0)] | None = None
    contours: Annotated[StrictBool | str | None, either("true, false or a map's name")] = None
    levels: Annotated[tuple[Real, ...], Listed, Field(min_length=1, max_length=20)] | None = None
    size: Annotated[tuple[Inches, ...], Listed, Field(min_length=1, max_length=2)] | None = None
    dpi: Annotated[int, Field(ge=30, le=600)] = 300
    title: str | None = None
    note: str | None = None
