"""The method that some settings ask for."""

from typing import TYPE_CHECKING

from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress, silent
from stokestui.data.observation import Observation
from stokestui.inversion.inferring import Inference, WarmFit
from stokestui.inversion.method import Method
from stokestui.inversion.methods import FirstGuess, Fit, TwoComponents
from stokestui.inversion.regularising import Regularised
from stokestui.settings.fits import InvertSettings

if TYPE_CHECKING:
    from stokestui.networks.model import Model


def method_for(
    observation: Observation,
    model: "Model | PathLike | None",
    settings: InvertSettings,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = silent,
) -> Method:
    settings.check_model(model)
    if model is not None:
        return Inference(observation, model, settings, device)
    if settings.warm_start:
        return WarmFit(observation, settings, device, threads, progress)
    if settings.spatial_psf:
        from stokestui.inversion.coupling import Coupled  # scipy's FFT is slow to import

        return Coupled(observation, settings, device)
    if settings.strength:
        return Regularised(observation, settings, device)
    if settings.components == 2:
        return TwoComponents(observation, settings, device)
    return (FirstGuess if settings.quick else Fit)(observation, settings, device)
