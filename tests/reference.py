"""A plain float64 synthesis from the textbook, which shares no code or algebra with the kernels."""

from math import factorial

import numpy as np
from scipy.special import wofz

PARAMETERS = ("B", "INCLINATION", "AZIMUTH", "VLOS", "DOPPLER_WIDTH", "ETA0", "DAMPING", "S0", "S1")


def squared_3j(j1, j2, j3, m1, m2, m3):
    """Racah's formula."""

    def product(*values):
        return np.prod([float(factorial(round(value))) for value in values])

    total = 0
    for k in range(round(j1 + j2 + j3) + 1):
        terms = k, j1 + j2 - j3 - k, j1 - m1 - k, j2 + m2 - k, j3 - j2 + m1 + k, j3 - j1 - m2 + k
        if min(terms) >= 0:
            total += (-1) ** k / product(*terms)
    triangle = product(j1 + j2 - j3, j1 - j2 + j3, j2 + j3 - j1) / product(j1 + j2 + j3 + 1)
    return triangle * product(j1 + m1, j1 - m1, j2 + m2, j2 - m2, j3 + m3, j3 - m3) * total**2


def pattern(line, change):
    """(Landé factor of the shift, strength) of each component."""
    (j_lower, j_upper), (g_lower, g_upper) = line.j, line.g
    strengths = {}
    for m in np.arange(-j_lower, j_lower + 1):
        if abs(m + change) <= j_upper:
            factor = round(g_lower * m - g_upper * (m + change), 9)
            strength = 3 * squared_3j(j_upper, j_lower, 1, -m - change, m, change)
            strengths[factor] = strengths.get(factor, 0) + strength
    return {factor: strength for factor, strength in strengths.items() if strength > 1e-12}


def synthesize(atmosphere, wavelength, lines):
    """(..., 4, wavelength) from a mapping in the units of the maps."""
    b, gamma, phi, vlos, width, eta0, damping, s0, s1 = (
        np.asarray(atmosphere[name], float)[..., None] for name in PARAMETERS
    )

    def profile(change):
        total = 0
        for line in lines:
            centre = line.wavelength * (1 + vlos / 299792.458)
            for factor, strength in pattern(line, change).items():
                x = (wavelength - centre - 4.6686e-13 * line.wavelength**2 * factor * b) / width
                total = total + strength * line.strength / lines[0].strength * wofz(
                    x + 1j * damping
                )
        return eta0 / 2 * total

    blue, pi, red = profile(1), profile(0), profile(-1)
    cos, sin2, phi = np.cos(np.radians(gamma)), np.sin(np.radians(gamma)) ** 2, np.radians(phi)
    linear = (pi - (blue + red) / 2) * sin2
    vector = np.array([linear * np.cos(2 * phi), linear * np.sin(2 * phi), (red - blue) * cos])
    eta_i = 1 + (pi * sin2 + (blue + red) / 2 * (1 + cos**2)).real
    eta, rho = vector.real, vector.imag
    dot, eta2, rho2 = (eta * rho).sum(0), (eta**2).sum(0), (rho**2).sum(0)
    scale = s1 / (eta_i**2 * (eta_i**2 - eta2 + rho2) - dot**2)
    polarised = -scale * (eta_i**2 * eta - eta_i * np.cross(eta, rho, axis=0) + rho * dot)
    return np.stack([s0 + scale * eta_i * (eta_i**2 + rho2), *polarised], axis=-2)


def chi2(stokes, atmosphere, wavelength, lines, noise):
    residual = (stokes - synthesize(atmosphere, wavelength, lines)) / np.reshape(noise, (-1, 1))
    return np.mean(residual**2, axis=(-2, -1))


def smeared(atmosphere, wavelength, lines, transmission, step=0.004, reach=1.0):
    """Seen through `transmission(tuning, wavelength)`, by a plain sum over a fine grid."""
    fine = np.arange(min(wavelength) - reach, max(wavelength) + reach, step)
    weights = np.array([transmission(tuning, fine) for tuning in wavelength])
    return synthesize(atmosphere, fine, lines) @ (weights / weights.sum(axis=1, keepdims=True)).T


def gaussian(fwhm):
    return lambda tuning, wavelength: 2 ** (-4 * ((wavelength - tuning) / fwhm) ** 2)


def hmi_filter(tuning, wavelength, steps=(1, 1, 1)):
    """Two Michelsons and five Lyot elements around the line. The narrowest three are tuned, each
    by its own multiple of the tuning's offset."""
    periods = np.array([0.1689, 0.33685, 0.695, 1.417, 2.779, 5.682, 11.354])[:, None]
    centres = 6173.3356 + (tuning - 6173.3356) * np.array([*steps, 0, 0, 0, 0])[:, None]
    return np.prod((1 + np.cos(2 * np.pi * (wavelength - centres) / periods)) / 2, axis=0)


def etalons(*gaps_and_reflectivities):
    """Gaps in µm, each nudged until an order falls on the tuning."""

    def transmission(tuning, wavelength):
        total = 1
        for gap, r in gaps_and_reflectivities:
            phase = 2 * np.pi * round(2e4 * gap / tuning) * tuning / wavelength
            total = total * (1 - r) ** 2 / (1 + r * r - 2 * r * np.cos(phase))
            free_range = tuning**2 / (2e4 * gap)
        return total * (abs(wavelength - tuning) < free_range / 2)

    return transmission


def partly_filled(spectra_of, atmosphere, filling):
    """The rest of the pixel is the same atmosphere with no field."""
    filling, calm = np.asarray(filling)[..., None, None], {**atmosphere, "B": 0 * atmosphere["B"]}
    return filling * spectra_of(atmosphere) + (1 - filling) * spectra_of(calm)
