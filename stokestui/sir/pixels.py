"""One pixel of an LTE result, as a folder in which SIR can go on."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.columns import hydrostatic_pressure
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, require_observation
from stokestui.data.parts import intrinsic
from stokestui.data.quantities import SECOND
from stokestui.data.response import SIGMAS_PER_FWHM
from stokestui.data.strata import is_stratified
from stokestui.fitting.forward import fitted_spectra, stray_of
from stokestui.instruments.sir import runs
from stokestui.instruments.sir.grids import placed
from stokestui.instruments.sir.profiles import write_profiles
from stokestui.instruments.sir.referring import by_index
from stokestui.settings.depths import DEPTHS, STRATIFIED
from stokestui.settings.files import expanded
from stokestui.settings.light import Light
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.sir.models import write_model

SLANT_DEPTHS = np.arange(-40, 13) / 10  # SIR's usual log τ, along the line of sight
FITTED = "fitted.per"


@checked_keywords
def write_pixel(
    folder: PathLike, observation: Observation, maps: Maps, *, x: int, y: int
) -> list[Path]:
    """Write a pixel's model, its observed and fitted spectra, and all else that SIR needs to
    invert it. The folder must be new or empty. Returns the files."""
    require_observation(observation)
    if not (isinstance(maps, Maps) and is_stratified(maps)):
        raise InputError('SIR\'s files need the maps of a result with atmosphere = "lte"')
    maps, target = observation.aligned(maps, "the maps"), expanded(str(folder))
    if y not in range(maps.shape[0]) or x not in range(maps.shape[1]):
        raise InputError(f"x {x}, y {y} is not a pixel of these maps, of shape {maps.shape}")
    values = maps.at(y := int(y), x := int(x))
    if values.get(SECOND, 0) > 0:
        raise InputError(f"the pixel x {x}, y {y} has two components, and only one can be written")
    if not np.isfinite(values["TEMPERATURE"]):
        raise InputError(f"the pixel x {x}, y {y} was not fitted")
    if target.is_file() or any(target.glob("*")):
        raise InputError(f"{target}: is not an empty folder, so it is left alone")

    values, mu, light = intrinsic(values), values["MU"], Light.of_cards(maps.cards)
    model, scale = _model(observation, values, (y, x)), _to_disc_centre(observation, maps)
    own = values.get("FILLING_FACTOR", 1)
    filling, stray = (1, 1 - own) if light.stray_light is True else (own, light.veil)
    shares = {"VMAC": values["VMAC"], "FILLING_FACTOR": filling, "STRAY_LIGHT": stray}
    models = {runs.MODEL: model | shares}
    field_free = light.has_field_free_part and (light.is_partly_filled or own < 1)
    if field_free:
        models[runs.FIELD_FREE] = model | shares | {"B": 0, "FILLING_FACTOR": 1 - filling}

    observed = observation.spectra((slice(y, y + 1), slice(x, x + 1))).measured()[..., 0]
    fitted = fitted_spectra(observation, maps.cards, values, (y, x))[..., 0]
    lines = by_index(observation.lines)
    if len(lines) < len(observation.lines):
        lines = dict(enumerate(observation.lines.values(), 1))
    blur = values["VMAC"] * SIGMAS_PER_FWHM * observation.wavelength.max() / LIGHT_SPEED
    run = runs.Run(
        lines=lines,
        wavelengths=placed(
            observation.wavelength, lines, np.hypot(observation.response.fwhm, blur)
        ),
        stokes=np.where(observation.weights > 0, observed * scale, np.nan),
        noise=observation.noise * scale.mean(),
        psf=_psf(observation),
        mu=mu,
        top_pressure=float(model["GAS_PRESSURE"][0]),
        stray=stray_of(observation, maps.cards) * scale if light.stray_light else None,
        field_free=field_free,
    )
    target.mkdir(parents=True, exist_ok=True)
    for name, atmosphere in models.items():
        write_model(target / name, atmosphere, mu)
    write_profiles(target / FITTED, *run.wavelengths[1:], fitted * scale)
    return [*(target / name for name in (*models, FITTED)), *runs.write_run(target, run)]


def _model(
    observation: Observation, values: Mapping[str, float], pixel: tuple[int, int]
) -> dict[str, np.ndarray]:
    """With the azimuth and velocity that the spectra show, which the maps may have corrected."""
    log_tau = SLANT_DEPTHS + np.log10(values["MU"])
    one = Maps({name: np.full((1, 1), value) for name, value in values.items()})
    stratified = one.stratified(np.maximum(log_tau, DEPTHS[0]))
    model = {name: stratified[name][0, 0] for name in STRATIFIED}
    pressure = hydrostatic_pressure(log_tau, model["TEMPERATURE"])
    seen = observation.corrections.frame(pixel).to_spectra(model)
    return seen | {"LOG_TAU": log_tau, "GAS_PRESSURE": pressure}


def _to_disc_centre(observation: Observation, maps: Maps) -> np.ndarray:
    """By wavelength: the observation's unit, over the quiet Sun's continuum at disc centre."""
    lte = Lte().of_cards(maps.cards)
    unit = lte.unit(lte.physics(observation.wavelength, list(observation.lines.values())))
    return unit * observation.continuum / maps.cards.get("CONTLEV", observation.continuum)


def _psf(observation: Observation) -> tuple[np.ndarray, np.ndarray] | None:
    """As it is at the first line. SIR has one for all wavelengths."""
    response, line = observation.response, next(iter(observation.lines.values()))
    if not response.fwhm:
        return None
    point = abs(observation.wavelength - line.wavelength).argmin()
    span = slice(first := response.first[point], first + response.length[point])
    density = (
        response.taps[point, : response.length[point]] / np.gradient(response.wavelength)[span]
    )
    offsets = observation.wavelength[point] - response.wavelength[span]
    kept = np.sort(abs(offsets).argsort()[: runs.PSF_POINTS])[::-1]
    return offsets[kept], density[kept] / density.max()
