import numpy as np
import pytest
from scipy.stats import pearsonr

import stokestui
from stokestui import InputError
from stokestui.evaluation import outliers
from tests import samples


def field(b=1000.0, inclination=90.0, azimuth=0.0):
    images = np.broadcast_arrays(*map(np.atleast_2d, (b, inclination, azimuth)))
    return dict(zip(("B", "INCLINATION", "AZIMUTH"), images, strict=True))


def test_a_worked_example():
    ours, theirs = [110, 400, 300, 100, np.nan, 7], [100, 200, 300, 400, 5, np.nan]
    b = stokestui.compare(field(ours), field(theirs))["B"]
    assert b["mae"] == pytest.approx(510 / 4)
    assert b["pa"] == 50  # a difference of exactly 200 G does not agree
    assert b["r2"] == pytest.approx(1 - 130_100 / 50_000)
    assert b["ppmcc"] == pytest.approx(pearsonr(ours[:4], theirs[:4]).statistic)


def test_the_azimuth_is_circular_unless_asked():
    ours, theirs = field(azimuth=[179, 3]), field(azimuth=[1, 5])
    circular, linear = (
        stokestui.compare(ours, theirs),
        stokestui.compare(ours, theirs, azimuth="linear"),
    )
    assert (circular["AZIMUTH"]["mae"], linear["AZIMUTH"]["mae"]) == pytest.approx((2, 90))
    assert circular["BX"]["mae"] < 2
    assert linear["BX"]["mae"] > 1000


def test_a_random_azimuth_does_not_correlate():
    theirs = samples.atmospheres((200, 200))
    metrics = stokestui.compare(
        theirs | {"AZIMUTH": samples.atmospheres((200, 200), 1)["AZIMUTH"]}, theirs
    )
    assert abs(metrics["AZIMUTH"]["ppmcc"]) < 0.02
    assert abs(metrics["BX"]["ppmcc"]) < 0.02
    assert metrics["AZIMUTH"]["mae"] == pytest.approx(45, abs=0.5)


def test_outliers_have_more_than_four_differing_neighbours():
    image = np.zeros((5, 7))
    image[0, 0] = image[0, 3] = image[3, 1] = image[3, 5] = 500
    image[2, 4:] = image[4, 5] = np.nan
    assert np.argwhere(outliers(image, 500)).tolist() == [[0, 3], [3, 1]]
    assert not outliers(image * 175 / 500, 20, periodic=True).any()
    assert stokestui.compare(field(0 * image), field(image))["B"]["outlier_difference"] == 2


def test_a_constant_map_has_no_correlation():
    metrics = stokestui.compare(field([1, 2]), field([1, 2]))
    assert (metrics["B"]["ppmcc"], metrics["INCLINATION"]["ppmcc"]) == (pytest.approx(1), None)


def test_maps_that_cannot_be_compared():
    with pytest.raises(InputError, match=r"\(1, 2\) and the reference \(1, 3\)"):
        stokestui.compare(field([1, 2]), field([1, 2, 3]))
    with pytest.raises(InputError, match="no pixel"):
        stokestui.compare(field([1, np.nan]), field([np.nan, 2]))
