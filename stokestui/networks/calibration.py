"""How far a trained network can be believed, from its held-out pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from stokestui.atmospheres.registry import ATMOSPHERES
from stokestui.data.observation import Observation, Spectra, continuum_of
from stokestui.data.quantities import COMPONENTS
from stokestui.fitting.fitter import Fitter
from stokestui.networks.examples import Examples
from stokestui.networks.inference import Predictor, distances, half_width
from stokestui.networks.model import Model
from stokestui.settings.fits import FitSettings
from stokestui.settings.light import Light

ONE_SIGMA = 0.6827
WORST_TRUSTED = 50  # times the fit's χ²: a poor network must not set its own standard
FACTOR_RANGE = 0.5, 32  # of the factor on the step


def calibrated(model: Model, held_out: Sequence[tuple[Observation, Examples]]) -> Model:
    names = [*ATMOSPHERES[model.description.atmosphere].names, *COMPONENTS]
    parts = [
        _measured(model, names, observation, examples.stokes) for observation, examples in held_out
    ]
    chi2, distance, noise, step = (np.hstack(part) for part in zip(*parts, strict=True))
    usual, of_the_fit = np.nanquantile(chi2, 0.99, axis=1).tolist()

    # Bisection, since the share inside rises steeply where the step is much larger than the noise.
    low, high = (np.full((len(names), 1), factor) for factor in FACTOR_RANGE)
    for _ in range(14):
        factors = np.sqrt(low * high)
        width = half_width(noise, factors * step)
        # The truth is unknown, but lies about the fit as the fit's own errors say.
        inside = ndtr((width - distance) / noise) - ndtr((-width - distance) / noise)
        narrow = np.nanmean(inside, axis=1, keepdims=True) < ONE_SIGMA
        low, high = np.where(narrow, factors, low), np.where(narrow, high, factors)
    found = {
        "trusted_chi2": min(2 * usual, WORST_TRUSTED * max(of_the_fit, 1)),
        "error_factors": dict(zip(names, factors.ravel().tolist(), strict=True)),
    }
    return replace(model, description=model.description.model_copy(update=found))


def _measured(
    model: Model, names: list[str], observation: Observation, stokes: np.ndarray
) -> list[np.ndarray]:
    """χ² of the network and of the fit; and by map their distance, the noise and the next step."""
    continuum = continuum_of(stokes, observation.continuum_points)
    spectra = Spectra(stokes, continuum, np.ones(len(continuum), bool), continuum.shape)
    learnt = model.description
    fitter = Fitter(
        observation, FitSettings(atmosphere=learnt.atmosphere, **learnt.light.part(Light))
    )
    predictor, fitted = Predictor(model, fitter), fitter.fitted_maps(spectra)
    ours, noise, steps = predictor.examine(spectra, predictor.predict(spectra))
    by_map = (
        np.array([part[name] for name in names]) + 1e-12
        for part in (distances({name: ours[name] for name in names}, fitted), noise, steps)
    )
    return [np.array([ours["CHI2"], fitted["CHI2"]]), *by_map]
