"""A look at files whose kind is not known yet."""

from contextlib import suppress
from typing import Any

from stokestui.errors import InputError
from stokestui.files import Paths, find_files
from stokestui.instruments.products import read_maps
from stokestui.instruments.reading import covered_lines, observe, open_cube
from stokestui.lines import CATALOGUE, LineChoice
from stokestui.maps import Maps
from stokestui.observation import Observation
from stokestui.settings import ReadSettings


def look_at(path: Paths, lines: LineChoice | None = None, **settings: Any) -> Observation | Maps:
    """Like `read`, but it also opens maps, and offers a generic cube the lines that it covers."""
    files, checked = find_files(path), ReadSettings.parse(settings)
    if len(files) == 1:
        with suppress(InputError):
            return read_maps(files[0])
    cube = open_cube(files, checked)
    if lines is None and cube.instrument == "generic" and not cube.lines:
        lines = covered_lines(CATALOGUE, cube.wavelength) or None
    return observe(cube, lines, checked)
