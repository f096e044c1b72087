"""A surrogate's error where it matters: in the light at the end of a ray."""

from typing import Any, TypedDict

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.base.units import in_unit
from stokestui.settings.synchrotron import COEFFICIENTS, parameters_of
from stokestui.synchrotron.calculation.coefficients import exact
from stokestui.synchrotron.calculation.scaling import GYROFREQUENCY, Points
from stokestui.synchrotron.surrogate.approximator import Approximator
from stokestui.synchrotron.tables.table import read_table
from stokestui.synchrotron.transfer import integrate

SAMPLES = 200
DEPTH = 3  # optical or Faraday, whichever is greater, of a drawn ray


class RayTest(TypedDict):
    """The content of ray.json. The last three are by Stokes parameter."""

    samples: int
    nu: float
    exact: dict[str, float]
    surrogate: dict[str, float]
    error: dict[str, float]  # as a share of the exact I


Plasma = dict[str, Any]  # the keywords of `exact`: nu, and the others for each sample
Ray = tuple[np.ndarray, np.ndarray, Plasma, np.ndarray]  # distance, psi, plasma and coefficients


def ray_test(
    surrogate: Approximator,
    path: PathLike | None = None,
    *,
    nu: float = 1e10,
    seed: int = 0,
    rho_q: str | None = None,
    distribution: str | None = None,
) -> RayTest:
    """I, Q, U and V through the surrogate and through exact coefficients.

    The ray is a file with the columns d, psi and n_e, or is drawn within the surrogate's ranges.
    A drawn ray needs the `distribution` of the electrons, if the surrogate does not state it.
    """
    nu = in_unit(nu, "Hz", "nu")
    if not 0 < nu < np.inf:
        raise InputError("the frequency must be positive")
    if missing := [name for name in COEFFICIENTS if name not in surrogate.description.outputs]:
        raise InputError(
            f"a ray needs all eight coefficients, and the surrogate has no {missing[0]}"
        )
    distance, psi, given, true = (
        _read(path, nu, rho_q) if path else _drawn(surrogate, distribution, nu, seed)
    )
    found = surrogate.coefficients(outside="raise", **given)
    ours, theirs = (integrate(distance, own, psi) for own in (found, true))
    return {
        "samples": len(true),
        "nu": nu,
        "exact": dict(zip("IQUV", theirs.tolist(), strict=True)),
        "surrogate": dict(zip("IQUV", ours.tolist(), strict=True)),
        "error": dict(zip("IQUV", ((ours - theirs) / (theirs[0] or 1)).tolist(), strict=True)),
    }


def _physical(parameters: dict[str, np.ndarray], nu: float, n_e: np.ndarray) -> Plasma:
    others = {name: values for name, values in parameters.items() if name != "s"}
    return {"nu": nu, "B": nu / (GYROFREQUENCY * parameters["s"]), "n_e": n_e, **others}


def _read(path: PathLike, nu: float, rho_q: str | None) -> Ray:
    table = read_table(path, rho_q, ray=True)
    if missing := [name for name in ("d", "psi", "n_e") if name not in table.meta]:
        raise InputError(f"{path}: a ray needs the column {missing[0]}(meta)")
    if (gaps := ~np.isfinite(table.coefficients).all(axis=1)).any():
        raise InputError(f"{path}: row {gaps.argmax() + 1} lacks one of the eight coefficients")
    n_e, never = table.meta["n_e"], np.zeros(len(table), bool)
    # The file's V terms already have the sign of its θ.
    true = Points({}, np.full(len(table), nu), n_e, never, never).scale(table.coefficients.copy())
    return table.meta["d"], table.meta["psi"], _physical(table.parameters, nu, n_e), true


def _drawn(surrogate: Approximator, distribution: str | None, nu: float, seed: int) -> Ray:
    """Each parameter swings over a third of its range, and the field turns as it goes."""
    if (distribution := distribution or surrogate.description.distribution) is None:
        raise InputError(
            "its table's distribution is unknown, so name it, or give a file with a ray"
        )
    if set(surrogate.description.inputs) != {"s", "theta", *parameters_of(distribution)}:
        names = ", ".join(surrogate.description.inputs)
        raise InputError(f"the surrogate takes {names}, which are not those of {distribution}")
    random, way, parameters = np.random.default_rng(seed), np.linspace(0, 1, SAMPLES), {}

    def wave() -> np.ndarray:
        return np.sin(random.uniform(2, 9) * way + random.uniform(0, 2 * np.pi))

    for name, own in surrogate.description.inputs.items():
        share, (low, high) = random.uniform(1 / 6, 5 / 6) + wave() / 6, own.range
        parameters[name] = low * (high / low) ** share if own.log else low + (high - low) * share
    parameters["theta"][SAMPLES // 2 :] = np.pi - parameters["theta"][SAMPLES // 2 :]
    given = _physical(parameters, nu, np.exp(wave()))
    true = exact(distribution, **given)
    return way * DEPTH / abs(true[:, [1, 6, 7]]).mean(axis=0).max(), wave(), given, true
