"""Labels for checkpoints. Work is resumed only under the label that it was saved with."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from stokestui import __version__
from stokestui.files import stamps_of
from stokestui.settings.instruments import SpectralSettings

if TYPE_CHECKING:
    from stokestui.maps import Maps
    from stokestui.observation import Observation


def label_of(*parts: object) -> str:
    """A hash of settings, arrays and CPU tensors, which may be nested."""
    return hashlib.sha256(json.dumps([__version__, parts], default=_plain).encode()).hexdigest()


def observation_label(observation: "Observation") -> str:
    """A hash of the spectra and their calibration. It holds no path, so that files can move."""
    cube = observation.cube
    if cube.files:  # their stamps stand for the content, and one line for how they are read
        middle = cube.shape[cube.axis] // 2
        spectra = label_of(stamps_of(cube.files), cube.read(slice(middle, middle + 1)))
    else:
        spectra = label_of(*(label_of(cube.read(box[cube.axis])) for box in cube.boxes()))
    fields = {k: v for k, v in vars(observation).items() if k not in ("cube", "instrument")}
    # Those keys name files, and what they do is among the observation's fields.
    rest = observation.instrument.instrument.model_dump(exclude=set(SpectralSettings.model_fields))
    return label_of(spectra, cube.wavelength, fields, rest)


def maps_label(maps: "Maps") -> str:
    """A hash of the maps and their header. Those of a file do not stay in memory."""
    return label_of(maps.cards, {name: label_of(maps.rows(name, slice(None))) for name in maps})


def _plain(part: Any) -> object:
    if isinstance(part, BaseModel):
        return part.model_dump()
    if isinstance(part, Mapping):
        return dict(part)
    if dataclasses.is_dataclass(part):
        return vars(part)
    if hasattr(part, "shape"):
        values = np.asarray(part, order="C")
        return values.dtype.str, values.shape, hashlib.sha256(values.data).hexdigest()
    return repr(part)
