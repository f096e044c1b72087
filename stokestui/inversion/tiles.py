"""The maps of one tile, by the physics fit or by a network."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.base.version import __version__
from stokestui.data.fits.mapfile import Box, Tile
from stokestui.data.observation import Observation
from stokestui.fitting.fitter import Fitter
from stokestui.inversion.diagnosis import check_mirror
from stokestui.kernels import devices
from stokestui.settings import InvertSettings
from stokestui.settings.light import Light
from stokestui.settings.lines import as_card

if TYPE_CHECKING:
    from stokestui.networks.inference import Predictor
    from stokestui.networks.model import Model

CREATOR = f"stokestui {__version__}"


class Inverter:
    """Any thread may use it."""

    def __init__(
        self,
        observation: Observation,
        model: "Model | PathLike | None",
        settings: InvertSettings,
        device: str = "auto",
    ) -> None:
        settings.check_model(model)
        self._observation, self._settings = observation, settings
        self._predictor = (
            None if model is None else _predictor(model, observation, settings, device)
        )
        self.on_gpu = not self._predictor and devices.for_fits(device).kind == "cuda"
        self._fitter = (
            self._predictor.fitter
            if self._predictor
            else Fitter(observation, settings, self.on_gpu)
        )
        if self._fitter.light.stray_light and not observation.basis.quiet_sun:
            raise InputError(
                f"{observation.cube.name}: has no quiet Sun, whose profile `stray_light` needs;"
                " give a wider frame and `crop` it, or use `filling_factor`"
            )

    def running(self) -> AbstractContextManager[None]:
        """Around the making of tiles, to leave the process as it was."""
        return self._predictor.threads_restored() if self._predictor else nullcontext()

    def tile(self, box: Box) -> Tile:
        fitter, spectra = self._fitter, self._observation.spectra(box)
        if self._predictor:
            maps = self._predictor.maps(spectra, self._settings.refine)
        elif self._settings.quick:
            maps = fitter.maps(spectra, fitter.evaluate(spectra, fitter.guess(spectra)))
        else:
            maps = fitter.fitted_maps(spectra, fitter.guess(spectra))
            check_mirror(self._observation, fitter, spectra, maps)
        return box, {name: values.reshape(spectra.shape) for name, values in maps.items()}

    def cards(self) -> dict[str, Any]:
        observation, fitter = self._observation, self._fitter
        method = "first guess" if self._settings.quick else "Milne-Eddington"
        return {
            **observation.cube.cards,
            "CREATOR": CREATOR,
            "METHOD": "network"
            if self._predictor and self._settings.refine is not True
            else method,
            **observation.corrections.cards(),
            **observation.basis.cards(),
            **fitter.light.cards(),
            "PRESET": observation.instrument.instrument.like or "generic",
            "PSFFWHM": observation.response.fwhm,
            "LINES": as_card(observation.lines),
            "CONTLEV": observation.continuum,
            **{f"NOISE_{s}": float(noise) for s, noise in zip("IQUV", fitter.noise, strict=True)},
        }


def _predictor(
    model: "Model | PathLike", observation: Observation, settings: InvertSettings, device: str
) -> "Predictor":
    # Imported here because torch takes longer to load than most fits take.
    from stokestui.networks.inference import Predictor
    from stokestui.networks.model import Model, load_model

    loaded = model if isinstance(model, Model) else load_model(model)
    learnt = loaded.description.light
    if (light := settings.over(learnt)).cards() != learnt.cards() and settings.refine is not True:
        raise InputError(
            "the model learnt from fits with another `stray_light` or `filling_factor`; leave"
            " these out, or `refine` its answer"
        )
    fitter = Fitter(observation, settings.model_copy(update=light.part(Light)))
    return Predictor(loaded, observation, fitter, devices.for_networks(device).kind)
