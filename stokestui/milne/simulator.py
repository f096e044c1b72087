"""Simulated observations, with the atmosphere that they came from."""

from typing import Any, NamedTuple

import numpy as np

from stokestui.coordinates import rotated_grid
from stokestui.instruments import observe
from stokestui.instruments.reading import choose_lines
from stokestui.lines import LineChoice
from stokestui.maps import Maps
from stokestui.milne.ensemble import random_atmospheres
from stokestui.milne.scene import SIDE, active_region, pixels_per_side
from stokestui.milne.synthesis import synthesize_rows, to_rows
from stokestui.observation import Cube, Observation
from stokestui.presets import PRESETS
from stokestui.quantities import PARAMETERS
from stokestui.settings import ReadSettings, SimulateSettings


class Simulation(NamedTuple):
    observation: Observation
    truth: Maps


def simulate(
    instrument: str = "niris", lines: LineChoice | None = None, **settings: Any
) -> Simulation:
    """An invented active region on an instrument's wavelengths, with Gaussian noise.

    The settings are the keys of `simulate` in workspace.toml. Spectra are made as they are read,
    and are the same each time.
    """
    checked = SimulateSettings.parse({"instrument": instrument, **settings})
    preset = PRESETS[instrument]
    grid, name = checked.grid, f"simulated {instrument}"
    wavelength = (
        np.linspace(grid.start, grid.stop, grid.points) if grid else np.array(preset.wavelength())
    )
    chosen = choose_lines(lines, preset.lines, wavelength, name)
    quiet = preset.quiet_sun._replace(
        width=preset.quiet_sun.width
        * wavelength.mean()
        / (preset.grid.centre if preset.grid else 6302)
    )
    if checked.scene == "random":
        atmosphere = random_atmospheres(checked.size, checked.seed, quiet)
    else:
        atmosphere = active_region(
            checked.size, checked.seed, checked.scan, quiet, wavelength.mean()
        )
    # Real I fits the model less well than Q, U and V do, and a network must learn to allow for it.
    levels = checked.noise * np.ones((4, 1, 1), np.float32)
    levels[0] *= max(preset.intensity_noise, 1) if checked.scene == "random" else 1
    rows, columns = checked.size
    pixel = SIDE / pixels_per_side(checked.size)
    cards = {
        **rotated_grid((pixel, pixel), 0),
        "CRPIX1": (columns + 1) / 2,
        "CRPIX2": (rows + 1) / 2,
        "CRVAL1": 0.0,
        "CRVAL2": 0.0,
        "INSTRUME": name,
        "SIMULATE": True,
    }

    def read(span: slice) -> np.ndarray:
        at = to_rows({name: atmosphere[name][span] for name in PARAMETERS})
        stokes = synthesize_rows(at, wavelength, list(chosen.values()))
        stokes = stokes.reshape(4, len(wavelength), -1, columns)
        for index, row in enumerate(range(rows)[span]):  # seeded by row, so tiling changes nothing
            random = np.random.default_rng([checked.seed, row + 1, checked.scan])
            noise = random.standard_normal((4, len(wavelength), columns), np.float32)
            stokes[:, :, index] += levels * noise
        return stokes

    cube = Cube(name, "generic", checked.size, wavelength, read, cards=cards, lines=tuple(chosen))
    return Simulation(observe(cube, chosen, ReadSettings(continuum=1)), Maps(atmosphere, cards))
