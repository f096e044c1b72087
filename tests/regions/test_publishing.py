"""What a region's files and figures say of it."""

import numpy as np
import pytest
from matplotlib.text import Text

import stokestui
from stokestui import InputError


def resolved(**settings):
    return stokestui.disambiguate(stokestui.simulate(size=(24, 24), **settings).truth, "potential")


def test_a_region_never_takes_the_place_of_an_inversion(tmp_path):
    maps = stokestui.disambiguate(resolved(), "potential", output=(path := tmp_path / "maps.fits"))
    with pytest.raises(InputError, match="not a region"):
        stokestui.to_cea(path, output=path)
    assert stokestui.read_maps(path).shape == maps.shape
    for pixel in 0.3, 0.2:
        stokestui.to_cea(path, pixel=pixel, output=tmp_path / "cea.fits")
    assert stokestui.read_maps(tmp_path / "cea.fits").cards["CDELT1"] == 0.2


@pytest.mark.parametrize("depth", [None, -2])
def test_a_region_of_an_lte_result_names_its_depth(depth):
    found = stokestui.indices(resolved(atmosphere="lte"), depth=depth, pixel=0.3)
    assert found["depth"] == (depth or -1)


def test_the_figure_of_a_part_of_a_record_shows_that_part(shared):
    part = stokestui.to_cea(shared / "sharp", box={"x": (300, 450), "y": (150, 300)})
    axes = part.plot().axes[0]
    assert np.ptp(axes.get_xlim()) == pytest.approx(150 * 0.03, abs=0.3)
    assert any("NOAA 11158" in text.get_text() for text in axes.figure.findobj(Text))
