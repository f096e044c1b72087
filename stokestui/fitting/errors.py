"""The errors of the maps, from the solver's covariances."""

from itertools import combinations

import numpy as np

from stokestui.data.quantities import COMPONENTS, INTRINSIC, SHARE, fitted_names, stem_of
from stokestui.solver.solution import BLOCKS, COVARIANCES, best_rows, variances
from stokestui.solver.stokes import COS_GAMMA, PHI, B, Real

FILLING = -1
ROUNDING = 5e-7  # of a sum of a few float32 products
PAIRS = tuple(combinations((B, COS_GAMMA, PHI, FILLING), 2))  # as the solver keeps them


def propagated(solution: np.ndarray, slopes: dict[int, Real]) -> Real:
    """The variance of what has these derivatives by B, cos γ, φ or the filling factor."""
    own, shared = variances(solution), zip(PAIRS, solution[COVARIANCES:BLOCKS], strict=True)
    squares = sum(slope**2 * own[i] for i, slope in slopes.items())
    mixed = sum(slopes[i] * slopes[j] * both for (i, j), both in shared if {i, j} <= {*slopes})
    # Without Q and U, the vast errors of a weak B and its γ cancel in Bz down to rounding.
    return np.maximum(abs(squares + 2 * mixed), ROUNDING * abs(squares))


def errors(
    solution: np.ndarray, maps: dict[str, np.ndarray], chi2: np.ndarray, sense: int = 1
) -> dict[str, np.ndarray]:
    """One standard deviation of each map, widened by √χ² where that is above 1.

    `sense` is −1 if the maps' azimuth runs against the solver's.
    """
    own = variances(solution)
    b, cos, *_, filling = best_rows(solution)
    field = {name: maps[name] / maps.get(SHARE, 1) for name in ("B", *COMPONENTS)}
    bx, by = field["BX"], field["BY"]
    sin_squared = np.maximum((1 - cos) * (1 + cos), 1e-6)

    with np.errstate(all="ignore"):
        slopes = {
            "BX": {B: bx / b, COS_GAMMA: -bx * cos / sin_squared, PHI: -sense * by},
            "BY": {B: by / b, COS_GAMMA: -by * cos / sin_squared, PHI: sense * bx},
            "BZ": {B: cos, COS_GAMMA: b},
        }
        squared = dict(zip(fitted_names(maps)[:-1], own, strict=False))
        squared["INCLINATION"] = own[COS_GAMMA] / sin_squared
        slopes["B"] = {B: np.float32(1)}

        def averaged(name: str) -> Real:
            diluted = {i: filling * slope for i, slope in slopes[name].items()}
            return propagated(solution, diluted | {FILLING: field[name]})

        if SHARE in maps:
            squared |= {INTRINSIC: own[B]} | {name: averaged(name) for name in ("B", *COMPONENTS)}
            squared[SHARE] = own[FILLING]
        else:
            squared |= {name: propagated(solution, slopes[name]) for name in COMPONENTS}
        if "FILLING_FACTOR" in maps:
            squared["FILLING_FACTOR"] = own[FILLING]
            squared |= {f"FLUX_{name}": averaged(name) for name in ("B", *COMPONENTS)}
        widening = np.maximum(chi2, 1)
        sigma = {name: np.sqrt(abs(variance) * widening) for name, variance in squared.items()}
    for name in "INCLINATION", "AZIMUTH":  # past a quarter turn, an angle is simply unknown
        sigma[name] = np.minimum(np.degrees(sigma[name]), 90)
    return {f"{name}_ERR": values for name, values in sigma.items()}


def without_polarity(
    found: dict[str, np.ndarray], maps: dict[str, np.ndarray], lacking: np.ndarray
) -> dict[str, np.ndarray]:
    """The errors, for pixels `lacking` V. Two minima then fit alike, and no covariance sees it."""
    if not lacking.any():
        return found
    unknown = {name: name.removesuffix("_ERR") for name in found}
    least: dict[str, Real] = {
        name: np.float32(90) for name in unknown if stem_of(name) == "INCLINATION"
    }
    # At other depths, the one of the maps stands for Bz.
    least |= {
        name: abs(maps.get(value, maps["BZ"]))
        for name, value in unknown.items()
        if stem_of(name) == "BZ"
    }
    return found | {name: np.maximum(found[name], lacking * least[name]) for name in least}
