import numpy as np
import pytest

import stokestui
from stokestui import InputError
from stokestui.instruments.formats.table import FORMATS
from stokestui.settings.files import PRESETS
from tests.instruments import scenes, writers


def test_each_format_has_a_preset_and_each_preset_a_format():
    assert {format.preset for format in FORMATS} == set(PRESETS)


@pytest.mark.parametrize(("name", "form"), [("visp", "its folder"), ("hazel2", "an HDF5 file")])
def test_fits_is_refused_for_an_instrument_that_has_none(tmp_path, name, form):
    _, stokes = scenes.scene(6173.341 + 0.07 * (-2.5 + np.arange(6)), "FeI-6173")
    with pytest.raises(InputError, match=f"a {name} observation is given as {form}"):
        stokestui.read(writers.write_phi(tmp_path / "a.fits", stokes), instrument=name)
