"""The fitter that some settings ask for, with the files that they name."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import has_ending
from stokestui.base.units import in_unit
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import INTRINSIC, defining_names, unit_of
from stokestui.data.strata import POSITIVE, resampled
from stokestui.fitting.fitter import Fitter
from stokestui.fitting.given import Given
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.instruments import read_maps
from stokestui.instruments.pictures import read_on_pixels, read_stray_profile
from stokestui.instruments.sir.models import read_model
from stokestui.settings.atmospheres import LTE
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.files import Loaded
from stokestui.settings.fits import FitSettings

LEAST_SHARE = 0.02  # of its largest value, of a quantity in a starting model


def fitter_for(observation: Observation, settings: FitSettings, on_gpu: bool = False) -> Fitter:
    given = _given(observation, settings)
    if settings.atmosphere != LTE:
        return Fitter(observation, settings, on_gpu, given)
    if not _is_model(settings.start):
        return StratifiedFitter(observation, settings, on_gpu, given)
    model, speed = starting_model(str(settings.start))
    if settings.macroturbulence is None:
        settings = FitSettings.parse(settings.part(FitSettings) | {"macroturbulence": speed})
    return StratifiedFitter(observation, settings, on_gpu, given, model)


def _is_model(start: str | Loaded | None) -> bool:
    """SIR's models are text, under any name."""
    if not isinstance(start, str):
        return False
    return not (Path(start).is_dir() or has_ending(Path(start), (".fits", ".fts", ".fit")))


def _given(observation: Observation, settings: FitSettings) -> Given:
    if _is_model(settings.start) and settings.atmosphere != LTE:
        raise InputError('a model of SIR\'s as `start` needs atmosphere = "lte"; give maps instead')
    mask, start, stray = settings.mask, settings.start, settings.stray_profile
    return Given(
        mask=_mask(observation, mask) if mask else None,
        start=_start(observation, start) if start and not _is_model(start) else None,
        fixed={
            key.upper(): _fixed(observation, settings, key, source)
            for key, source in settings.fixed.items()
            if not isinstance(source, float)
        },
        stray=read_stray_profile(stray, observation) if stray else None,
    )


def _mask(observation: Observation, source: str | Loaded) -> np.ndarray:
    mask = abs(read_on_pixels(source, "MASK", observation)) > 0
    if not mask.any():
        raise InputError(f"{source}: as a `mask` it leaves no pixel; those to fit must not be 0")
    return mask


def _fixed(
    observation: Observation, settings: FitSettings, key: str, source: str | Loaded
) -> np.ndarray:
    values = read_on_pixels(source, key.upper(), observation)
    if key == "b" and (settings.filling_factor or settings.stray_light is True):
        with suppress(InputError):  # beside a share, B is the pixel's average
            values = read_on_pixels(source, INTRINSIC, observation)
    low, high = settings.limits().get(key, (-np.inf, np.inf))
    if np.any((values < np.float32(low)) | (values > np.float32(high))):
        raise InputError(
            f"{source}: holds {key} from {np.nanmin(values):g} to {np.nanmax(values):g}, beyond its"
            f" `bounds` of {low:g} to {high:g}"
        )
    return values


def _start(observation: Observation, source: str | Loaded) -> Maps:
    if isinstance(source, str):
        return observation.aligned(read_maps(source), source)
    if isinstance(source.content, Maps):
        return observation.aligned(source.content, "the starting maps")
    named = source.content.items() if isinstance(source.content, Mapping) else ()
    given = {str(name).upper(): values for name, values in named}
    known = {*defining_names(given), "TEMPERATURE", "VMIC", "VMAC"}
    images = {
        name: read_on_pixels(Loaded(values), name, observation)
        if np.ndim(values)
        else np.broadcast_to(np.float32(in_unit(values, unit_of(name), name)), observation.shape)
        for name, values in given.items()
        if name in known
    }
    if not images:
        raise InputError("`start` takes maps by name, such as a result or {'B': 1000}")
    return Maps(images)


def starting_model(path: str) -> tuple[dict[str, np.ndarray], float]:
    """The quantities of one of SIR's models at `DEPTHS`, and its macroturbulence."""
    model = read_model(path)
    planes = {name: resampled(name, model["LOG_TAU"], model[name]) for name in STRATIFIED}
    # The nodes change these by factors, which cannot lift a zero.
    planes |= {name: planes[name].clip(LEAST_SHARE * planes[name].max()) for name in POSITIVE}
    return planes | {"INCLINATION": planes["INCLINATION"].clip(1, 179)}, abs(float(model["VMAC"]))
