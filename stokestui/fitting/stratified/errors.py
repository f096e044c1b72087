"""The errors of a stratified atmosphere at each depth."""

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.nodes import unresolved_variance
from stokestui.data.maps import components
from stokestui.data.quantities import FIELD
from stokestui.data.strata import LEAST, POSITIVE, as_maps, planes_of, stretch, weighted
from stokestui.settings.depths import STRATIFIED


def errors_by_depth(
    lte: Lte, root: np.ndarray, maps: dict[str, np.ndarray], sense: int
) -> dict[str, np.ndarray]:
    """One standard deviation, from the solver's `covariance_root` as (row, column, pixel).

    To that is added what the nodes cannot follow.
    """
    count = len(lte.strata.owner)
    root = root[:count, :count] * np.triu(np.ones((count, count), np.float32))[..., None]
    planes = {name: planes_of(maps, name) for name in STRATIFIED}
    # Of each straightened quantity, as (depth, independent cause, pixel).
    scatter, missed = {}, {}
    for kind, name in enumerate(STRATIFIED):
        own = lte.shapes_of(name)
        scatter[name] = weighted(lte.strata.shapes[own].T, root[own])
        scatter[name] += root[kind] * _by_level(name, maps[name])
        missed[name] = unresolved_variance(name, lte.nodes[name])[:, None].astype(np.float32)
        missed[name] = missed[name] * (root[kind, kind] > 0)  # nothing, if it is held

    def error(slopes: dict[str, np.ndarray]) -> np.ndarray:
        total = sum(slope[:, None] * scatter[name] for name, slope in slopes.items())
        rest = sum(slope * slope * missed[name] for name, slope in slopes.items())
        return np.sqrt(np.einsum("dcp,dcp->dp", total, total) + rest)

    errors = {name: error({name: stretch(name, planes[name])}) for name in STRATIFIED}
    for name in "INCLINATION", "AZIMUTH":  # past a quarter turn, an angle is simply unknown
        errors[name] = np.minimum(errors[name], 90)
    bx, by, bz = components(*(planes[name] for name in FIELD)).values()
    cos, upright = bz / planes["B"], (bx * bx + by * by) / planes["B"]
    errors["BX"] = error({"B": bx, "INCLINATION": -cos * bx, "AZIMUTH": -sense * by})
    errors["BY"] = error({"B": by, "INCLINATION": -cos * by, "AZIMUTH": sense * bx})
    errors["BZ"] = error({"B": bz, "INCLINATION": upright})
    return {
        key: plane for n, each in errors.items() for key, plane in as_maps(f"{n}_ERR", each).items()
    }


def _by_level(name: str, values: np.ndarray) -> np.ndarray | float:
    """The derivative of a straightened quantity by the solver's parameter for it."""
    if name == "INCLINATION":
        return 1 / np.maximum(np.square(np.sin(np.radians(values))), 1e-6)
    return 1 / np.maximum(values, LEAST) if name in POSITIVE else 1
