"""Simulated observations, with the atmosphere that they came from."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards, rotated_grid
from stokestui.data.cube import Cube
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import PARAMETERS
from stokestui.fitting.synthesis import synthesize_rows, to_rows
from stokestui.instruments import observe
from stokestui.instruments.choosing import choose_lines
from stokestui.instruments.layers import OPTICS
from stokestui.instruments.psf import response_of
from stokestui.settings import ReadSettings, SimulateSettings
from stokestui.settings.files import Grid
from stokestui.settings.instruments import Described, Instrument, find_instrument
from stokestui.settings.lines import LIGHT_SPEED, LineChoice
from stokestui.settings.merging import merged
from stokestui.simulation.ensemble import random_atmospheres
from stokestui.simulation.scene import SIDE, active_region, pixels_per_side


class Simulation(NamedTuple):
    observation: Observation
    truth: Maps


def simulate(
    instrument: str | Described = "niris", lines: LineChoice | None = None, **settings: Any
) -> Simulation:
    """An invented active region as an instrument would see it, with Gaussian noise.

    The settings are the keys of `simulate` in workspace.toml. Spectra are made as they are read,
    and are the same each time.
    """
    checked = SimulateSettings.parse({"instrument": instrument, **settings})
    described = find_instrument(instrument)
    preset, name = described.instrument, f"simulated {described.name}"
    if (grid := checked.grid or preset.grid or preset.wavelength) is None or isinstance(grid, str):
        raise InputError(f"{described.name!r} has no usual wavelengths; give a `grid`")
    wavelength = np.sort(grid.values() if isinstance(grid, Grid) else grid)
    empty = Cube(name, "generic", checked.size, wavelength, lambda _: np.empty(0))
    chosen = choose_lines(lines, empty, described)
    optics = _optics(preset, checked)
    response = response_of(optics.psf, wavelength, list(chosen.values()), preset.quiet_sun.width)
    quiet = preset.quiet_sun.model_copy(
        update={"width": preset.quiet_sun.width * wavelength.mean() / LIGHT_SPEED}
    )
    if checked.scene == "random":
        atmosphere = random_atmospheres(checked.size, checked.seed, quiet)
    else:
        atmosphere = active_region(
            checked.size, checked.seed, checked.scan, quiet, wavelength.mean()
        )
    levels = checked.noise * np.ones((4, 1, 1), np.float32)
    levels[0] *= max(optics.intensity_noise, 1)
    rows, columns = checked.size
    pixel = SIDE / pixels_per_side(checked.size)
    cards = image_cards(
        {
            **rotated_grid((pixel, pixel), 0),
            "CRPIX1": (columns + 1) / 2,
            "CRPIX2": (rows + 1) / 2,
            "CRVAL1": 0.0,
            "CRVAL2": 0.0,
            "INSTRUME": name,
            "SIMULATE": True,
        }
    )

    def read(span: slice) -> np.ndarray:
        at = to_rows({name: atmosphere[name][span] for name in PARAMETERS})
        stokes = response.applied(synthesize_rows(at, response.wavelength, list(chosen.values())))
        stokes = stokes.reshape(4, len(wavelength), -1, columns)
        for index, row in enumerate(range(rows)[span]):  # seeded by row, so tiling changes nothing
            random = np.random.default_rng([checked.seed, row + 1, checked.scan])
            noise = random.standard_normal((4, len(wavelength), columns), np.float32)
            stokes[:, :, index] += levels * noise
        return stokes

    made_with = Described(instrument=optics, lines=chosen)
    cube = replace(empty, read=read, cards=cards, lines=tuple(chosen), plus_q=0.0, optics=made_with)
    return Simulation(observe(cube, chosen, ReadSettings(continuum=1)), Maps(atmosphere, cards))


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
