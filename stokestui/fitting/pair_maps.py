"""The maps of a fit with two components: each one's own, and the pixel's averages."""

import re

import numpy as np

from stokestui.atmospheres.pair import ADDED
from stokestui.data.maps import components, folded
from stokestui.data.observation import Spectra
from stokestui.data.quantities import (
    FIELD,
    INTRINSIC,
    OWN_TO_EACH,
    SECOND,
    SHARE,
    Flag,
    Images,
    of_component,
    stem_of,
)
from stokestui.fitting.fitter import Fitted, Fitter
from stokestui.solver.solution import CHI2, CONVERGED, best_rows
from stokestui.solver.stepping import MAX_COS
from stokestui.solver.stokes import COS_GAMMA, OWN_ROWS, PHI, field_in

_OWN_PLANE = re.compile("_[12]@")  # of one component at another depth, which has no error
NUDGE = np.float32(0.02)  # of a standard deviation, over which the maps are linear


def joined(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The rows of a pair, from those of each component. Only the second's field and flow count."""
    at = field_in(second)
    phi = np.arctan2(at.sin_2phi, at.cos_2phi) / 2
    return np.vstack([first[:-1], at.b, at.cos_gamma, phi, at.vlos, share, first[-1]])


def split(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The reverse of `joined`."""
    first = np.vstack([rows[: -ADDED - 1], rows[-1]])
    b, cos, phi, vlos, share = rows[-ADDED - 1 : -1]
    second = np.vstack([b, cos, np.cos(2 * phi), np.sin(2 * phi), vlos, first[OWN_ROWS:]])
    return first, second, share


class PairMaps:
    def __init__(self, single: Fitter) -> None:
        self._single = single

    def of_one(self, fitted: Fitted) -> Images:
        """Of pixels that have no second component."""
        maps = {name: np.array(values) for name, values in fitted.all_maps().items()}
        own = {name: maps[name] for name in maps if _is_own(name)}
        own |= {n: v / maps.get(SHARE, 1) for n, v in own.items() if stem_of(n) == "B"}
        own["B_ERR"] = maps.get(f"{INTRINSIC}_ERR", maps["B_ERR"])
        maps |= {of_component(name, 1): values.copy() for name, values in own.items()}
        maps |= {of_component(name, 2): np.nan * values for name, values in own.items()}
        return maps | {SECOND: 0 * maps["B"], f"{SECOND}_ERR": 0 * maps["B"]}

    def of_two(self, spectra: Spectra, solution: np.ndarray, root: np.ndarray) -> Images:
        """`root` is the solver's `covariance_root`, as (row, column, pixel)."""
        single, rows = self._single, best_rows(solution)
        maps = self._parameters(spectra, rows)
        names = [name for name in maps if name != "MU" and not _OWN_PLANE.search(name)]
        variances = dict.fromkeys(names, np.float32(0))
        for column in range(len(rows) - 1):
            step = NUDGE * root[:-1, column] * (np.arange(len(rows) - 1) <= column)[:, None]
            moved = self._parameters(spectra, _advanced(rows, step))
            for name in names:
                variances[name] = variances[name] + np.square(_gap(name, moved, maps) / NUDGE)
        widening = 1 if single.is_tempered else np.maximum(solution[CHI2], 1)
        errors = {f"{name}_ERR": np.sqrt(widening * variances[name]) for name in names}
        errors |= {n: np.minimum(v, 90) for n, v in errors.items() if stem_of(n) in FIELD[1:]}
        values = np.count_nonzero(single.observation.weights)
        raised = {
            Flag.NOT_CONVERGED: solution[CONVERGED] == 0,
            Flag.WEAK_AZIMUTH: errors["AZIMUTH_ERR"] > 10,
            Flag.POOR_FIT: ~(single.judge.badness(spectra, solution).max(axis=0) <= 1),
        }
        return maps | errors | {
            "CHI2": solution[CHI2] * values / (values - single.judge.dropped(spectra)),
            "FLAGS": sum(where * np.int16(flag) for flag, where in raised.items()),
            "BOUND": 0 * solution[CHI2],
        }  # fmt: skip

    def _parameters(self, spectra: Spectra, rows: np.ndarray) -> Images:
        *parts, share = split(rows)
        first, second = (self._single.atmosphere.from_rows(part) for part in parts)
        seen = first | {SECOND: share}
        for depth in (name.removeprefix("B") for name in first if stem_of(name) == "B"):
            names = [name + depth for name in OWN_TO_EACH]
            one, other = ([maps[name] for name in names] for maps in (first, second))
            seen |= dict(zip(names, _averaged(one, other, share), strict=True))
        maps = self._single.completed(spectra, seen, rows[-1])
        for number, own in enumerate(map(spectra.frame.to_maps, (first, second)), 1):
            maps |= {of_component(name, number): own[name] for name in own if _is_own(name)}
        if INTRINSIC in maps:
            maps[INTRINSIC] = first["B"] + share * (second["B"] - first["B"])
        return maps


def _is_own(name: str) -> bool:
    """Whether each component has such a map. Its errors are kept at one depth."""
    stem = stem_of(name)
    return stem in OWN_TO_EACH and (
        name == f"{stem}_ERR" or (name.partition("@")[0] == stem and not name.endswith("_ERR"))
    )


def _averaged(
    first: list[np.ndarray], second: list[np.ndarray], share: np.ndarray
) -> tuple[np.ndarray, ...]:
    """`OWN_TO_EACH` over the pixel. The two azimuths are taken to be within 90° of each other."""
    nearer = first[2] + (second[2] - first[2] + 90) % 180 - 90
    one = np.array([*components(*first[:3]).values(), first[3]])
    other = np.array([*components(second[0], second[1], nearer).values(), second[3]])
    bx, by, bz, vlos = one + share * (other - one)
    across = np.hypot(bx, by)
    angles = np.degrees([np.arctan2(across, bz), np.arctan2(by, bx)])
    return np.hypot(across, bz), angles[0], folded(angles[1]), vlos


def _advanced(rows: np.ndarray, step: np.ndarray) -> np.ndarray:
    """After a small step of the parameters."""
    turn = 2 * step[PHI]
    moved = rows + np.vstack([step[:PHI], -turn * rows[PHI + 1], turn * rows[PHI], step[PHI + 1 :]])
    for row in COS_GAMMA, COS_GAMMA - ADDED - 1:
        # At a pole, the other way is as good.
        moved[row] = np.where(abs(moved[row]) > MAX_COS, 2 * rows[row] - moved[row], moved[row])
        moved[row] = moved[row].clip(-MAX_COS, MAX_COS)
    return moved


def _gap(name: str, moved: Images, maps: Images) -> np.ndarray:
    """The change of a map, which the fold of the azimuth must not add to."""
    if stem_of(name) == "AZIMUTH":
        return (moved[name] - maps[name] + 90) % 180 - 90
    if stem_of(name) in ("BX", "BY"):
        return abs(moved[name]) - abs(maps[name])
    return moved[name] - maps[name]
