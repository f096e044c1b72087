import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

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


def test_seeing_blurs_the_spectra_but_not_the_noise_or_the_truth():
    keys = {"size": (30, 30), "noise": 0}  # pixels of 3 arcsec
    (sharp, truth), (seen, same) = (stokestui.simulate(**keys, seeing=s) for s in (0, 5))
    expected = gaussian_filter(sharp.stokes(), 5 / 3 / 2.3548, mode="nearest", axes=(2, 3))
    np.testing.assert_allclose(whole := seen.stokes(), expected, atol=1e-5)
    for rows in slice(11, 13), slice(0, 1), slice(27, 30):
        np.testing.assert_array_equal(seen.stokes(rows), whole[:, :, rows])
    np.testing.assert_array_equal(same["B"], truth["B"])
    noisy = stokestui.simulate(size=(30, 30), seeing=5).observation.stokes()
    assert (noisy - whole).std() == pytest.approx(1e-3, rel=0.02)
    with pytest.raises(stokestui.InputError, match="unrelated pixels"):
        stokestui.simulate(scene="random", seeing=1)


def test_toward_the_limb_a_region_is_seen_at_a_slant():
    above, slanted = (stokestui.simulate(size=(100, 100), seed=3, mu=mu).truth for mu in (1, 0.5))
    umbrae = [maps["B"] > 2000 for maps in (above, slanted)]
    assert umbrae[1].sum() / umbrae[0].sum() == pytest.approx(0.5, abs=0.06)
    axis = np.unravel_index(slanted["B"].argmax(), slanted.shape)
    assert abs(slanted["BZ"][axis]) / slanted["B"][axis] == pytest.approx(0.5, abs=0.1)
    # The vertical leans toward the limb, which the pointing says too.
    resolved = stokestui.disambiguate(slanted)
    assert abs(resolved["BR"][axis]) / slanted["B"][axis] > 0.97
    # The penumbra flows away from us on the limb's side.
    y, x = axis
    assert slanted["VLOS"][y - 3 : y + 4, x + 7].mean() > 1.5
    assert slanted["VLOS"][y - 3 : y + 4, x - 7].mean() < -1.5
