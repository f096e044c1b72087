"""The names, units and flags of the maps."""

from collections.abc import Container
from enum import IntFlag

from stokestui.settings.atmospheres import FILLING_FACTOR, PARAMETERS, atmosphere_among
from stokestui.settings.depths import PLANES

FIELD = ("B", "INCLINATION", "AZIMUTH")
COMPONENTS = ("BX", "BY", "BZ")
HELIOGRAPHIC = ("BR", "BTHETA", "BPHI")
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
    return [each.name for each in (*PARAMETERS[atmosphere_among(maps)], FILLING_FACTOR)]


def defining_names(maps: Container[str]) -> list[str]:
    """All the maps that the spectra follow from, with the filling factor last."""
    *own, filling = fitted_names(maps)
    return [*dict.fromkeys([*own, *PLANES, "MU"] if "TEMPERATURE" in own else own), filling]


def flag_name(flag: Flag, bound: int, maps: Container[str]) -> str:
    """`bound` is a value of the map BOUND, whose parameters are named."""
    held = [name for bit, name in enumerate(fitted_names(maps)) if bound >> bit & 1]
    named = held and flag == Flag.AT_BOUND
    return f"{FLAG_NAMES[flag]} of {', '.join(held)}" if named else FLAG_NAMES[flag]


def unit_of(name: str) -> str:
    """The FITS unit. Intensities are ratios to the quiet-Sun continuum and have none."""
    units = {each.name: each.unit for own in PARAMETERS.values() for each in own}
    return "G" if (stem := stem_of(name)) in COMPONENTS + HELIOGRAPHIC else units.get(stem, "")


def stem_of(name: str) -> str:
    """The quantity of which a map is the error, the flux density, the resolved version or another
    depth."""
    return (
        name.partition("@")[0].removesuffix("_ERR").removesuffix("_RESOLVED").removeprefix("FLUX_")
    )


def meaning_of(name: str, maps: Container[str]) -> str:
    """Whether a map of the field is a strength or a flux density."""
    if unit_of(name) != "G":
        return ""
    if name.startswith("FLUX_"):
        return "flux density: filling factor times field"
    if "FILLING_FACTOR" in maps:
        return "field strength in the magnetic part of the pixel"
    return "field filling the pixel: a flux density where it is weak"


def shown_unit(name: str) -> str:
    return unit_of(name).replace("Angstrom", "Å")
