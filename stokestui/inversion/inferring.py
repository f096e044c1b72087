"""The methods that use a network: for the answer, or for the start of a fit."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Tile
from stokestui.data.footprint import covered
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import TRAINED, Images
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.inversion.methods import Fit
from stokestui.inversion.warming import starter_for
from stokestui.networks.placing import inference_device
from stokestui.settings.atmospheres import MILNE_EDDINGTON
from stokestui.settings.depths import Nodes
from stokestui.settings.fits import InvertSettings
from stokestui.settings.light import Light

if TYPE_CHECKING:
    from stokestui.networks.description import Description
    from stokestui.networks.model import Model

NETWORK_TILES = 4  # times those of the LTE fit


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
        # The pixels' averages are an answer too, for one who wants no shares.
        unshared = learnt.light.finds_shares and Light(filling_factor=False).over(learnt.light)
        if (
            light.cards() not in (learnt.light.cards(), (unshared or learnt.light).cards())
            and settings.refine is not True
        ):
            raise InputError(
                "the model learnt from fits with another `stray_light` or `filling_factor`; leave"
                " these out, or `refine` its answer"
            )
        if not settings.refine and (settings.nodes != Nodes() or settings.start):
            raise InputError(
                "`nodes` and `start` shape a fit, so with a `model` they need `refine`"
            )
        if (
            settings.macroturbulence not in (None, learnt.macroturbulence)
            and settings.refine is not True
        ):
            raise InputError(
                "the model learnt from fits with another `macroturbulence`; leave that out, or"
                " `refine` its answer"
            )
        # Not "cuda", which for a network does not ask for numba-cuda.
        for_fit = "auto" if settings.refine is True and device != "cpu" else "cpu"
        super().__init__(observation, _as_learnt(settings, learnt, light), for_fit)
        self._predictor: Predictor | StratifiedPredictor
        where, _ = for_network = inference_device(learnt.kind, math.prod(observation.shape), device)
        self.device = for_network if where == "cuda" else self.device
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
