import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError
from stokestui.lines import CATALOGUE
from tests import reference, samples
from tests.instruments import scenes


@pytest.fixture(scope="module")
def counts():
    """(step, y, 4, wavelength), bright enough to wrap even after halving."""
    truth = samples.atmospheres((3, 16), width=(0.025, 0.04), eta0=(5, 30))
    lines = [CATALOGUE["FeI-6301"], CATALOGUE["FeI-6302"]]
    return 64_000 * samples.noisy(truth, samples.HINODE_GRID, lines)


def test_a_real_sunspot_with_no_settings(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP3D*.fits"))
    assert maps.shape == (384, 3)
    assert (maps["FLAGS"][:, 1] == Flag.NO_DATA).all()
    umbra = maps["CONTINUUM"] < 0.25
    assert 2300 < np.median(maps["B"][umbra]) < 2600
    assert np.median(maps["INCLINATION"][umbra]) > 140
    assert np.median(maps["B"][maps["CONTINUUM"] > 1]) < 200


def test_real_slits_fit_as_well_as_the_best_of_30_independent_fits(shared):
    observation = stokestui.read(shared / "hinode" / "SP3D*.fits", **samples.HINODE_REFERENCE)
    maps = stokestui.invert(observation)
    peer = stokestui.read_maps(shared / "hinode" / "reference_20120704.fits")
    stokes, lines = observation.stokes().transpose(2, 3, 0, 1), samples.PEER_LINES["6301-6302"]
    kept = {name: image[:, ::2] for name, image in maps.items()}
    chi2 = reference.chi2(stokes[:, ::2], kept, observation.wavelength, lines, observation.noise)
    assert np.mean(chi2 <= 1.02 * peer["CHI2"][:, ::2]) >= 0.99
    metrics = stokestui.compare(maps, peer)
    assert metrics["BZ"]["mae"] < 2
    assert metrics["AZIMUTH"]["mae"] < 2


def test_the_2007_slit_ignores_its_wrong_wavelength_header(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP4D20070227_002010.0C.fits"))
    assert abs(np.median(maps["VLOS"])) < 1
    assert maps["CONTINUUM"].min() > 0.8


@pytest.mark.parametrize("shift", [0, 1, 2, 3])
def test_counts_are_unwrapped_and_then_doubled(tmp_path, counts, shift):
    bright = counts[0] * (1.5 if shift else 1)
    observation = stokestui.read(samples.write_slit(tmp_path / "a.fits", bright, 5, shift))
    read = observation.stokes()[..., 0].transpose(2, 0, 1) * observation.continuum
    assert abs(read - bright).max() < 1.02


def test_steps_are_placed_by_their_index(tmp_path, counts, small_tiles):
    for name, step, slit in zip("cab", (10, 13, 11), counts, strict=True):
        samples.write_slit(tmp_path / f"{name}.fits", slit, step)
    (tmp_path / "._a.fits").write_text("left by macOS")
    observation = stokestui.read(tmp_path)
    stokes = observation.stokes().transpose(3, 2, 0, 1) * observation.continuum
    np.testing.assert_allclose(stokes[[0, 3, 1]], counts, atol=1.02)
    maps = stokestui.invert(observation, output=tmp_path / "maps.fits")
    assert np.isnan(maps["B"]).all(axis=0).tolist() == [False, False, True, False]
    np.testing.assert_equal(dict(maps), dict(stokestui.invert(observation)))
    assert (maps.cards["CRVAL1"], maps.cards["CDELT1"], maps.cards["CRPIX1"]) == (103, 0.3, 1)


def test_files_of_two_scans_are_refused(tmp_path, counts):
    samples.write_slit(tmp_path / "a.fits", counts[0], 1)
    samples.write_slit(tmp_path / "b.fits", counts[1], 1)
    samples.write_slit(tmp_path / "c.fits", counts[2, :8], 2)
    with pytest.raises(InputError, match=r"b.fits: repeats slit step 1 of a.fits"):
        stokestui.read(tmp_path / "[ab].fits")
    with pytest.raises(InputError, match=r"c.fits: has 8 rows"):
        stokestui.read(tmp_path / "[ac].fits")


@pytest.mark.parametrize(("westward", "plus_q"), [(True, 170), (False, 10)])
def test_plus_q_follows_the_roll_and_the_scan(tmp_path, counts, westward, plus_q):
    for step in 0, 1:
        path = samples.write_slit(tmp_path / f"{step}.fits", counts[step], step)
        fits.setval(path, "CROTA2", value=10.0)
        fits.setval(path, "XCEN", value=0.3 * step * (1 if westward else -1))
    cube = scenes.read(tmp_path).cube
    assert (cube.plus_q, cube.mirrored) == (pytest.approx(plus_q), not westward)


def test_sunpy_places_the_real_slits(shared, tmp_path):
    from sunpy.coordinates import get_earth

    maps = stokestui.invert(scenes.read(shared / "hinode" / "SP3D*.fits"))
    image, place = scenes.in_sunpy(maps, tmp_path, 0, 191.5)
    assert place == pytest.approx((449.474, 173.613))
    assert image.date.isot == "2012-07-04T09:52:52.884"
    assert image.observer_coordinate.separation_3d(get_earth(image.date)).km < 100


def test_level_2(tmp_path):
    y, x = np.indices((3, 4))
    roll = np.exp(1j * np.radians(10)) * (0.3 * x + 0.32j * y) + 100 - 50j
    planes = {
        "Field_Strength": 1000, "Field_Inclination": 120, "Field_Azimuth": 5, "Doppler_Shift1": 9,
        "Doppler_Shift2": 1.5, "Stray_Light_Fill_Factor": 0.8,
        "X_Coordinate": roll.real, "Y_Coordinate": roll.imag,
    }  # fmt: skip
    primary = fits.PrimaryHDU()
    primary.header.update(INSTRUME="SOT/SP", DATE_OBS="2012-07-04T09:52:52", CTYPE1="Wavelength")
    hdus = [fits.ImageHDU(value + 0.0 * x, name=name) for name, value in planes.items()]
    fits.HDUList([primary, *hdus]).writeto(tmp_path / "20120704_095252.fits")
    maps = stokestui.read_maps(tmp_path / "*.fits")
    values = [maps[name][1, 2] for name in ("B", "BZ", "AZIMUTH", "VLOS", "FILLING_FACTOR")]
    assert values == pytest.approx([1000, -500, 175, 1.5, 0.8], rel=1e-4)
    place = scenes.in_sunpy(maps, tmp_path, 3, 2)[1]
    assert place == pytest.approx((roll[2, 3].real, roll[2, 3].imag), abs=1e-3)
