"""A plain float64 synthesis of one stratified column. Only its matter is the product's."""

from functools import cache

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import wofz

from stokestui.atmospheres.lte import hsra
from stokestui.atmospheres.lte.gas import gas_at
from stokestui.atmospheres.lte.opacity import continuum_opacity, damping_rate, line_opacity, mass_of
from tests.reference import pattern

QUANTITIES = ("TEMPERATURE", "B", "INCLINATION", "AZIMUTH", "VLOS", "VMIC")
GRAVITY, LIGHT = 2.74e4, 2.99792458e10
STEP = 0.01  # of the fine grid, in log τ


def opacity_per_gram(temperature, pressure):
    gas = gas_at(temperature, pressure)
    return continuum_opacity(gas, 5000) / gas.density


def hydrostatic(log_tau, temperature, top=None):
    """The gas pressure on an ascending grid. Without `top`, d ln P / d ln τ is 0.6 there."""
    temperature_at = CubicSpline(log_tau, temperature)

    def slope(depth, log_p):
        return GRAVITY * 10 ** (depth - log_p) / opacity_per_gram(temperature_at(depth), 10**log_p)

    start = np.log10(top) if top else brentq(lambda log_p: slope(log_tau[0], log_p) - 0.6, -4, 9)
    found = solve_ivp(slope, log_tau[[0, -1]], [start], t_eval=log_tau, rtol=1e-6, atol=1e-6)
    return 10 ** found.y[0]


def planck(wavelength, temperature):
    return wavelength**-5.0 / np.expm1(1.438776877e8 / (wavelength * temperature))


def absorption(gas, column, wavelength, lines):
    """The matrix K in cm⁻¹, as (depth, wavelength, 4, 4). The gas and column are (depth, 1)."""

    def profile(change):
        total = np.zeros((len(gas.density), len(wavelength)), complex)
        for line in lines:
            thermal = 2 * 1.380649e-16 * gas.temperature / (mass_of(line) * 1.66053907e-24)
            width = line.wavelength / LIGHT * np.sqrt(thermal + (1e5 * column["VMIC"]) ** 2)
            a = damping_rate(gas, line) * line.wavelength**2 * 1e-8 / (4 * np.pi * LIGHT * width)
            peak = line_opacity(gas, line) / (np.sqrt(np.pi) * width)
            centre = line.wavelength * (1 + 1e5 * column["VLOS"] / LIGHT)
            for factor, strength in pattern(line, change).items():
                shift = 4.6686e-13 * line.wavelength**2 * factor * column["B"]
                total += peak * strength * wofz((wavelength - centre - shift) / width + 1j * a)
        return total / 2

    blue, pi, red = profile(1), profile(0), profile(-1)
    cos, phi = np.cos(np.radians(column["INCLINATION"])), np.radians(column["AZIMUTH"])
    linear = (pi - (blue + red) / 2) * (1 - cos**2)
    q, u, v = linear * np.cos(2 * phi), linear * np.sin(2 * phi), (red - blue) * cos
    i = (pi * (1 - cos**2) + (blue + red) / 2 * (1 + cos**2)).real
    i = i + np.hstack([continuum_opacity(gas, point) for point in wavelength])
    rows = [
        [i, q.real, u.real, v.real],
        [q.real, i, v.imag, -u.imag],
        [u.real, -v.imag, i, q.imag],
        [v.real, u.imag, -q.imag, i],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (2, 3))


def emergent(atmosphere, wavelength, lines, mu):
    """(4, wavelength) in the units of `planck`. Cubic splines join the depths of the atmosphere."""
    order = np.argsort(atmosphere["LOG_TAU"])
    given = np.asarray(atmosphere["LOG_TAU"], float)[order]
    log_tau = np.linspace(given[0], given[-1], round(np.ptp(given) / STEP) + 1)

    def ascending(name):
        return np.broadcast_to(np.asarray(atmosphere[name], float), given.shape)[order]

    def refined(values):
        return CubicSpline(given, values)(log_tau)[:, None]

    column = {name: refined(ascending(name)) for name in QUANTITIES}
    if "GAS_PRESSURE" in atmosphere:
        pressure = ascending("GAS_PRESSURE")
    else:
        pressure = hydrostatic(given, ascending("TEMPERATURE"))
    gas = gas_at(column["TEMPERATURE"], np.exp(refined(np.log(pressure))))
    # K per step in log τ along the ray, and its product with the source vector.
    path = np.log(10) * (log_tau[1] - log_tau[0]) * 10 ** log_tau[:, None] / mu
    matrix = absorption(gas, column, wavelength, lines)
    matrix *= (path / continuum_opacity(gas, 5000))[..., None, None]
    source = planck(wavelength, gas.temperature)[..., None, None] * np.eye(4)[:, :1]
    emission = matrix @ source

    # Start from the diffusion limit, and go up by the trapezoidal rule.
    stokes = source[-1] + np.linalg.solve(matrix[-1], source[-1] - source[-2])
    for upper in range(len(log_tau) - 2, -1, -1):
        known = stokes + (emission[upper] + emission[upper + 1] - matrix[upper + 1] @ stokes) / 2
        stokes = np.linalg.solve(np.eye(4) + matrix[upper] / 2, known)
    return stokes[..., 0].T


_HSRA = dict.fromkeys(QUANTITIES, 0) | {"LOG_TAU": hsra.LOG_TAU, "TEMPERATURE": hsra.TEMPERATURE}


@cache
def _hsra_continuum(wavelength):
    return emergent(_HSRA, np.array(wavelength), [], 1)[0]


def synthesize(atmosphere, wavelength, lines, mu=1):
    """(4, wavelength) over the HSRA continuum at disc centre, from a sequence of `Line`s."""
    wavelength = np.asarray(wavelength, float)
    return emergent(atmosphere, wavelength, lines, mu) / _hsra_continuum(tuple(wavelength))
