"""The names, units and flags of the maps."""

from collections.abc import Container
from enum import IntFlag

FIELD = ("B", "INCLINATION", "AZIMUTH")
PARAMETERS = (*FIELD, "VLOS", "DOPPLER_WIDTH", "ETA0", "DAMPING", "S0", "S1")
FITTED = (*PARAMETERS, "FILLING_FACTOR")  # all that the spectra of a pixel can depend on
# The map BOUND adds up these values, for the parameters that a harmful bound holds.
BOUND_BITS = {name: 1 << bit for bit, name in enumerate(FITTED)}
COMPONENTS = ("BX", "BY", "BZ")
HELIOGRAPHIC = ("BR", "BTHETA", "BPHI")
_UNITS = {
    **dict.fromkeys(("B", *COMPONENTS, *HELIOGRAPHIC), "G"),
    "INCLINATION": "deg",
    "AZIMUTH": "deg",
    "VLOS": "km/s",
    "DOPPLER_WIDTH": "Angstrom",
}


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


def flag_name(flag: Flag, bound: int = 0) -> str:
    """`bound` is a value of the map BOUND, whose parameters are named."""
    held = [name for name, bit in BOUND_BITS.items() if bound & bit and flag == Flag.AT_BOUND]
    return f"{FLAG_NAMES[flag]} of {', '.join(held)}" if held else FLAG_NAMES[flag]


def unit_of(name: str) -> str:
    """The FITS unit. Intensities are ratios to the quiet-Sun continuum and have none."""
    return _UNITS.get(stem_of(name), "")


def stem_of(name: str) -> str:
    """The quantity of which a map is the error, the flux density or the resolved version."""
    return name.removesuffix("_ERR").removesuffix("_RESOLVED").removeprefix("FLUX_")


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
