"""Maps of an observation that need no fit."""

import numpy as np

from stokestui.data.fits.mapfile import Box, Tile
from stokestui.data.maps import Maps, collect_tiles
from stokestui.data.observation import Observation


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
