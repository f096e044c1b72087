"""The names, units and flags of the maps."""

import math
import re
from collections.abc import Container, Mapping
from enum import IntFlag
from functools import cache
from typing import TYPE_CHECKING

from stokestui.settings.atmospheres import FILLING_FACTOR, PARAMETERS, atmosphere_among
from stokestui.settings.depths import PLANES

if TYPE_CHECKING:  # `--help` and `status` need these names, and no numerical library
    import numpy as np

Images = dict[str, "np.ndarray"]  # by name, each with one value for each pixel

FIELD = ("B", "INCLINATION", "AZIMUTH")
COMPONENTS = ("BX", "BY", "BZ")
HELIOGRAPHIC = ("BR", "BTHETA", "BPHI")
# Where the maps of the field are the pixels' averages: the share that it fills, and its strength.
SHARE, INTRINSIC = "FILLED_SHARE", "B_INTRINSIC"
# Of a fit with two components: the second's share, and the maps that each has of its own.
SECOND, OWN_TO_EACH = "SHARE_2", (*FIELD, "VLOS")
_REGION_UNITS = {"JZ": "mA/m2", "ALPHA": "1/Mm", "SHEAR": "deg"} | dict.fromkeys(
    ("BLOS", "BTHETA_POTENTIAL", "BPHI_POTENTIAL"), "G"
)
PRIVATE = "~"  # starts the names of what one pass of a method leaves for the next
TRAINED = "TRAINED"  # 1 in the pixels that the network which made the maps was trained on


class Flag(IntFlag):
    NO_DATA = 1
    NOT_CONVERGED = 2
    AT_BOUND = 4
    WEAK_AZIMUTH = 8
    NOT_TRUSTED = 16
    POOR_FIT = 32


FLAG_NAMES = {
    Flag.NO_DATA: "no data",
    Flag.NOT_CONVERGED: "not converged",
    Flag.AT_BOUND: "at a bound",
    Flag.WEAK_AZIMUTH: "signal too weak for an azimuth",
    Flag.NOT_TRUSTED: "network not trusted",
    Flag.POOR_FIT: "poor fit",
}


def fitted_names(maps: Container[str]) -> list[str]:
    """The parameters of the atmosphere that these maps are of, and last the filling factor.

    The map BOUND has one bit for each, in this order.
    """
    filling = SHARE if SHARE in maps else FILLING_FACTOR.name
    return [*(each.name for each in PARAMETERS[atmosphere_among(maps)]), filling]


def defining_names(maps: Container[str]) -> list[str]:
    """All the maps that the spectra follow from, with the filling factor last."""
    *own, filling = fitted_names(maps)
    own = [*dict.fromkeys([*own, *PLANES, "MU"] if "TEMPERATURE" in own else own)]
    if SECOND in maps:
        varying = [name for name in own if stem_of(name) in OWN_TO_EACH]
        own += [*(of_component(name, k) for k in (1, 2) for name in varying), SECOND]
    return [*own, filling]


def defining(maps: Images) -> Images:
    """Those of the `defining_names` that there are."""
    return {name: maps[name] for name in defining_names(maps) if name in maps}


def has_spectra(values: Mapping[str, float]) -> bool:
    """Whether one pixel's values hold a whole atmosphere."""
    needed = defining_names([name for name in values if name != SECOND])[:-1]
    return all(math.isfinite(values.get(name, math.nan)) for name in needed)


def of_component(name: str, number: int) -> str:
    """Such as B_1, B_1_ERR or B_1@-2.0."""
    stem = stem_of(name)
    return f"{stem}_{number}{name.removeprefix(stem)}"


def flag_name(flag: Flag, bound: int, maps: Container[str]) -> str:
    """`bound` is a value of the map BOUND, whose parameters are named."""
    held = [name for bit, name in enumerate(fitted_names(maps)) if bound >> bit & 1]
    named = held and flag == Flag.AT_BOUND
    return f"{FLAG_NAMES[flag]} of {', '.join(held)}" if named else FLAG_NAMES[flag]


def unit_of(name: str) -> str:
    """The FITS unit. Intensities are ratios to the quiet-Sun continuum and have none."""
    units = {each.name: each.unit for own in PARAMETERS.values() for each in own} | _REGION_UNITS
    return "G" if (stem := stem_of(name)) in COMPONENTS + HELIOGRAPHIC else units.get(stem, "")


@cache
def stem_of(name: str) -> str:
    """The quantity of which a map is the error, the flux density, the resolved version, a part or
    another depth."""
    plain = name.partition("@")[0].removesuffix("_ERR").removeprefix("FLUX_")
    return re.sub(r"(?<!^SHARE)_(RESOLVED|INTRINSIC|1|2)$", "", plain)


def meaning_of(name: str, maps: Container[str]) -> str:
    """Whether a map of the field is a strength or a flux density."""
    if unit_of(name) != "G":
        return ""
    if name.startswith("FLUX_"):
        return "flux density: filling factor times field"
    if name.startswith(("B_1", "B_2")):
        return "field strength of one component"
    if "FILLING_FACTOR" in maps or name.startswith(INTRINSIC):
        return "field strength in the magnetic part of the pixel"
    if SHARE in maps or SECOND in maps:
        return "flux density: the field averaged over the pixel"
    return "field filling the pixel: a flux density where it is weak"


def shown_unit(name: str) -> str:
    return unit_of(name).replace("Angstrom", "Å")
