"""The atmosphere that suits an observation and the settings of its fit."""

from collections.abc import Mapping

import numpy as np

from stokestui.atmospheres.lte.atmosphere import QUIET_SUN, Lte
from stokestui.atmospheres.lte.nodes import usual_nodes
from stokestui.atmospheres.lte.opacity import require_atomic_data
from stokestui.base.errors import InputError
from stokestui.data.observation import Observation
from stokestui.data.strata import as_maps
from stokestui.data.viewing import Viewing
from stokestui.fitting.forward import Forward
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.fits import FitSettings
from stokestui.settings.light import Light
from stokestui.solver.stepping import MIN_FIELD

QUIET_VMIC = 1.5  # km/s, with which HSRA has the width of the quiet Sun's mean profile


def atmosphere_for(
    observation: Observation,
    settings: FitSettings,
    model: Mapping[str, np.ndarray],
    viewing: Viewing,
) -> Lte:
    """`model` has the shapes that the nodes bend."""
    require_atomic_data(observation.lines)
    if not (observation.basis.quiet_sun or observation.basis.given_continuum):
        raise InputError(
            f"{observation.cube.name}: has no quiet Sun, from whose continuum temperatures"
            " count; give that as `continuum` (1 if the spectra are already divided by it), or"
            " give a wider frame and `crop` it"
        )
    weighted = observation.wavelength[observation.weights.any(axis=0)]
    nodes = usual_nodes(weighted, list(observation.lines.values()), observation.response.fwhm)
    held = [key.upper() for key in settings.fixed]
    chosen = {key.upper(): count for key, count in settings.nodes if count}
    bounds = {key.upper(): pair for key, pair in settings.limits().items()}
    bounds["B"] = max(bounds["B"][0], MIN_FIELD), max(bounds["B"][1], MIN_FIELD)
    shapes = {name: planes for name, planes in model.items() if name not in held}
    if "AZIMUTH" in shapes and observation.corrections.mirrored:
        shapes["AZIMUTH"] = -shapes["AZIMUTH"]
    # A file that knows its continuum counts from the centre of the disc.
    quiet_mu = 1 if observation.cube.continuum else viewing.usual
    return Lte(
        nodes=nodes | dict.fromkeys(held, 1) | chosen,
        model=shapes,
        bounds={name: bounds[name] for name in STRATIFIED if name != "AZIMUTH"},
        quiet_mu=quiet_mu,
        quiet_level=1 if observation.basis.given_continuum else _quiet_level(observation, quiet_mu),
        macroturbulence=settings.macroturbulence or False,
    )


def _quiet_level(observation: Observation, mu: float) -> float:
    """How much of the quiet Sun's continuum its brightest wavelengths show. A few filter positions
    in the wings of a line never reach it."""
    lte, calm = Lte(quiet_mu=mu), dict.fromkeys(STRATIFIED, 0 * QUIET_SUN["TEMPERATURE"])
    maps = {"VMAC": np.zeros(1), "MU": np.array([mu])}
    for name, planes in (calm | QUIET_SUN | {"VMIC": calm["VMIC"] + QUIET_VMIC}).items():
        maps |= as_maps(name, planes[:, None])
    intensity = Forward(observation, lte, Light()).spectra(lte.to_rows(maps))[0]
    return float(intensity[observation.continuum_points].mean())


def for_slab(settings: FitSettings, light: Light) -> FitSettings:
    """The part of the settings that a Milne-Eddington fit can take."""
    shared = "b", "inclination", "azimuth", "vlos", "filling_factor"
    bounds = {key: pair for key, pair in settings.bounds if key in shared}
    fixed = {key: value for key, value in settings.fixed_values.items() if key in shared}
    return FitSettings.parse({"bounds": bounds, "fixed": fixed, **light.part(Light)})
