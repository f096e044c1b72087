"""The temperatures that a pixel is expected to have, from its brightness alone."""

import numpy as np

from stokestui.atmospheres.lte.atmosphere import QUIET_SUN
from stokestui.atmospheres.lte.medium import RADIATION
from stokestui.settings.depths import DEPTHS

# The share of a relative change of temperature at log τ = 0 that each of `DEPTHS` follows. It is
# about that by which models of umbrae are cooler than the quiet Sun.
FOLLOWS = np.array([0.6, 0.62, 0.64, 0.68, 0.72, 0.78, 0.88, 1, 1.05, 0.85])


def expected_temperatures(
    quiet_mu: float, continuum: np.ndarray, mu: np.ndarray, wavelength: float
) -> np.ndarray:
    """(depth, pixel) at `DEPTHS`. By Eddington and Barbier, the continuum shows T at τ = μ."""
    quiet, photon = QUIET_SUN["TEMPERATURE"], RADIATION / wavelength
    occupation = continuum.clip(0.01, 3) / np.expm1(
        photon / np.interp(np.log10(quiet_mu), DEPTHS, quiet)
    )
    brightness, depth = photon / np.log1p(1 / occupation), np.log10(mu)
    change = np.log(brightness / np.interp(depth, DEPTHS, quiet)) / np.interp(
        depth, DEPTHS, FOLLOWS
    )
    return quiet[:, None] * np.exp(FOLLOWS[:, None] * change)
