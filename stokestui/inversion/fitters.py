"""The fitter that some settings ask for."""

import numpy as np

from stokestui.data.observation import Observation
from stokestui.data.strata import POSITIVE, resampled
from stokestui.fitting.fitter import Fitter
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.instruments.sir.models import read_model
from stokestui.settings import FitSettings
from stokestui.settings.atmospheres import LTE
from stokestui.settings.depths import STRATIFIED

LEAST_SHARE = 0.02  # of its largest value, of a quantity in a starting model


def fitter_for(observation: Observation, settings: FitSettings, on_gpu: bool = False) -> Fitter:
    if settings.atmosphere != LTE:
        return Fitter(observation, settings, on_gpu)
    if settings.start is None:
        return StratifiedFitter(observation, settings, on_gpu)
    model, speed = starting_model(settings.start)
    if settings.macroturbulence is None:
        settings = FitSettings.parse(settings.part(FitSettings) | {"macroturbulence": speed})
    return StratifiedFitter(observation, settings, on_gpu, model)


def starting_model(path: str) -> tuple[dict[str, np.ndarray], float]:
    """The quantities of one of SIR's models at `DEPTHS`, and its macroturbulence."""
    model = read_model(path)
    planes = {name: resampled(name, model["LOG_TAU"], model[name]) for name in STRATIFIED}
    # The nodes change these by factors, which cannot lift a zero.
    planes |= {name: planes[name].clip(LEAST_SHARE * planes[name].max()) for name in POSITIVE}
    return planes | {"INCLINATION": planes["INCLINATION"].clip(1, 179)}, abs(float(model["VMAC"]))
