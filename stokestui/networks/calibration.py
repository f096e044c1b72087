"""How far a trained network can be believed, from its held-out pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stokestui.milne import solver
from stokestui.milne.fitting import Fitter, errors
from stokestui.networks.examples import Examples
from stokestui.networks.inference import Predictor
from stokestui.networks.model import Model
from stokestui.observation import Observation, Spectra, continuum_of
from stokestui.quantities import COMPONENTS, PARAMETERS
from stokestui.settings import Bounds

ONE_SIGMA = 0.6827
WORST_TRUSTED = 50  # times the fit's χ²: a poor network must not set its own standard
NAMES = PARAMETERS + COMPONENTS


def calibrated(model: Model, held_out: Sequence[tuple[Observation, Examples]]) -> Model:
    chi2, ratios = [], []
    for observation, (stokes, _) in held_out:
        continuum = continuum_of(stokes, observation.continuum_points)
        spectra = Spectra(stokes, continuum, np.ones(len(continuum), bool), continuum.shape)
        fitter = Fitter(observation, Bounds())
        start = Predictor(model, observation, fitter).predict(spectra)
        answer = fitter.evaluate(spectra, start)
        ours, fitted = (
            fitter.maps(spectra, s) for s in (answer, fitter.fit(spectra, fitter.guess(spectra)))
        )
        unit = errors(answer, ours, dict.fromkeys(NAMES, np.maximum(answer[solver.GAIN], 1e-3)))
        chi2.append([ours["CHI2"], fitted["CHI2"]])
        ratios.append(
            [_distance(name, ours, fitted) / (unit[f"{name}_ERR"] + 1e-12) for name in NAMES]
        )
    factors = np.nanquantile(np.hstack(ratios), ONE_SIGMA, axis=1).tolist()
    usual, of_the_fit = np.nanquantile(np.hstack(chi2), 0.99, axis=1).tolist()
    found = {
        "trusted_chi2": min(2 * usual, WORST_TRUSTED * max(of_the_fit, 1)),
        "error_factors": dict(zip(NAMES, factors, strict=True)),
    }
    return replace(model, description=model.description.model_copy(update=found))


def _distance(name: str, ours: dict[str, np.ndarray], fitted: dict[str, np.ndarray]) -> np.ndarray:
    if name == "AZIMUTH":
        return abs((ours[name] - fitted[name] + 90) % 180 - 90)
    turned = (abs(ours["AZIMUTH"] - fitted["AZIMUTH"]) > 90) & (name in ("BX", "BY"))
    return abs(np.where(turned, -ours[name], ours[name]) - fitted[name])
