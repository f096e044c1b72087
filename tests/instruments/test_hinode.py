from datetime import datetime, timedelta

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError
from stokestui.data.wcs import pixel_steps
from stokestui.evaluation.flux import unsigned_flux
from stokestui.instruments.opening import open_cube
from stokestui.settings.files import FileSettings
from stokestui.settings.lines import CATALOGUE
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
    maps = stokestui.invert(observation, filling_factor=False)  # as the reference was fitted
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


def test_the_sky_beside_real_slits_is_not_unwrapped(shared, tmp_path):
    random = np.random.default_rng(0)
    for path in (shared / "hinode").glob("SP3D*.fits"):
        stored, header = fits.getdata(path, header=True)
        stored[:, -190:] = random.normal(10, 40, stored[:, -190:].shape)
        fits.writeto(tmp_path / path.name, stored, header, output_verify="ignore")
    observation = stokestui.read(tmp_path)
    assert observation.continuum == pytest.approx(30_500, rel=0.05)
    assert (stokestui.invert(observation)["FLAGS"][-190:] & Flag.NO_DATA).all()


def test_only_bright_counts_are_unwrapped(tmp_path, counts):
    true = counts[0] * (65_400 / counts[0][:, 0].max())  # wraps to just below zero
    true[:4] = np.random.default_rng(0).normal(0, 30, true[:4].shape)
    true[0, 0, 50:52] = 20_000  # a cosmic ray in the sky
    true[4] *= 0.05
    true[4, 0, 7] = -20  # a cold pixel in an umbra
    path = samples.write_slit(tmp_path / "a.fits", true, 0, shift=0)
    read = open_cube([path], FileSettings()).read(slice(None))[..., 0].transpose(2, 0, 1)
    assert abs(read - true).max() < 0.51


def write_slits(folder, counts, steps, seconds=None, **varying):
    """`varying` holds each slit's value of a card."""
    for i, step in enumerate(steps):
        time = datetime(2012, 7, 4, 9) + timedelta(seconds=seconds[i] if seconds else 4 * i)
        cards = {key: values[i] for key, values in varying.items()}
        path = folder / f"{i:02}.fits"
        samples.write_slit(path, counts[i % 3], step, DATE_OBS=time.isoformat(), **cards)
    return folder


@pytest.mark.parametrize(
    ("steps", "cards"),
    [
        ([0, 1, 2, 3], {"XCEN": [100, 100.01, 100.02, 100.03]}),
        ([0, 0, 0, 0], {}),
        (
            [0, 1, 2, 3],
            {"seconds": [0, 60, 120, 180], "SLITPOS": [7] * 4, "XCEN": [0, 0.15, 0.3, 0.45]},
        ),
    ],
)
def test_a_slit_that_stares_is_no_raster(tmp_path, counts, steps, cards):
    observation = stokestui.read(write_slits(tmp_path, counts, steps, **cards))
    assert observation.shape == (16, 4)
    assert "CDELT1" not in observation.cube.cards
    with pytest.raises(InputError, match="the slit stared"):
        stokestui.invert(observation, disambiguate=True)


@pytest.mark.parametrize(
    ("steps", "cards"),
    [
        ([0, 1, 0, 1], {}),
        ([0, 1, 2, 3], {"seconds": [0, 4, 200_000, 200_004]}),
        ([0, 1, 2, 3], {"XCEN": [100, 100.3, -200, -199.7]}),
        ([0, 1, 2, 3], {"NSLITPOS": [2, 2, 512, 512]}),
    ],
)
def test_slits_of_other_rasters_are_other_scans(tmp_path, counts, steps, cards):
    write_slits(tmp_path, counts, steps, **cards)
    with pytest.raises(InputError, match=r"2 scans.*02\.fits.*`scan`"):
        stokestui.read(tmp_path)
    for scan, kept in enumerate([[0, 1], [2, 0]]):
        cube = stokestui.read(tmp_path, scan=scan).cube
        assert (cube.mirrored, cube.cards["CDELT1"]) == (False, 0.3)
        np.testing.assert_allclose(
            cube.read(slice(None)).transpose(3, 2, 0, 1), counts[kept], atol=1.02
        )


@pytest.mark.parametrize(
    ("cards", "present", "step"),
    [
        ({"XCEN": [0, 0.3, 1.2, 1.5]}, (0, 1, 4, 5), 0.3),
        ({"XCEN": [0, 0.6, 1.2, 1.8]}, (0, 1, 2, 3), 0.6),
        ({"SLITPOS": [0, 2, 4, 6], "XCEN": [0, 0.3, 0.9, 0.9]}, (0, 1, 2, 3), 0.3),
        ({"SLITPOS": [0, 2, 4, 6], "YCEN": [0, 0, 9, 9]}, (0, 1, 2, 3), None),
        ({"XCEN": [0, 0.3, 0.6, -3]}, (0, 1, 2, 3), None),
    ],
)
def test_the_pointing_must_agree_with_the_index(tmp_path, counts, cards, present, step):
    cube = stokestui.read(write_slits(tmp_path, counts, range(4), **cards)).cube
    assert (cube.present, cube.cards.get("CDELT1")) == (present, pytest.approx(step))


def merlin(folder, steps):
    y, x = np.meshgrid(np.arange(5), steps, indexing="ij")
    roll = np.exp(1j * np.radians(10)) * (0.3 * x + 0.32j * y) + 100 - 50j
    planes = {"Field_Strength": 1000 + np.arange(len(steps)), "Field_Inclination": 0}
    planes |= {"Field_Azimuth": 5, "X_Coordinate": roll.real, "Y_Coordinate": roll.imag}
    primary = fits.PrimaryHDU(header=fits.Header({"DATE_OBS": "2012-07-04T09:52:52"}))
    hdus = [fits.ImageHDU(value + 0.0 * y, name=name) for name, value in planes.items()]
    fits.HDUList([primary, *hdus]).writeto(folder / "merlin.fits")
    return stokestui.read_maps(folder / "merlin.fits")


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize("steps", [np.r_[:20, 30:50], np.r_[0, 1, 3:40:2], np.r_[:400, 401:900]])
def test_level_2_with_skipped_steps(tmp_path, steps, sense):
    jitter = np.random.default_rng(0).normal(0, 0.04, len(steps))
    maps = merlin(tmp_path, sense * (steps + jitter))
    assert np.flatnonzero(np.isfinite(maps["B"][0])).tolist() == steps.tolist()
    assert maps["AZIMUTH"][0, 0] == pytest.approx(175 if sense > 0 else 5, abs=0.01)
    area = 0.3 * 0.32 * (np.radians(1 / 3600) * 100 * maps.cards["DSUN_OBS"]) ** 2
    flux = 5 * area * (1000 + np.arange(len(steps))).sum()
    assert unsigned_flux(maps)["maxwell"] == pytest.approx(flux, rel=0.005)


@pytest.mark.parametrize(
    "steps", [np.r_[:9, :9], 0.02 * np.arange(20), np.arange(30) + 0.03 * np.arange(30) ** 2]
)
def test_level_2_on_no_grid_has_no_coordinates(tmp_path, steps):
    maps = merlin(tmp_path, steps)
    assert (maps.shape, unsigned_flux(maps)["maxwell"]) == ((5, len(steps)), None)
    assert maps["AZIMUTH"][0, 0] == pytest.approx(175, abs=0.01)


def test_level_2_with_jitter_and_unknown_places_keeps_its_columns(tmp_path):
    steps = np.arange(60) + np.random.default_rng(0).uniform(-0.3, 0.3, 60)
    steps[[0, 17, 18]] = np.nan
    maps = merlin(tmp_path, steps)
    assert maps.shape == (5, 60)
    assert pixel_steps(maps.cards)[0, 0] == pytest.approx(0.3 * np.cos(np.radians(10)), rel=0.01)
