"""Labels for checkpoints. Work is resumed only under the label that it was saved with."""

from stokestui.base.checkpoint import label_of
from stokestui.base.files import stamps_of
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.settings.instruments import SpectralSettings


def observation_label(observation: Observation) -> str:
    """A hash of the spectra and their calibration. It holds no path, so that files can move."""
    cube = observation.cube
    if cube.files:  # their stamps stand for the content, and one line for how they are read
        middle = cube.shape[cube.axis] // 2
        spectra = label_of(stamps_of(cube.files), cube.read(slice(middle, middle + 1)))
    else:
        spectra = label_of(*(label_of(cube.read(box[cube.axis])) for box in cube.boxes()))
    fields = {
        k: v for k, v in vars(observation).items() if k not in ("cube", "frame", "instrument")
    }
    # Those keys name files, and what they do is among the observation's fields.
    rest = observation.instrument.instrument.model_dump(exclude=set(SpectralSettings.model_fields))
    return label_of(spectra, cube.wavelength, fields, rest)


def maps_label(maps: Maps) -> str:
    """A hash of the maps and their header. Those of a file do not stay in memory."""
    return label_of(maps.cards, {name: label_of(maps.rows(name, slice(None))) for name in maps})
