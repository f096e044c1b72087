"""Independent values: other codes' tables, and formulas that share nothing with the product."""

import numpy as np
from scipy.special import erfc, gamma, kve

from tests import samples

NAMES = ("j_I", "alpha_I", "j_Q", "alpha_Q", "j_V", "alpha_V", "rho_Q", "rho_V")
E, M, C = 4.80320471e-10, 9.1093837e-28, 2.99792458e10
FOLDER = samples.SHARED / "synchrotron"


def at(s, theta):
    """The physical arguments for a row of a table."""
    return {"nu": 1.0, "n_e": 1.0, "B": 2 * np.pi * M * C / (E * np.asarray(s)), "theta": theta}


def columns(distribution):
    (path,) = (FOLDER / distribution).glob("*.txt")
    names = [name.partition("(")[0] for name in path.read_text().partition("\n")[0].split()]
    return dict(zip(names, np.loadtxt(path, skiprows=1).T, strict=True))


def trubnikov(s, theta, theta_e, duration=600):
    """α_I, α_Q, α_V, ρ_Q and ρ_V of thermal electrons, from their response in time (Trubnikov).

    It has no harmonics and no Bessel function of the orbit. `duration` is in radians of gyration.
    """
    mu, sin, cos = 1 / theta_e, np.sin(theta), np.cos(theta)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    edges = np.r_[0, np.geomspace(1e-3, 2, 12), np.arange(4, duration * s, 2)]
    phase = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()  # ωt
    turn = phase / s
    weight = (np.diff(edges)[:, None] * weights / 2).ravel() * erfc(12 * turn / duration - 7) / 2
    # The way that an electron's Lorentz force takes it, along the wave vector and across it.
    x, y, z = s * sin * np.sin(turn), s * sin * (1 - np.cos(turn)), phase * cos
    r = np.sqrt((mu - 1j * phase) ** 2 + x * x + y * y + z * z)
    first, second = (kve(k, r) * np.exp(mu - r) / r**k / kve(2, mu) for k in (2, 3))
    second_x, second_y = x * cos - z * sin, y
    in_plane = first * (np.cos(turn) * cos**2 + sin**2) - second * second_x**2
    normal = first * np.cos(turn) + second * second_y**2
    mixed = first * np.sin(turn) * cos - second * second_x * second_y
    scale = 2 * E**2 / (M * C) * mu**2  # ω_p²/(ωc) at 1 Hz and 1 cm⁻³
    xx, yy, xy = (scale * weight @ part for part in (in_plane, normal, mixed))
    return np.array([(xx + yy).real, (xx - yy).real, -2 * xy.imag, (xx - yy).imag, 2 * xy.real]) * [
        0.5, 0.5, -0.5, 0.5, -0.5,
    ]  # fmt: skip


def ultrarelativistic(s, theta, p):
    """j_I, α_I, j_Q and α_Q of a power law at large s (Rybicki and Lightman 1979)."""
    x = s / np.sin(theta)
    j = E**2 / C / x * 3 ** (p / 2) * (p - 1) / (2 * (p + 1)) * x ** ((1 - p) / 2)
    j *= gamma((3 * p - 1) / 12) * gamma((3 * p + 19) / 12)
    alpha = E**2 / (M * C) * 3 ** ((p + 1) / 2) * (p - 1) / 4 * x ** (-(p + 2) / 2)
    alpha *= gamma((3 * p + 2) / 12) * gamma((3 * p + 22) / 12)
    return np.array([j, alpha, -j * (p + 1) / (p + 7 / 3), -alpha * (p + 2) / (p + 10 / 3)])
