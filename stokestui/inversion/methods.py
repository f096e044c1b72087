"""The two methods that take each pixel alone: the physics fit, and a network."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress, silent
from stokestui.data.cube import TILE_VALUES
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Tile
from stokestui.data.footprint import covered
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import TRAINED
from stokestui.fitting.fitter import Images
from stokestui.fitting.stratified import StratifiedFitter
from stokestui.inversion.diagnosis import check_files, checked_tiles, seems_mirrored
from stokestui.inversion.fitters import fitter_for, starting_model
from stokestui.inversion.method import Method
from stokestui.inversion.warming import starter_for
from stokestui.kernels import devices
from stokestui.settings import InvertSettings
from stokestui.settings.atmospheres import LTE, MILNE_EDDINGTON
from stokestui.settings.light import Light

if TYPE_CHECKING:
    from stokestui.networks.description import Description
    from stokestui.networks.model import Model

GPU_TILES = 4  # times as large, to give each of its thousands of threads a pixel
NETWORK_TILES = 4  # times those of the LTE fit
LTE_TILE, LTE_GPU_TILE = 1500, 30_000  # pixels; on a CPU, about a second's work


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
    return (FirstGuess if settings.quick else Fit)(observation, settings, device)


class Fit(Method):
    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation)
        on_gpu = devices.for_fits(device).kind == "cuda"
        self.settings, self.fitter = settings, fitter_for(observation, settings, on_gpu)
        self.tile_scale, self.title = GPU_TILES if on_gpu else 1, settings.atmosphere.title()
        if settings.atmosphere == LTE:
            values = (LTE_GPU_TILE if on_gpu else LTE_TILE) * 4 * len(observation.wavelength)
            self.tile_scale, self.title = values / TILE_VALUES, "LTE"
        # It samples the whole frame, so its answer is the same for every tile that asks.
        self._check_files = cache(partial(check_files, self.fitter.observation))
        if self.fitter.light.stray_light and not observation.basis.quiet_sun:
            raise InputError(
                f"{observation.cube.name}: has no quiet Sun, whose profile `stray_light` needs;"
                " give a wider frame and `crop` it, or use `filling_factor`"
            )

    def maps(self, spectra: Spectra, number: int, earlier: Images) -> Images:
        spectra = self.fitter.on_disc(spectra)
        maps = self._maps(spectra)
        if seems_mirrored(self.fitter, spectra, maps):
            self._check_files()
        return maps

    def _maps(self, spectra: Spectra) -> Images:
        return self.fitter.fitted_maps(spectra)

    def label(self) -> object:
        return self.settings, self.settings.start and starting_model(self.settings.start)

    def cards(self) -> Cards:
        noise = zip("IQUV", self.fitter.observation.noise.tolist(), strict=True)
        return {
            **super().cards(),
            "METHOD": self.title,
            "ATMOS": self.settings.atmosphere,
            **self.fitter.cards(),
            **{f"NOISE_{stokes}": level for stokes, level in noise},
        }

    def watched(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        return checked_tiles(tiles, self.observation)


class FirstGuess(Fit):
    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation, settings, device)
        self.title = "first guess"

    def maps(self, spectra: Spectra, number: int, earlier: Images) -> Images:
        spectra = self.fitter.on_disc(spectra)
        return self.fitter.maps(spectra, self.fitter.evaluate(spectra, self.fitter.guess(spectra)))


class WarmFit(Fit):
    """An LTE fit that starts from a network, if one can learn a sample of its pixels."""

    def __init__(
        self,
        observation: Observation,
        settings: InvertSettings,
        device: str,
        threads: int | None,
        progress: Progress,
    ) -> None:
        from stokestui.networks.stratified.inference import StratifiedPredictor

        super().__init__(observation, settings, device)
        assert isinstance(self.fitter, StratifiedFitter)
        self._model = starter_for(self.fitter, threads, progress)
        self._predictor = StratifiedPredictor(self._model, self.fitter) if self._model else None

    def _maps(self, spectra: Spectra) -> Images:
        if self._predictor is None:
            return super()._maps(spectra)
        return self._predictor.maps(spectra, refine=True)

    def label(self) -> object:
        return super().label(), self._model and self._model.network.state_dict()

    def cards(self) -> Cards:
        return {**super().cards(), "WARMSTRT": self._model is not None}

    def watched(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        return _keeping_threads(super().watched(tiles))


class Inference(Fit):
    """A network's answer, which the fit's solver checks or refines."""

    def __init__(
        self,
        observation: Observation,
        model: "Model | PathLike",
        settings: InvertSettings,
        device: str,
    ) -> None:
        # Imported here because torch takes longer to load than most fits take.
        from stokestui.networks.inference import Predictor
        from stokestui.networks.model import Model, load_model
        from stokestui.networks.stratified.inference import StratifiedPredictor

        self._model = model if isinstance(model, Model) else load_model(model)
        learnt = self._model.description
        light = settings.over(learnt.light)
        if light.cards() != learnt.light.cards() and settings.refine is not True:
            raise InputError(
                "the model learnt from fits with another `stray_light` or `filling_factor`; leave"
                " these out, or `refine` its answer"
            )
        super().__init__(observation, _as_learnt(settings, learnt, light), "cpu")
        self._predictor: Predictor | StratifiedPredictor
        where = devices.for_networks(device).kind
        if isinstance(self.fitter, StratifiedFitter):
            self._predictor = StratifiedPredictor(self._model, self.fitter, where, settings.refine)
            self.tile_scale *= 1 if settings.refine is True else NETWORK_TILES
        else:
            self._predictor = Predictor(self._model, self.fitter, where)
        self.title = self.title if settings.refine is True else "network"
        self._trained = covered(observation, () if settings.refine is True else self._model.learnt)

    def _maps(self, spectra: Spectra) -> Images:
        maps = self._predictor.maps(spectra, self.settings.refine)
        if self._trained is not None and spectra.place is not None:
            maps[TRAINED] = self._trained[tuple(spectra.place)].astype(np.float32)
        return maps

    def cards(self) -> Cards:
        return {**super().cards(), **self._predictor.cards()}

    def label(self) -> object:
        weights = self._model.network.state_dict()
        return self.settings, self._model.description, weights, self._trained

    def watched(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        return _keeping_threads(super().watched(tiles))


def _keeping_threads(tiles: Iterable[Tile]) -> Iterator[Tile]:
    """Predictions set torch's thread count, which the whole process shares."""
    from stokestui.learning.optimising import threads_restored

    with threads_restored():
        yield from tiles


def _as_learnt(settings: InvertSettings, learnt: "Description", light: Light) -> InvertSettings:
    """With the model's atmosphere and macroturbulence, where the settings have the usual ones."""
    if settings.atmosphere not in (learnt.atmosphere, MILNE_EDDINGTON):
        raise InputError(f"the model is for `atmosphere` = {learnt.atmosphere!r}; leave that out")
    usual = dict(type(settings.bounds)())
    keys = settings.part(InvertSettings) | light.part(Light)
    keys["bounds"] = {key: pair for key, pair in settings.bounds if pair != usual[key]}
    if settings.macroturbulence is None and learnt.macroturbulence:
        keys["macroturbulence"] = learnt.macroturbulence
    return InvertSettings.parse(keys | {"atmosphere": learnt.atmosphere})
