"""An observation's settings: the preset's, then the file's header's, then the user's."""

from stokestui.data.cube import Cube
from stokestui.settings import ReadSettings
from stokestui.settings.instruments import (
    Calibration,
    Described,
    Instrument,
    SpectralSettings,
    find_instrument,
)
from stokestui.settings.lines import CATALOGUE
from stokestui.settings.merging import merged

# All that a header may say. With more, it could choose which other files are read.
OPTICS = ("psf", "quiet_sun", "intensity_noise", "window", "exclude", "weights")


def layered(cube: Cube, own: ReadSettings) -> tuple[Described, ReadSettings, Calibration]:
    """The instrument, settings and corrections that hold. `own` tells which the user gave."""
    described = _instrument_of(cube, own)
    settings = completed(own, described)
    # An empty table over `false` spells out what that turns off.
    spelt_out = merged(settings.layer(SpectralSettings), {"calibrate": {}})
    return described, settings, Calibration.parse(spelt_out.get("calibrate", {}))


def completed(settings: ReadSettings, described: Described) -> ReadSettings:
    """With the instrument's values where the observation has its defaults."""
    usual = described.instrument.layer(SpectralSettings)
    return ReadSettings.parse(merged(usual, settings.layer(ReadSettings)))


def _instrument_of(cube: Cube, own: ReadSettings) -> Described:
    chosen = find_instrument(own.instrument or cube.instrument)
    if not chosen.name:
        chosen = find_instrument(cube.instrument).with_lines(chosen.lines)
    lines = merged(cube.optics.lines if cube.optics else cube.line_data, chosen.lines)
    spaced = " ".join(cube.lines)  # one name, if whoever wrote the card did not quote it
    header = {"lines": (spaced,) if spaced in CATALOGUE | lines else cube.lines or None}
    optics = {key: getattr(cube.optics.instrument, key) for key in OPTICS} if cube.optics else {}
    given = chosen.instrument
    instrument = Instrument.parse(merged({"like": given.like}, header, optics, given.own_layer()))
    return Described(name=chosen.name, instrument=instrument, lines=lines)
