"""The names, units and flags of the maps."""

from enum import IntFlag

FIELD = ("B", "INCLINATION", "AZIMUTH")
PARAMETERS = (*FIELD, "VLOS", "DOPPLER_WIDTH", "ETA0", "DAMPING", "S0", "S1")
COMPONENTS = ("BX", "BY", "BZ")
_UNITS = {
    **dict.fromkeys(("B", *COMPONENTS), "G"),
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


FLAG_NAMES = {
    Flag.NO_DATA: "no data",
    Flag.NOT_CONVERGED: "not converged",
    Flag.AT_BOUND: "at a bound",
    Flag.WEAK_AZIMUTH: "signal too weak for an azimuth",
    Flag.NOT_TRUSTED: "network not trusted",
}


def unit_of(name: str) -> str:
    """The FITS unit. Intensities are ratios to the quiet-Sun continuum and have none."""
    return _UNITS.get(name.removesuffix("_ERR"), "")


def shown_unit(name: str) -> str:
    return unit_of(name).replace("Angstrom", "Å")
