"""Two components in a pixel."""

import numpy as np
import pytest

import stokestui
from stokestui import InputError, lte
from tests import reference, samples
from tests.fitting.test_stratified import GRID, PAIR, column, fit, observed

HINODE, COUNT = (samples.HINODE_GRID, samples.PEER_LINES["6301-6302"]), 200
RANDOM = np.random.default_rng(4)
# A simulated penumbra: strong and upright spines, between flat fields that carry the flow.
SPINES = samples.atmospheres(COUNT, 1, (1400, 2000), (0.028, 0.034), (8, 16)) | {
    "INCLINATION": RANDOM.uniform(30, 55, COUNT),
    "VLOS": RANDOM.uniform(-0.3, 0.3, COUNT),
}
CHANNELS = SPINES | {
    "B": RANDOM.uniform(700, 1200, COUNT),
    "INCLINATION": RANDOM.uniform(75, 105, COUNT),
    "AZIMUTH": SPINES["AZIMUTH"] + RANDOM.uniform(-15, 15, COUNT),
    "VLOS": RANDOM.uniform(1.5, 4, COUNT) * RANDOM.choice([-1, 1], COUNT),
}
SHARE = RANDOM.uniform(0.3, 0.7, COUNT)


@pytest.fixture(scope="module")
def penumbra(tmp_path_factory):
    """The first row has both, and the second only spines."""
    spines, channels = (reference.synthesize(each, *HINODE) for each in (SPINES, CHANNELS))
    stokes = samples.with_noise(
        np.array([spines + SHARE[:, None, None] * (channels - spines), spines])
    )
    stokes[1, 0] = np.nan
    observation = stokestui.from_array(stokes, *HINODE, continuum=1, noise=1e-3)
    path = tmp_path_factory.mktemp("pair") / "maps.fits"
    return observation, stokestui.invert(observation, components=2, output=path)


@pytest.mark.parametrize(("name", "room"), [("B", 40), ("INCLINATION", 3), ("VLOS", 0.08)])
def test_each_component_comes_back_in_its_place(penumbra, name, room):
    for number, truth in (1, SPINES), (2, CHANNELS):
        miss = abs(penumbra[1][f"{name}_{number}"][0] - truth[name])
        assert miss.max() < room
        assert 0.55 < np.mean(miss < penumbra[1][f"{name}_{number}_ERR"][0]) < 0.82


def test_the_maps_of_the_field_are_the_pixels_averages(penumbra):
    maps = penumbra[1]
    first, second = (t["B"] * np.cos(np.radians(t["INCLINATION"])) for t in (SPINES, CHANNELS))
    miss = abs(maps["BZ"][0] - (first + SHARE * (second - first)))
    assert miss.max() < 20
    assert 0.55 < np.mean(miss < maps["BZ_ERR"][0]) < 0.82
    np.testing.assert_allclose(maps["SHARE_2"][0], SHARE, atol=0.03)


def test_a_map_says_where_the_second_is_justified(penumbra):
    observation, maps = penumbra
    np.testing.assert_array_equal(maps["COMPONENTS"], [[2] * COUNT, [np.nan] + [1] * (COUNT - 1)])
    assert np.isnan(maps["B_2"][1]).all()
    np.testing.assert_array_equal(maps["B_1"][1], stokestui.invert(observation)["B"][1])


def test_the_maps_give_back_the_spectra(penumbra):
    observation, maps = penumbra
    spectra = stokestui.fitted(observation, maps)
    chi2 = np.square((spectra - observation.at()) / 1e-3).mean(axis=(2, 3))
    np.testing.assert_allclose(chi2, maps["CHI2"], rtol=2e-3)
    np.testing.assert_allclose(stokestui.synthesize(maps, *HINODE), spectra, atol=1e-5)


def test_they_fit_the_real_penumbra_better(shared):
    observation = stokestui.read(shared / "hinode" / "SP3D*.fits", crop={"y": (110, 135)})
    one, two = (stokestui.invert(observation, components=count)["CHI2"] for count in (1, 2))
    assert np.nanmedian(two / one) < 0.7


def test_a_stratified_atmosphere_has_two_as_well():
    spine = column() | {"B": 1700, "INCLINATION": 40, "AZIMUTH": 30, "VLOS": 0}
    channel = spine | {"B": 900, "INCLINATION": 85, "VLOS": 3}
    first, second = (lte.synthesize(each, GRID, PAIR) for each in (spine, channel))
    observation = observed(0.6 * first + 0.4 * second)
    maps = fit(observation, components=2)
    assert (maps["COMPONENTS"] == 2).all()
    above = maps.at_depth(-1.25)
    for name, true, room in ("B_1", 1700, 70), ("INCLINATION_2", 85, 4), ("VLOS_2", 3, 0.2):
        np.testing.assert_allclose(above[name], true, atol=room)
    np.testing.assert_allclose(above["BZ"], 0.6 * 1302 + 0.4 * 78, rtol=0.05)
    misfit = (stokestui.fitted(observation, maps) - observation.at()) / observation.noise[:, None]
    np.testing.assert_allclose(np.square(misfit).mean(axis=(2, 3)), maps["CHI2"], rtol=0.01)


@pytest.mark.parametrize(
    "keys", [{"regularise": True}, {"filling_factor": True}, {"quick": True}, {"components": 3}]
)
def test_what_does_not_go_with_them_is_refused(penumbra, keys):
    with pytest.raises(InputError, match="components"):
        stokestui.invert(penumbra[0], **{"components": 2} | keys)
