"""Simulated observations, with the atmosphere that they came from."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.opacity import require_atomic_data
from stokestui.atmospheres.registry import ATMOSPHERES
from stokestui.base.errors import InputError, checked_keywords
from stokestui.data.coordinates import image_cards, rotated_grid
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import COMPONENTS, FIELD
from stokestui.data.viewing import viewing_of
from stokestui.instruments import observe
from stokestui.instruments.choosing import choose_lines
from stokestui.instruments.layers import OPTICS
from stokestui.instruments.psf import response_of
from stokestui.instruments.sir.lines import chosen_lines
from stokestui.settings import ReadSettings, SimulateSettings
from stokestui.settings.atmospheres import LTE, MILNE_EDDINGTON
from stokestui.settings.files import Grid
from stokestui.settings.instruments import Described, Instrument, find_instrument
from stokestui.settings.lines import CATALOGUE, LIGHT_SPEED, LineChoice
from stokestui.settings.merging import merged
from stokestui.simulation.ensemble import random_atmospheres
from stokestui.simulation.scene import GRANULE, SIDE, Canvas, active_region, pixels_per_side
from stokestui.simulation.seeing import blurred
from stokestui.simulation.stratifying import BRIGHTNESS_AT, stratified

SOLAR_RADIUS = 975.6  # arcsec, on the date of a simulation
FINE_DEPTHS = 36  # more than a fit has, so that its errors are not the simulator's too


class Simulation(NamedTuple):
    observation: Observation
    truth: Maps


@checked_keywords
def simulate(
    instrument: str | Described = "niris",
    lines: LineChoice | None = None,
    *,
    size: tuple[int, int] = (256, 256),
    seed: int = 0,
    noise: float = 1e-3,
    scene: Literal["region", "random"] = "region",
    scan: int = 0,
    grid: Mapping[str, float] | None = None,
    psf: bool | float | str | Mapping[str, object] = True,
    atmosphere: str = MILNE_EDDINGTON,
    mu: float = 1,
    seeing: float = 0,
) -> Simulation:
    """An invented active region as an instrument would see it, and its true maps.

    `size` is rows and columns, and `noise` is Gaussian, in units of the continuum. The scene
    "random" has unrelated pixels. Another `scan` has the same spots with other granules. `grid`
    (start, stop and points, in Å) and `psf` replace the instrument's. The `atmosphere` "lte"
    changes with depth, and `mu` moves the frame toward the west limb, where a Milne-Eddington
    region is seen at a slant. `seeing` is the FWHM in arcsec of a blur of the spectra, which leaves
    the true maps sharp. Spectra are made as they are read, and are the same each time.
    """
    checked = SimulateSettings.from_arguments(locals())
    described = find_instrument(instrument)
    preset, name = described.instrument, f"simulated {described.name}"
    usual = checked.grid or preset.grid or preset.wavelength
    if usual is None or isinstance(usual, str):
        raise InputError(f"{described.name!r} has no usual wavelengths; give a `grid`")
    wavelength = np.sort(usual.values() if isinstance(usual, Grid) else usual)
    empty = Cube(name, "generic", checked.size, wavelength, lambda _: np.empty(0))
    named = None if lines is None else chosen_lines(lines, CATALOGUE | described.lines)
    chosen = choose_lines(named, empty, described)
    optics = _optics(preset, checked)
    response = response_of(optics.psf, wavelength, list(chosen.values()), preset.quiet_sun.width)
    cards, (rows, columns) = _cards(checked, name), checked.size
    kind, truth = ATMOSPHERES[checked.atmosphere], _truth(checked, preset, wavelength.mean())
    if checked.atmosphere == LTE:
        require_atomic_data(chosen)
        viewing = viewing_of(cards, cards, checked.size)
        truth["MU"] = np.full(checked.size, viewing.mu(np.indices(checked.size)), np.float32)
        kind = Lte(quiet_mu=viewing.usual, depths=FINE_DEPTHS)
    physics = kind.physics(response.wavelength, list(chosen.values()))
    levels = checked.noise * np.ones((4, 1, 1), np.float32)
    levels[0] *= max(optics.intensity_noise, 1)

    def sharp(span: slice) -> np.ndarray:
        at = kind.to_rows({name: image[span] for name, image in truth.items()})
        stokes = response.applied(kind.spectra(physics, at, len(response.wavelength)))
        return stokes.reshape(4, len(wavelength), -1, columns)

    seen = blurred(sharp, rows, checked.seeing / _pixel(checked)) if checked.seeing else sharp

    def read(span: slice) -> np.ndarray:
        stokes = seen(span)
        for index, row in enumerate(range(rows)[span]):  # seeded by row, so tiling changes nothing
            random = np.random.default_rng([checked.seed, row + 1, checked.scan])
            draws = random.standard_normal((4, len(wavelength), columns), np.float32)
            stokes[:, :, index] += levels * draws
        return stokes

    made_with = Described(instrument=optics, lines=chosen)
    cube = replace(empty, read=read, cards=cards, lines=tuple(chosen), plus_q=0.0, optics=made_with)
    observation = observe(cube, chosen, ReadSettings(continuum=1))
    return Simulation(observation, Maps(truth, {**cards, **kind.cards()}))


def _west(settings: SimulateSettings) -> float:
    return SOLAR_RADIUS * math.sqrt(1 - settings.mu**2)


def _pixel(settings: SimulateSettings) -> float:
    """In arcsec. Near the limb the pixels are smaller, so that the frame stays on the disc."""
    most = 1.5 * (SOLAR_RADIUS - _west(settings)) / settings.size[1]
    return min(SIDE / pixels_per_side(settings.size), most)


def _cards(settings: SimulateSettings, name: str) -> Cards:
    (rows, columns), west, pixel = settings.size, _west(settings), _pixel(settings)
    return image_cards(
        {
            **rotated_grid((pixel, pixel), 0),
            "CRPIX1": (columns + 1) / 2,
            "CRPIX2": (rows + 1) / 2,
            "CRVAL1": west,
            "CRVAL2": 0.0,
            "INSTRUME": name,
            "SIMULATE": True,
        }
    )


def _truth(
    settings: SimulateSettings, instrument: Instrument, wavelength: float
) -> dict[str, np.ndarray]:
    """A parameter of which the scene has no pattern is at its usual value."""
    wavelength = BRIGHTNESS_AT if settings.atmosphere == LTE else wavelength
    width = instrument.quiet_sun.width * wavelength / LIGHT_SPEED
    quiet = instrument.quiet_sun.model_copy(update={"width": width})
    if settings.scene == "random":
        drawn = random_atmospheres(settings.size, settings.seed, quiet)
    else:
        # The trends with depth that `stratified` adds are those of a region seen from above.
        mu = 1 if settings.atmosphere == LTE else settings.mu
        drawn = active_region(settings.size, settings.seed, settings.scan, quiet, wavelength, mu)
    field = {name: drawn[name] for name in FIELD + COMPONENTS}
    if settings.atmosphere == LTE:
        canvas = Canvas(settings.size, np.random.default_rng([settings.seed, settings.scan, 0, 1]))
        return field | stratified(
            drawn, partial(canvas.clouds, GRANULE / 2 if settings.scene == "region" else 0)
        )
    return field | {
        each.name: drawn.get(each.name, np.full(settings.size, each.usual, np.float32))
        for each in ATMOSPHERES[settings.atmosphere].parameters
    }


def _optics(instrument: Instrument, settings: SimulateSettings) -> Instrument:
    """What the spectra are made and fitted with.

    A preset's corrections and masks are for faults of real data, which these do not have.
    """
    usual = {"psf": instrument.psf, "quiet_sun": instrument.quiet_sun}
    own = {key: value for key, value in instrument.own_layer().items() if key in OPTICS}
    # Real I fits the model less well than Q, U and V do, and a network must learn to allow for it.
    noisier = instrument.intensity_noise if settings.scene == "random" else 0
    chosen = {"psf": settings.psf, "intensity_noise": noisier}
    return Instrument.parse(merged({"psf": False}, usual, own, chosen))
