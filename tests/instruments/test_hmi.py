import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError
from stokestui.base.finding import companions
from stokestui.data.coordinates import image_cards
from stokestui.data.fits.images import first_image
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples
from tests.instruments import scenes, writers

RECORD = "hmi.s_720s.20160729_000000_TAI.3."
PRODUCT = "hmi.ME_720s_fd10.20160729_000000_TAI."
TRUTH, STOKES = scenes.scene(writers.HMI_GRID, "FeI-6173")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    stokes = STOKES.copy()
    stokes[0, 0] = np.nan  # off the disc
    return writers.write_hmi(tmp_path_factory.mktemp("hmi"), stokes).parent


@pytest.fixture
def frame(written, tmp_path):
    return shutil.copytree(written, tmp_path / "frame")


def test_a_frame(frame, tmp_path):
    observation = scenes.read(frame)
    cube = observation.cube
    assert (cube.instrument, cube.plus_q, cube.observer_speed) == ("hmi", 0, 2.3365)
    maps = scenes.assert_recovers(observation, TRUTH, np.s_[1:])
    assert maps["FLAGS"][0, 0] == Flag.NO_DATA
    image, place = scenes.in_sunpy(maps, tmp_path)
    assert place == pytest.approx((2.5 * 0.504, 1.5 * 0.504), abs=1e-3)  # south is up
    assert image.date.isot == "2016-07-28T23:58:46.600"


def test_segments_with_no_keywords_are_known_by_name(tmp_path):
    for s, tuning in np.ndindex(4, 6):
        fits.writeto(tmp_path / f"{'IQUV'[s]}{tuning}.fits", STOKES[:, :, s, 5 - tuning])
    scenes.assert_recovers(scenes.read(tmp_path / "*.fits"), TRUTH)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "lacks the segment U3"),
        (lambda path: shutil.copy(path, str(path).replace("000000", "001200")), "another time"),
        (lambda path: fits.setval(path, "T_REC", value="2017", ext=1), "U3.fits: .*T_REC"),
        (lambda path: writers.write_segment(path, np.ones((2, 2)), 1), "U3.fits: has shape"),
        (lambda path: path.write_bytes(path.read_bytes()[:-2850]), "U3.fits: is truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-2880] + b"\x7f" * 2880), "unpacked"),
    ],
)
def test_a_faulty_frame(frame, harm, message):
    harm(frame / f"{RECORD}U3.fits")
    with pytest.raises(InputError, match=message):
        scenes.read(frame)


def test_threads_unpack_only_their_rows(tmp_path):
    values = np.random.default_rng(0).integers(0, 1000, (1000, 1000)).astype(float)
    writers.write_segment(tmp_path / "a.fits", values, 1)
    image = first_image(tmp_path / "a.fits")

    def is_right(row):
        return np.array_equal(image.read(0, slice(row, row + 5, 2)), values[row : row + 5 : 2])

    tracemalloc.start()
    with ThreadPoolExecutor(4) as pool:
        right = all(pool.map(is_right, range(0, 1000, 10)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert right
    assert peak < values.size * 4 / 2


@pytest.mark.parametrize("given", ["", "*.fits", f"{PRODUCT}azimuth.fits"])
def test_the_pipelines_inversion(tmp_path, given):
    planes = {"field": 1000, "inclination": 60, "azimuth": 120, "vlos_mag": 2e5, "alpha_mag": 1}
    for name, value in planes.items():
        writers.write_segment(tmp_path / f"{PRODUCT}{name}.fits", np.full((3, 4), value), 0.01)
    maps = stokestui.read_maps(tmp_path / given)
    values = [maps[name][1, 2] for name in ("BZ", "AZIMUTH", "BX", "VLOS", "FILLING_FACTOR")]
    assert values == pytest.approx([500, 30, 750, 2 - 2.3365, 1], abs=1e-3)
    stokestui.Maps({**maps, "B": 0 * maps["B"]}).write(tmp_path / f"{PRODUCT}ours.fits")
    assert not stokestui.read_maps(tmp_path / f"{PRODUCT}ours.fits")["B"].any()
    assert len(companions([tmp_path / f"{PRODUCT}azimuth.fits"])) == 4
    (tmp_path / f"{PRODUCT}inclination.fits").unlink()
    with pytest.raises(InputError, match="lacks the segment inclination"):
        stokestui.read_maps(tmp_path / given)


def test_a_real_header_means_the_same_to_sunpy_in_our_maps(shared, tmp_path):
    import astropy.units as u
    import sunpy.map

    real = first_image(next(shared.glob("other/hmi*.fits")))
    ours = stokestui.Maps(dict.fromkeys(("BZ", "VLOS"), np.ones((3, 3))), image_cards(real.cards))
    image, place = scenes.in_sunpy(ours, tmp_path, 2, 1)
    theirs = sunpy.map.Map(np.ones((3, 3)), {k: v for k, v in real.cards.items() if v is not None})
    expected = theirs.pixel_to_world(2 * u.pix, 1 * u.pix)
    assert place == pytest.approx((expected.Tx.arcsec, expected.Ty.arcsec))
    assert image.date == theirs.date
    assert image.carrington_longitude.deg == pytest.approx(real.cards["CRLN_OBS"], abs=1e-3)
    with fits.open(real.path, do_not_scale_image_data=True) as hdus:
        stored = hdus[1].data[::500]
    signed = np.where(stored == 0, np.nan, stored - 128.0)
    np.testing.assert_equal(real.read(0, slice(None, None, 500)), signed)


def test_the_stages_as_the_pipeline_tunes_them(tmp_path):
    periods, phases = np.array([0.1689, 0.33685, 0.695]), np.array([144, 72, 36])
    filters = partial(reference.hmi_filter, steps=periods * phases / 360)
    tunings = CATALOGUE["FeI-6173"].wavelength + np.arange(6) - 2.5  # in steps from the line
    fine = 6173.3356 + np.arange(-3, 3, 0.006)
    weights = np.array([filters(tuning, fine) for tuning in tunings])
    stokes = reference.synthesize(TRUTH, fine, [CATALOGUE["FeI-6173"]]) @ weights.T / weights.sum(1)
    maps = stokestui.invert(stokestui.read(writers.write_hmi(tmp_path, stokes, OBS_VR=0.0)))
    assert np.median(maps["B"] / TRUTH["B"]) == pytest.approx(1, abs=0.003)
    assert abs(np.median(maps["VLOS"] - TRUTH["VLOS"])) < 0.01


# Pixels of 250″, so that a few of them span the disc.
MOVING = {"OBS_VW": 29_000.0, "OBS_VN": 4_100.0, "CDELT1": 250.0, "CDELT2": 250.0, "CROTA2": 150.0}


def sideways_redshift(shape):
    y, x = np.indices(shape)
    place = np.radians(250 / 3600) * (x - 2.5 + 1j * (y - 1.5)) * np.exp(1j * np.radians(150))
    return -(29 * place.real + 4.1 * place.imag)


@pytest.mark.parametrize("cut", [{}, {"crop": {"x": (1, 7)}, "stride": 2}, {"binning": 2}])
def test_the_orbit_is_taken_out_of_each_pixel(tmp_path, cut):
    still = {name: np.full((5, 7), values[0, 0]) for name, values in TRUTH.items()}
    still["VLOS"] = 2.3365 + sideways_redshift((5, 7))
    stokes = samples.noisy(still, writers.HMI_GRID, [CATALOGUE["FeI-6173"]], noise=1e-5)
    files = writers.write_hmi(tmp_path, stokes, **MOVING)
    maps = stokestui.invert(stokestui.read(files, psf=False, **cut))
    assert abs(maps["VLOS"]).max() < 0.005
    raw = stokestui.invert(stokestui.read(files, psf=False, calibrate={"observer": False}))
    np.testing.assert_allclose(raw["VLOS"], still["VLOS"], atol=0.005)


def test_the_orbit_is_taken_out_of_a_product(tmp_path):
    planes = {"field": 1000, "inclination": 60, "azimuth": 120}
    for name, value in (planes | {"vlos_mag": 1e5 * (2.3365 + sideways_redshift((3, 4)))}).items():
        path = tmp_path / f"{PRODUCT}{name}.fits"
        writers.write_segment(path, np.full((3, 4), value), 0.01, **MOVING)
    assert abs(stokestui.read_maps(tmp_path)["VLOS"]).max() < 1e-4


@pytest.mark.parametrize("prefix", ["", "ar12665."])
def test_segments_under_bare_names(tmp_path, prefix):
    for name, value in {"field": 1500, "inclination": 50, "azimuth": 30}.items():
        hdu = fits.CompImageHDU(np.full((3, 4), 100 * value, "i4"))
        hdu.header.update(BSCALE=0.01, BZERO=0.0)
        hdu.writeto(tmp_path / f"{prefix}{name}.fits")
    field = tmp_path / f"{prefix}field.fits"
    for given in tmp_path, field:
        maps = stokestui.read_maps(given)
        assert (maps["B"][0, 0], maps["AZIMUTH"][0, 0]) == pytest.approx((1500, 120))
    assert len(companions([field])) == 2

    (tmp_path / "ours").mkdir()
    maps.write(tmp_path / "ours" / "field.fits")
    assert stokestui.read_maps(tmp_path / "ours")["AZIMUTH"][0, 0] == pytest.approx(120)
    fits.writeto(field, np.ones((3, 4)), overwrite=True)
    with pytest.raises(InputError, match="does not look like JSOC's"):
        stokestui.read_maps(tmp_path)
