"""The settings of a region, and the names and units of its indices."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from stokestui.base.validation import Model, within
from stokestui.settings import Crop
from stokestui.settings.depths import DEPTHS
from stokestui.settings.kinds import Range

SHARP_PIXEL = 0.03  # degrees
Number = Annotated[float, Field(strict=True)]


class Index(NamedTuple):
    unit: str
    meaning: str


INDICES = {
    "USFLUX": Index("Mx", "Unsigned flux"),
    "MEANGAM": Index("deg", "Mean angle from the vertical"),
    "MEANGBT": Index("G/pixel", "Mean gradient of the strength"),
    "MEANGBZ": Index("G/pixel", "Mean gradient of Bz"),
    "MEANGBH": Index("G/pixel", "Mean gradient of Bh"),
    "MEANJZD": Index("mA/m²", "Mean vertical current density"),
    "TOTUSJZ": Index("A", "Unsigned vertical current"),
    "MEANALP": Index("1/Mm", "Mean twist"),
    "MEANJZH": Index("G²/m", "Mean current helicity"),
    "TOTUSJH": Index("G²/m", "Unsigned current helicity"),
    "ABSNJZH": Index("G²/m", "Absolute net current helicity"),
    "SAVNCPP": Index("A", "Net current of each polarity"),
    "MEANPOT": Index("erg/cm³", "Mean excess energy density"),
    "TOTPOT": Index("erg/cm", "Total excess energy density"),
    "MEANSHR": Index("deg", "Mean shear angle"),
    "SHRGT45": Index("%", "Area with a shear over 45 deg"),
    "R_VALUE": Index("log G", "Flux near the inversion line"),
}
# The same against the true potential field, which the SHARP pipeline's is not.
TRUE_INDICES = {
    f"{key}_TRUE": INDICES[key]._replace(meaning="With the true potential field")
    for key in ("MEANPOT", "TOTPOT", "MEANSHR", "SHRGT45")
}
ALL_INDICES = INDICES | TRUE_INDICES

_UNITS = {
    "longitude": "deg",
    "latitude": "deg",
    "pixel": "deg",
    "scale": "arcsec",
    "threshold": "G",
}


class RegionSettings(Model, units=_UNITS):
    box: Crop | None = None  # in the pixels of the maps
    longitude: Range | None = None  # from the central meridian, positive to the west
    latitude: Range | None = None
    mask: str | None = None
    threshold: Annotated[Number, within(0, 1e4)] | None = None
    pixel: Annotated[Number, within(1e-3, 1)] | None = None
    scale: Annotated[Number, within(1e-3, 100)] | None = None  # of maps with no pointing
    depth: Annotated[Number, within(DEPTHS[0], DEPTHS[-1])] | None = None

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if (self.longitude is None) != (self.latitude is None):
            raise ValueError("give both `longitude` and `latitude`")
        if self.longitude and self.latitude:
            if self.box:
                raise ValueError("give a `box`, or `longitude` and `latitude`, but not both")
            if max(map(abs, (*self.longitude, *self.latitude))) > 90:
                raise ValueError(
                    "`longitude` counts from the central meridian and `latitude` from the equator,"
                    " so both lie within ±90°"
                )
        return self
