"""An observation's settings, laid over those of its instrument."""

from typing import Any

from stokestui.cube import Cube
from stokestui.settings import ReadSettings
from stokestui.settings.instruments import Calibration, Described, SpectralSettings, find_instrument

LEAST_QUIET_SUN = 100  # pixels of a frame that can calibrate itself


def layered(cube: Cube, own: ReadSettings) -> tuple[Described, ReadSettings, Calibration]:
    described = find_instrument(own.instrument or cube.instrument)
    if cube.optics and not own.instrument:
        described = Described(name=cube.instrument, instrument=cube.optics)
    return described, completed(own, described), _calibration(own, described, cube)


def completed(settings: ReadSettings, described: Described) -> ReadSettings:
    """With the instrument's values where the observation has its defaults."""
    fields = SpectralSettings.model_fields
    unset = [key for key in fields if getattr(settings, key) is fields[key].default]
    return settings.model_copy(update={key: getattr(described.instrument, key) for key in unset})


def _calibration(settings: ReadSettings, described: Described, cube: Cube) -> Calibration:
    """The observation's corrections over the instrument's."""

    def keys(layer: bool | Calibration) -> dict[str, Any]:
        if isinstance(layer, Calibration):
            return layer.model_dump(exclude_none=True)
        return {} if layer else dict.fromkeys(Calibration.model_fields, False)

    usual = keys(described.instrument.calibrate)
    return Calibration(**usual | keys(settings.calibrate))
