"""The indices of a region as JSON, with what went into them and what was missing."""

import math
from collections.abc import Iterator

import numpy as np

from stokestui.data.maps import Maps, Summary
from stokestui.regions.sharp import sharp_indices
from stokestui.regions.surfaces import day_of

WHOLE = 0.99  # of a region that has data, from which nothing is said


def summary_of(cea: Maps) -> Summary:
    """What is not known is None."""
    told: Summary = {}
    for key, (value, error) in sharp_indices(cea).items():
        told |= {key: _known(value), f"{key}_ERR": _known(error + 0 * value)}
    coverage = float(np.isfinite(cea["BR"][cea["REGION"] > 0]).mean())
    return told | {
        "CMASK": int(np.count_nonzero(cea["MASK"])),
        "HARPNUM": cea.cards.get("HARPNUM"),
        "date": cea.cards.get("DATE-AVG", cea.cards.get("DATE-OBS")),
        "mjd": _known(day_of(cea.cards)),
        "pixel": cea.cards["CDELT1"],
        **({"depth": cea.cards["LOGTAU"]} if "LOGTAU" in cea.cards else {}),
        "threshold": cea.cards.get("THRESHLD"),
        "coverage": round(coverage, 4),
        "simulated": cea.simulated,
        "notes": list(_notes(cea, coverage)),
    }


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _notes(cea: Maps, coverage: float) -> Iterator[str]:
    of_hmi = cea.cards.get("AMBIG") == "hmi"
    if of_hmi and "CONF_DISAMBIG" not in cea:
        yield "The segment conf_disambig is missing, so a threshold chose the pixels."
    if of_hmi and "BITMAP" not in cea:
        yield "The segment bitmap is missing, so pixels outside HMI's patch count too."
    if lacking := cea.cards.get("NOERRORS"):
        yield f"The maps lack {lacking}, so the errors that follow from that are left out."
    if "BLOS" not in cea:
        yield "The magnetogram is missing, so R_VALUE is that of the radial field."
    if coverage < WHOLE:
        yield f"Only {coverage:.0%} of the region has data, and the totals leave out the rest."
    if not cea["MASK"].any():
        yield "No pixel is strong enough to count; try a lower `threshold`."
