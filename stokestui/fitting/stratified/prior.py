"""What is expected of a stratified atmosphere before its spectra are fitted."""

from collections.abc import Mapping

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.guess import expected_temperatures
from stokestui.atmospheres.lte.nodes import REFERENCE
from stokestui.atmospheres.lte.physics import MU, TEMPERATURE, VMAC, VMIC
from stokestui.data.strata import restored
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH
from stokestui.solver.stokes import COS_GAMMA, PHI

SPREADING = {"B": -0.12}  # of the prior: a field widens with height, and so weakens
# Of the prior, in km/s and K.
TURBULENCE, TURBULENCE_SPREAD, TEMPERATURE_SPREAD = 0.9, 0.5, 1000


def prior_of(
    lte: Lte, continuum: np.ndarray, mu: np.ndarray, wavelength: float, keeps_shapes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are expected of each pixel, and 1/σ of each parameter about them.

    `keeps_shapes` expects those of the atmosphere's own model.
    """
    count = len(lte.strata.owner)
    rows, weights = np.zeros((2, count + 2, len(mu)), np.float32)
    temperature = expected_temperatures(lte.quiet_mu, continuum, mu, wavelength)
    rows[TEMPERATURE + 1], rows[MU + 1] = temperature[REFERENCE], mu
    rows[[VMIC + 1, VMAC + 1]] = TURBULENCE
    weights[TEMPERATURE], weights[[VMIC, VMAC]] = 1 / TEMPERATURE_SPREAD, 1 / TURBULENCE_SPREAD
    # Too weak to pull, but spectra that lack Q and U say nothing at all of the angles.
    weights[[COS_GAMMA, PHI]] = 0.5
    weights[MU:count] = 1
    if keeps_shapes:
        return rows, weights
    rows[lte.shapes_of("TEMPERATURE") + 1] = lte.amplitudes("TEMPERATURE", temperature)
    return tilted(lte, rows, SPREADING), weights


def tilted(lte: Lte, rows: np.ndarray, tilts: Mapping[str, float]) -> np.ndarray:
    """The rows, with some quantities changing evenly with height: by so much of their
    `straightened` form in a decade."""
    rows, heights = rows.copy(), REFERENCE_DEPTH - np.array(DEPTHS)
    for name, tilt in tilts.items():
        planes = restored(name, tilt * heights[:, None])
        rows[lte.shapes_of(name) + 1] = lte.amplitudes(name, planes)
    return rows
