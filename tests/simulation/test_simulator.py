import numpy as np
import pytest

import stokestui
from tests import reference


@pytest.fixture(scope="module")
def region():
    return stokestui.simulate("hinode-sp", size=(120, 140), seed=3)


def test_it_has_the_parts_of_an_active_region(region):
    truth = region.truth
    b, bright = truth["B"], truth["S0"] + truth["S1"]
    assert truth["BZ"].max() > 2000
    assert truth["BZ"].min() < -2000
    assert np.median(b[bright < 0.3]) > 2000  # umbrae
    assert np.mean((abs(truth["INCLINATION"] - 90) < 35) & (b > 600) & (bright < 0.9)) > 0.03
    assert np.mean((abs(truth["BZ"]) > 800) & (bright > 0.95)) > 0.01  # plage
    quiet = b < 150
    assert np.corrcoef(bright[quiet], truth["VLOS"][quiet])[0, 1] < -0.7  # bright granules rise


def test_the_spectra_are_those_of_the_truth(region):
    observation, truth = region
    stokes = observation.stokes(slice(60, 62)).transpose(2, 3, 0, 1)
    rows = {name: image[60:62] for name, image in truth.items()}
    lines = list(observation.lines.values())
    smeared = reference.smeared(rows, observation.wavelength, lines, reference.gaussian(0.025))
    assert np.square((stokes - smeared) / 1e-3).mean() == pytest.approx(1, abs=0.02)


def test_it_is_seeded_and_labelled():
    first, again, other = (stokestui.simulate(size=(8, 9), seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(
        first.observation.stokes()[:, :, 3:5], again.observation.stokes(slice(3, 5))
    )
    assert not np.array_equal(first.truth["B"], other.truth["B"])
    assert first.truth.simulated
    assert stokestui.invert(first.observation).simulated


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (300, 2)])
def test_any_shape_inverts(size):
    observation, truth = stokestui.simulate(size=size)
    assert np.median(abs(stokestui.invert(observation)["BZ"] - truth["BZ"])) < 20
