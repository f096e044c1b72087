"""Simulated observations, with the atmosphere that they came from."""

from typing import Any, NamedTuple

import numpy as np

from stokestui.coordinates import rotated_grid
from stokestui.instruments import observe
from stokestui.instruments.reading import choose_lines
from stokestui.lines import LineChoice
from stokestui.maps import Maps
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

    The settings are `size` (rows, columns), `seed` and `noise`. Spectra are made as they are read,
    and are the same each time.
    """
    checked = SimulateSettings.parse({"instrument": instrument, **settings})
    preset = PRESETS[instrument]
    wavelength, name = np.array(preset.wavelength()), f"simulated {instrument}"
    chosen = choose_lines(lines, preset.lines, wavelength, name)
    atmosphere = active_region(checked.size, checked.seed, preset.quiet_sun, wavelength.mean())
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
            random = np.random.default_rng([checked.seed, row + 1])
            noise = random.standard_normal((4, len(wavelength), columns), np.float32)
            stokes[:, :, index] += checked.noise * noise
        return stokes

    cube = Cube(name, "generic", checked.size, wavelength, read, cards=cards, lines=tuple(chosen))
    return Simulation(observe(cube, chosen, ReadSettings(continuum=1)), Maps(atmosphere, cards))
