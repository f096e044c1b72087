"""The spectra that a result matched, as an array or as a cube on disk."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError, checked_keywords, require_room
from stokestui.base.files import PathLike, Paths
from stokestui.base.version import PROGRAM
from stokestui.data.fits.images import opened
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, require_observation
from stokestui.fitting.matched import boxes_for, matched_spectra
from stokestui.instruments.formats.generic import FITTED, write_generic
from stokestui.instruments.products import maps_from
from stokestui.settings.files import expanded


@checked_keywords
def fitted(observation: Observation, maps: Mapping[str, np.ndarray] | Paths) -> np.ndarray:
    """The spectra that a result matched, as (y, x, 4, wavelength) in units of the continuum.

    They hold its spectral and spatial PSFs, components, filling factor and stray light, and can be
    set against `observation.at()`.
    """
    given = _aligned(observation, maps)
    shape = *observation.shape, 4, len(observation.wavelength)
    remedy = "`write_fitted` streams them to a file"
    require_room(4 * math.prod(shape), f"holding fitted spectra of shape {shape}", remedy)
    spectra = np.empty(shape, np.float32)
    for box in boxes_for(observation, given):
        spectra[box] = matched_spectra(observation, given, box).transpose(2, 3, 0, 1)
    return spectra


@checked_keywords
def write_fitted(
    observation: Observation, maps: Mapping[str, np.ndarray] | Paths, output: PathLike
) -> None:
    """Stream the spectra of `fitted` to a FITS cube (4, wavelength, y, x), which `read` opens."""
    given, cube, path = _aligned(observation, maps), observation.cube, expanded(str(output))
    protect_cube(path)

    def read(span: slice) -> np.ndarray:
        box = (slice(None), span) if cube.axis else (span, slice(None))
        return matched_spectra(observation, given, box)

    cards = {**cube.cards, "CREATOR": PROGRAM, FITTED: True, "SIMULATE": True}
    lines = tuple(observation.lines)
    model = replace(cube, read=read, cards=cards, lines=lines, optics=None, overread=1)
    write_generic(model, path)


def protect_cube(path: Path) -> None:
    """Replace only earlier fitted spectra: a slip must not cost raw data."""
    if path.is_file() and path.stat().st_size:
        with suppress(InputError), opened(path) as hdus:
            if hdus[0].header.get(FITTED) is True:
                return
        raise InputError(f"{path}: exists and holds no fitted spectra, so it is left alone")


def _aligned(observation: Observation, maps: Mapping[str, np.ndarray] | Paths) -> Maps:
    require_observation(observation)
    return observation.aligned(maps_from(maps), "the maps")
