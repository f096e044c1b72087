"""Polarised transfer along a ray: dS/ds = j − K·S."""

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.units import in_unit

ROTATED = (*(f"{kind}_{s}" for s in "IQUV" for kind in ("j", "alpha")), "rho_Q", "rho_U", "rho_V")
TERMS = 12  # of the exponential's series, at a depth of at most a quarter


def rotate(coefficients: ArrayLike, psi: ArrayLike) -> np.ndarray:
    """Coefficients (..., 8) in the observer's basis, as (..., 11). `psi` is in radians.

    They are j_I, α_I, j_Q, α_Q, j_U, α_U, j_V, α_V, ρ_Q, ρ_U and ρ_V.
    ψ runs from the projected field to the observer's +Q, in the sense in which +Q turns toward +U.
    """
    coefficients, psi = in_unit(coefficients, "", "coefficients"), in_unit(psi, "rad", "psi")
    given, twice = np.asarray(coefficients, float), 2 * np.asarray(psi, float)
    if given.shape[-1:] != (8,):
        raise InputError(
            f"the last axis must hold the eight coefficients; the shape is {given.shape}"
        )
    j_i, alpha_i, j_q, alpha_q, j_v, alpha_v, rho_q, rho_v = np.moveaxis(given, -1, 0)
    cos, sin = np.cos(twice), -np.sin(twice)
    linear = j_q * cos, alpha_q * cos, j_q * sin, alpha_q * sin
    rotated = j_i, alpha_i, *linear, j_v, alpha_v, rho_q * cos, rho_q * sin, rho_v
    return np.stack(np.broadcast_arrays(*rotated), axis=-1)


def integrate(
    distance: ArrayLike,
    coefficients: ArrayLike,
    psi: ArrayLike = 0,
    incident: ArrayLike = (0, 0, 0, 0),
) -> np.ndarray:
    """I, Q, U and V at the end of rays, in the observer's basis.

    `coefficients` is (..., sample, 8), and `distance` (cm, growing toward the observer) and `psi`
    are (..., sample). Between two samples the mean of their coefficients holds, and is solved
    exactly, however great the optical or Faraday depth.
    """
    distance = in_unit(distance, "cm", "distance")
    incident = in_unit(incident, "erg / (s cm2 Hz sr)", "incident")
    try:
        rotated = rotate(coefficients, psi)
        lengths = np.diff(np.asarray(distance, float))
        if rotated.ndim == 1:  # a uniform slab
            rotated = np.broadcast_to(rotated, (lengths.shape[-1] + 1, 11))
        depths = (rotated[..., 1:, :] + rotated[..., :-1, :]) / 2 * lengths[..., None]
    except InputError:
        raise
    except ValueError:
        raise InputError("distance, psi and the coefficients must have the same samples") from None
    if not lengths.shape[-1] or np.any(lengths < 0):
        raise InputError("a ray needs two or more samples, at distances that do not decrease")
    steps = _evolution(depths)
    while (count := steps.shape[-3]) > 1:  # neighbours join, until one step is the whole ray
        joined = steps[..., 1::2, :, :] @ steps[..., : count - 1 : 2, :, :]
        steps = np.concatenate([joined, steps[..., count - count % 2 :, :, :]], axis=-3)
    whole = steps[..., 0, :4, :]
    return (whole[..., :4] @ np.asarray(incident, float)[..., None])[..., 0] + whole[..., 4]


def _evolution(depths: np.ndarray) -> np.ndarray:
    """The exponential of [[−K, j], [0, 0]], by scaling and squaring. It acts on (S, 1)."""
    j_i, a_i, j_q, a_q, j_u, a_u, j_v, a_v, r_q, r_u, r_v = np.moveaxis(depths, -1, 0)
    rows = (
        (-a_i, -a_q, -a_u, -a_v, j_i),
        (-a_q, -a_i, -r_v, r_u, j_q),
        (-a_u, r_v, -a_i, -r_q, j_u),
        (-a_v, -r_u, r_q, -a_i, j_v),
        (0 * j_i,) * 5,
    )
    matrix = np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))
    halvings = np.maximum(np.frexp(4 * abs(matrix[..., :4]).sum(axis=-1).max(axis=-1))[1], 0)
    matrix = np.ldexp(matrix, -halvings[..., None, None])
    # exp − 1 throughout, so that a small absorption survives beside a huge rotation.
    change = matrix / TERMS
    for k in range(TERMS - 1, 0, -1):
        change = (matrix + matrix @ change) / k
    for done in range(halvings.max()):
        part = change[halvings > done]
        change[halvings > done] = 2 * part + part @ part
    return change + np.eye(5)
