"""Poor fits and harmful bounds are flagged, and a misread frame is refused."""

from functools import cache

import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from stokestui.settings.lines import CATALOGUE
from tests import samples

GRID = samples.INFRARED_GRID


@cache
def simulated(instrument):
    observation = stokestui.simulate(instrument, size=(48, 48), seed=2).observation
    return observation.stokes().transpose(2, 3, 0, 1), observation.wavelength, observation.lines


def fit(stokes, **settings):
    return stokestui.invert(stokestui.from_array(stokes, GRID, samples.INFRARED), **settings)


@pytest.mark.parametrize("scene", ["region", "random"])
@pytest.mark.parametrize("instrument", ["niris", "hinode-sp", "hmi", "crisp", "phi", "visp"])
def test_clean_pixels_are_not_poor(instrument, scene):
    maps = stokestui.invert(stokestui.simulate(instrument, size=(70, 70), scene=scene).observation)
    assert np.mean(maps["FLAGS"] & Flag.POOR_FIT > 0) < 0.002


def test_the_real_umbra_passes_and_the_worst_fits_do_not(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP3D*.fits"))
    poor = maps["FLAGS"] & Flag.POOR_FIT > 0
    assert not maps["FLAGS"][maps["CONTINUUM"] < 0.3].any()
    assert poor[maps["CHI2"] > 15].all()
    assert poor[maps["CHI2"] > 10].mean() > 0.8
    assert poor[maps["CHI2"] < 5].mean() < 0.05


def test_no_part_of_the_real_slits_is_refused(shared):
    for row in range(0, 370, 6):
        crop = {"y": (row, row + 10)}
        maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP3D*.fits", crop=crop))
        assert np.isfinite(maps["B"][:, ::2]).all()


def test_a_few_wrong_pixels_are_flagged(spectra, truth):
    stokes = spectra.copy()
    stokes[0] = stokes[0][:, [0, 3, 2, 1]]
    stokes[1] = (stokes[1] + samples.noisy(truth | {"VLOS": 9, "INCLINATION": 170})[1]) / 2
    poor = fit(stokes)["FLAGS"] & Flag.POOR_FIT > 0
    assert poor[:2].mean() > 0.95
    assert not poor[2:].any()


@pytest.mark.parametrize("instrument", ["niris", "hinode-sp", "crisp", "hmi"])
@pytest.mark.parametrize(
    ("order", "index"), [([0, 3, 2, 1], 1), ([0, 3, 1, 2], 1), ([0, 1, 3, 2], 2)]
)
def test_another_stokes_order_is_named(instrument, order, index, tmp_path):
    stokes, grid, lines = simulated(instrument)
    observation = stokestui.from_array(stokes[:, :, order], grid, lines, instrument=instrument)
    with pytest.raises(InputError, match=f"V at index {index}.*Stokes order"):
        stokestui.invert(observation, output=tmp_path / "maps.fits")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("instrument", ["niris", "hinode-sp"])
def test_q_and_u_swapped_are_named(instrument):
    stokes, grid, lines = simulated(instrument)
    observation = stokestui.from_array(
        stokes[:, :, [0, 2, 1, 3]], grid, lines, instrument=instrument
    )
    with pytest.raises(InputError, match="Q and U may be swapped"):
        stokestui.invert(observation)


@pytest.mark.parametrize("stretch", [0.9, 1.1, 1.5])
def test_a_wrong_dispersion_is_named(stretch):
    stokes, grid, lines = simulated("hinode-sp")
    wrong = grid.mean() + stretch * (grid - grid.mean())
    with pytest.raises(InputError, match="check the dispersion"):
        stokestui.invert(stokestui.from_array(stokes, wrong, lines, instrument="hinode-sp"))


def test_a_wrong_line_is_named():
    stokes, grid, lines = simulated("hinode-sp")
    first, second = lines.values()
    swapped = [
        one.model_copy(update={"wavelength": other.wavelength})
        for one, other in ((first, second), (second, first))
    ]
    with pytest.raises(InputError, match="`lines`"):
        stokestui.invert(stokestui.from_array(stokes, grid, swapped, instrument="hinode-sp"))


def test_an_unresolved_field_that_must_fill_its_pixel_is_flagged_and_not_refused(truth):
    lines = [CATALOGUE["FeI-15648"]]
    plage = truth | {"B": 1500, "FILLING_FACTOR": 0.3}
    maps = fit(samples.with_noise(stokestui.synthesize(plage, GRID, lines)), filling_factor=False)
    assert np.mean(maps["FLAGS"] & Flag.POOR_FIT > 0) > 0.9


def test_a_bound_is_flagged_where_it_bends_the_field(command):
    truth = samples.atmospheres((10, 40), field=(200, 500), width=(0.15, 0.18))
    stokes = samples.noisy(truth)
    free, held = (
        fit(stokes),
        fit(stokes, bounds={"doppler_width": (0.01, 0.05), "damping": (0, 0.4)}),
    )
    bent = abs(held["B"] / free["B"] - 1) > 0.15
    assert bent.mean() > 0.3
    assert np.mean(held["FLAGS"][bent] & (Flag.AT_BOUND | Flag.POOR_FIT) > 0) > 0.98
    named = held["BOUND"][held["FLAGS"] & Flag.AT_BOUND > 0].astype(int)
    assert named.size > 100
    assert np.mean(named & 16 > 0) > 0.95

    samples.write_cube("cube.fits", stokes)
    printed = command("invert", "cube.fits", "--lines", "FeI-15648", "--bounds", "b=0:300").out
    assert "at a bound of B" in printed


def test_a_harmless_bound_is_not_flagged(truth):
    maps = fit(samples.noisy(truth | {"B": 2500, "ETA0": 8}), bounds={"eta0": (1, 7.5)})
    assert np.mean(maps["ETA0"] == 7.5) > 0.9
    assert not (maps["FLAGS"] & Flag.AT_BOUND).any()


@pytest.mark.parametrize(
    ("misread", "message"),
    [
        (np.s_[..., ::-1], "wavelengths reversed"),
        (np.s_[:, :, [0, 2, 1, 3]], "Q and U may be swapped"),
        (np.s_[:, :, [0, 3, 2, 1]], "V at index 1"),
    ],
)
def test_misread_real_slits_are_refused(shared, misread, message):
    real = stokestui.read(shared / "hinode" / "SP3D*.fits")
    stokes = real.stokes().transpose(2, 3, 0, 1)[misread]
    observation = stokestui.from_array(stokes, real.wavelength, real.lines, instrument="hinode-sp")
    with pytest.raises(InputError, match=message):
        stokestui.invert(observation)


def test_a_wrong_sign_of_v_is_named_where_it_leaves_little_misfit():
    line = stokestui.Line(wavelength=5324.18, j=(4, 4), g=(1.5, 1.5))
    grid, psf = {"start": 5323.88, "stop": 5324.48, "points": 21}, {"etalons": [[600, 0.92]]}
    observation = stokestui.simulate("generic", [line], size=(48, 56), grid=grid, psf=psf)[0]
    stokes = observation.stokes().transpose(2, 3, 0, 1) * np.array([[1], [1], [1], [-1]])
    with pytest.raises(InputError, match="signs of U and V"):
        stokestui.invert(stokestui.from_array(stokes, observation.wavelength, [line], psf=psf))
