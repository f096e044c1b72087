"""A look at files whose kind is not known yet."""

from contextlib import suppress
from typing import Any

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.base.finding import find_files
from stokestui.data.fits.mapfile import Box, Tile
from stokestui.data.maps import Maps, collect_tiles
from stokestui.data.observation import Observation
from stokestui.instruments.air import in_air
from stokestui.instruments.choosing import check_grid, covered_lines
from stokestui.instruments.products import read_maps
from stokestui.instruments.reading import cube_in, observe
from stokestui.settings import ReadSettings
from stokestui.settings.lines import CATALOGUE, LineChoice


def look_at(path: Paths, lines: LineChoice | None = None, **settings: Any) -> Observation | Maps:
    """Like `read`, but it also opens maps, and offers a generic cube the lines that it covers."""
    files, checked = find_files(path), ReadSettings.parse(settings)
    if len(files) == 1:
        with suppress(InputError):
            return read_maps(files[0])
    cube = cube_in(files, checked)
    if lines is None and cube.instrument == "generic" and not (cube.lines or checked.instrument):
        check_grid(cube)
        cube = in_air(cube, CATALOGUE)
        lines = covered_lines(CATALOGUE, cube.wavelength) or None
    return observe(cube, lines, checked)


def quick_look(observation: Observation) -> Maps:
    """Maps that need no fit. CIRCULAR is the blue lobe of V less the red one."""
    wavelength = observation.wavelength
    offsets = np.array([wavelength - line.wavelength for line in observation.lines.values()])
    offset = np.take_along_axis(offsets, abs(offsets).argmin(axis=0)[None], 0)[0]
    lobes = -np.sign(offset) * np.exp(-np.square(offset / wavelength / 5e-5))
    lobes = (lobes / abs(lobes).sum()).astype(np.float32)

    def look(box: Box) -> Tile:
        spectra = observation.spectra(box)
        maps = spectra.brightness_maps()
        maps["CIRCULAR"] = np.einsum("w,wp->p", lobes, spectra.stokes[3]) / maps["CONTINUUM"]
        return box, {name: values.reshape(spectra.shape) for name, values in maps.items()}

    return collect_tiles(
        map(look, observation.cube.boxes()), observation.shape, observation.cube.cards
    )
