"""`from_array` with coordinates, NDCubes, a PSF as an array, and noise for each wavelength."""

import numpy as np
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.nddata import InverseVariance, StdDevUncertainty, VarianceUncertainty
from astropy.wcs import WCS
from ndcube import NDCube

from stokestui import Flag, InputError, fitted, from_array, invert, read
from stokestui.data.wcs import first_place, pixel_steps
from stokestui.fitting.fitter import Fitter
from stokestui.settings.fits import FitSettings
from tests import reference, samples
from tests.instruments import scenes, writers

GRID, LINE = samples.INFRARED_GRID, "FeI-15648"
CONTEXT = {
    "DATE-OBS": "2021-03-04T05:06:07", "MJD-OBS": 59277.2125810185,
    "HGLN_OBS": 20.0, "HGLT_OBS": -3.0, "DSUN_OBS": 7.5e10,
}  # fmt: skip
AXES = {
    "x": ("HPLN-TAN", "arcsec", 3, -300, 0.5),
    "y": ("HPLT-TAN", "arcsec", 2, 200, 0.4),
    "wavelength": ("AWAV", "nm", 1, GRID[0] / 10, 0.01),
    "stokes": ("STOKES", "", 1, 1, 1),
}
USUAL = "y", "x", "stokes", "wavelength"


def header_for(order):
    """Of an image that is rolled by 30°."""
    header, numbers = fits.Header(CONTEXT), {name: i for i, name in enumerate(order[::-1], 1)}
    for name, i in numbers.items():
        keys = "CTYPE", "CUNIT", "CRPIX", "CRVAL", "CDELT"
        header.update({f"{key}{i}": value for key, value in zip(keys, AXES[name], strict=True)})
    (x, y), cos = (numbers["x"], numbers["y"]), np.cos(np.pi / 6)
    header.update({f"PC{x}_{x}": cos, f"PC{x}_{y}": -0.4, f"PC{y}_{x}": 0.625, f"PC{y}_{y}": cos})
    return header


def in_order(stokes, order):
    return stokes.transpose([USUAL.index(name) for name in order])


def assert_placed(observation, x=0, y=0, binning=1):
    """Its first pixel is centred on (x, y) of the whole image."""
    whole, cards = WCS(header_for(("y", "x"))), observation.cube.cards
    for step in (0, 0), (3, 0), (0, 2):
        west, north = whole.pixel_to_world_values(x + binning * step[0], y + binning * step[1])
        found = first_place(cards) + pixel_steps(cards) @ step
        assert found == pytest.approx([3600 * ((west + 180) % 360 - 180), 3600 * north], abs=2e-3)
    assert {key: cards[key] for key in CONTEXT} == pytest.approx(CONTEXT)


def assert_holds(observation, stokes):
    np.testing.assert_allclose(observation.wavelength, GRID, atol=1e-6, rtol=0)
    np.testing.assert_allclose(observation.at() * observation.continuum, stokes, atol=1e-6)


@pytest.mark.parametrize(
    "order", [USUAL, ("stokes", "wavelength", "y", "x"), ("x", "stokes", "y", "wavelength")]
)
def test_coordinates_give_the_axes_wavelengths_and_pointing(order, spectra):
    header, array = header_for(order), in_order(spectra, order)
    for observation in (
        from_array(array, lines=LINE, header=header),
        from_array(array, lines=LINE, wcs=WCS(header)),
        from_array(NDCube(array, WCS(header)), lines=LINE),
    ):
        assert_holds(observation, spectra)
        assert_placed(observation)


@pytest.mark.parametrize("order", [("y", "x"), ("stokes", "wavelength", "y", "x")])
def test_an_array_in_the_usual_order_takes_the_coordinates_of_an_image_or_its_file(order, spectra):
    header = header_for(order)
    lower_case = {key.lower(): value for key, value in header.items()}
    for given in {"header": lower_case}, {"wcs": WCS(header)}, {"wcs": header}:
        observation = from_array(spectra, GRID, LINE, crop={"x": [2, 9]}, **given)
        assert_holds(observation, spectra[:, 2:9])
        assert_placed(observation, x=2)


def test_a_sliced_or_binned_cube_keeps_its_place(spectra):
    header = header_for(USUAL)
    cube = NDCube(spectra, WCS(header), meta={**header, "INSTRUME": "ours"})
    sliced = from_array(cube[3:, 5:15], lines=LINE)
    assert_holds(sliced, spectra[3:, 5:15])
    assert_placed(sliced, x=5, y=3)
    assert sliced.cube.cards["INSTRUME"] == "ours"
    assert_placed(from_array(cube.rebin((2, 2, 1, 1)), lines=LINE), x=0.5, y=0.5, binning=2)
    assert_holds(from_array(cube[4, 7], lines=LINE), spectra[4:5, 7:8])
    assert_holds(from_array(cube[4], lines=LINE), spectra[4:5])


def test_a_cube_may_list_its_wavelengths_in_a_table_and_its_stokes_backward(spectra):
    header = header_for(USUAL)
    header.update(CTYPE1="", CUNIT1="", CRVAL2=4, CDELT2=-1)
    cube = NDCube(spectra[:, :, ::-1], WCS(header))
    cube.extra_coords.add("wavelength", 3, GRID * u.AA, physical_types="em.wl")
    observation = from_array(cube, lines=LINE)
    assert_holds(observation, spectra)
    assert_placed(observation)


def test_a_dkist_dataset_is_placed_by_its_gwcs(tmp_path):
    import dkist

    stokes = scenes.scene(writers.VISP_GRID, "FeI-6302", shape=(3, 2))[1]
    observation = from_array(
        dkist.load_dataset(writers.write_visp(tmp_path, [stokes])), lines="FeI-6302"
    )
    np.testing.assert_allclose(observation.wavelength, writers.VISP_GRID, atol=1e-6, rtol=0)
    assert observation.shape == (3, 2)
    place = observation.wcs.pixel_to_world(1, 2)
    assert (place.Tx.arcsec, place.Ty.arcsec) == pytest.approx((-399.8, 200.06), abs=1e-3)
    assert place.obstime.isot.startswith("2022-10-24T19:00")


def test_coordinates_that_do_not_suit_the_spectra_are_named(spectra):
    image, sky = header_for(("y", "x")), WCS(naxis=2)
    image.update(NAXIS=2, NAXIS1=12, NAXIS2=20)
    sky.wcs.ctype = "RA---TAN", "DEC--TAN"
    for given, cause in (
        ({"header": image}, "12 along its y axis.* is for 20"),
        ({"wcs": sky}, "not helioprojective"),
        ({"wcs": "scan.fits"}, "should be an astropy WCS"),
        ({"wavelength": None}, "has no wavelengths"),
        ({"wavelength": LINE}, "name the lines by keyword"),
    ):
        with pytest.raises(InputError, match=cause):
            from_array(spectra, **{"wavelength": GRID, "lines": LINE} | given)


@pytest.fixture(scope="module")
def uneven(truth):
    """Spectra whose noise differs 30-fold between wavelengths, and that noise."""
    noise = np.geomspace(3e-4, 1e-2, 60)[np.arange(60) * 7 % 60] * [[2], [1], [1], [1.5]]
    clean = reference.synthesize(truth, GRID, samples.INFRARED)
    return clean + noise * np.random.default_rng(3).normal(size=clean.shape), noise


def test_noise_for_each_wavelength_gives_true_chi2_errors_and_flags(uneven, truth):
    stokes, noise = uneven
    observation = from_array(stokes, GRID, LINE, noise=noise, continuum=1)
    maps = invert(observation)
    assert maps["CHI2"].mean() == pytest.approx(1 - 9 / 240, abs=0.03)
    misfit = np.square((observation.at() - fitted(observation, maps)) / noise).mean(axis=(2, 3))
    np.testing.assert_allclose(maps["CHI2"], misfit, rtol=2e-3)
    for name in "B", "VLOS":
        assert np.std((maps[name] - truth[name]) / maps[f"{name}_ERR"]) == pytest.approx(1, abs=0.2)
    assert not (maps["FLAGS"] & (Flag.POOR_FIT | Flag.NOT_CONVERGED)).any()
    assert not maps["DROPPED"].any()


def test_the_continuum_is_not_measured_where_the_noise_is_high(spectra):
    noise, ends = np.full(60, 1e-3), np.r_[:4, 56:60]
    noise[ends], stokes = 0.05, spectra.copy()
    stokes[..., ends] = samples.with_noise(spectra[..., ends], 0.05)
    maps = invert(from_array(stokes, GRID, LINE, noise=noise, continuum=1))
    assert abs(maps["CONTINUUM"] - spectra[:, :, 0, 4:8].mean(axis=2)).std() < 4e-3


def test_stray_light_keeps_the_noise_of_each_wavelength(uneven):
    noise, quiet = uneven[1], samples.atmospheres((12, 20), field=(1, 20))
    stokes = reference.synthesize(quiet, GRID, samples.INFRARED)
    stokes += noise * np.random.default_rng(4).normal(size=stokes.shape)
    observation = from_array(stokes, GRID, LINE, noise=noise, continuum=1)
    used = Fitter(observation, FitSettings(stray_light=True)).observation.noise_by_wavelength
    np.testing.assert_allclose(used, [np.hypot(noise[0], observation.scatter), *noise[1:]])


def test_a_spike_is_judged_by_the_noise_of_its_own_wavelength(uneven):
    stokes, noise = uneven[0].copy(), uneven[1]
    stokes[0, 0, 3, 0] += 0.01  # 22σ there, and 1σ where the noise is highest
    maps = invert(from_array(stokes, GRID, LINE, noise=noise, continuum=1, crop={"y": [0, 1]}))
    assert np.flatnonzero(maps["DROPPED"]).tolist() == [0]
    assert maps["CHI2"][0, 0] < 1.4


def test_noise_follows_its_wavelengths_through_sorting_and_cuts(uneven, tmp_path):
    stokes, noise = uneven
    path = samples.write_cube(tmp_path / "cube.fits", stokes[..., ::-1], GRID[::-1])
    cut = {"exclude": [[GRID[0] - 0.01, GRID[4] + 0.01]]}
    for given in noise[:, ::-1], noise[:, ::-1].T.tolist():
        observation = read(path, LINE, noise=given, **cut)
        np.testing.assert_allclose(observation.noise_by_wavelength, noise[:, 5:])
    shared = read(path, LINE, noise=noise[1, ::-1], **cut)
    np.testing.assert_allclose(shared.noise_by_wavelength, noise[[1] * 4, 5:])
    with pytest.raises(InputError, match="has 60 wavelengths, and `noise` is for 55"):
        read(path, LINE, noise=noise[:, 5:], **cut)
    for wrong in noise[:3], np.ones(stokes.shape):
        with pytest.raises(InputError, match="noise: should be one number, four"):
            read(path, LINE, noise=wrong)


@pytest.mark.parametrize(
    ("kind", "power"), [(StdDevUncertainty, 1), (VarianceUncertainty, 2), (InverseVariance, -2)]
)
def test_a_cube_gives_its_unit_mask_and_uncertainty(kind, power, uneven):
    stokes, noise = uneven
    mask, sigma = np.zeros(stokes.shape, bool), np.broadcast_to(5 * noise, stokes.shape).copy()
    mask[1, 2, 3, 10] = mask[4, 4] = True
    sigma[2, 3, 1, 20], sigma[5, 5] = 1e6, 8 * sigma[5, 5]
    uncertainty = kind(sigma**power, unit=u.kW**power)
    cube = NDCube(5000 * stokes, WCS(header_for(USUAL)), uncertainty, mask, unit="W")
    observation = from_array(cube, lines=LINE, continuum=5 * u.kW)
    np.testing.assert_allclose(observation.noise_by_wavelength, noise, rtol=1e-5)
    mask[2, 3, 1, 20] = True
    np.testing.assert_array_equal(np.isnan(observation.at()), mask)
    binned = from_array(cube, lines=LINE, continuum=5000, binning=2)
    np.testing.assert_allclose(binned.noise_by_wavelength, noise / 2, rtol=1e-5)


def test_an_uncertainty_of_no_stated_kind_needs_noise(spectra):
    cube = NDCube(spectra, WCS(header_for(USUAL)), np.full(spectra.shape, 1e-6))
    with pytest.raises(InputError, match="standard deviation or a variance"):
        from_array(cube, lines=LINE)
    assert from_array(cube, lines=LINE, noise=2e-3).noise.tolist() == [2e-3] * 4


def test_a_psf_as_offsets_and_values_is_that_of_a_file(spectra, tmp_path):
    offsets = np.linspace(-0.4, 0.4, 41)
    values = np.exp(-np.square(offsets / np.where(offsets > 0, 0.12, 0.06)))
    np.savetxt(tmp_path / "psf.txt", table := np.c_[offsets, values])
    expected = from_array(spectra, GRID, LINE, psf=str(tmp_path / "psf.txt")).response
    for psf in table, table.T, (1000 * offsets * u.mAA, values):
        response = from_array(spectra, GRID, LINE, psf=psf).response
        np.testing.assert_allclose(response.taps, expected.taps, atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "zero", "direction"),
    [
        ([0, 1, 5, 3, 1], 2, 1),
        ([0, 1, 5, 3, 1], 2, -1),
        ([0, 1, 4, 1], 2, 1),
        ([1, 3, 3, 1], 1.5, 1),
    ],
)
def test_a_kernel_convolves_along_the_array(kernel, zero, direction):
    truth, grid = samples.atmospheres((2, 3)), GRID[::direction]
    stokes = sum(
        share * reference.synthesize(truth, grid - direction * 0.1 * (k - zero), samples.INFRARED)
        for k, share in enumerate(np.divide(kernel, sum(kernel)))
    )
    settings = {"noise": 1e-3, "continuum": 1, "exclude": [[GRID[8] - 0.01, GRID[15] + 0.01]]}
    maps = invert(from_array(stokes, grid, LINE, psf=np.array(kernel), **settings))
    for name, tolerance in ("B", 1), ("VLOS", 2e-3), ("DOPPLER_WIDTH", 5e-4):
        np.testing.assert_allclose(maps[name], truth[name], atol=tolerance)


def test_arrays_that_are_no_psf_are_named(spectra):
    offsets, bent = np.linspace(-0.2, 0.2, 5), GRID + 0.03 * (np.arange(60) % 2)
    for psf, grid, cause in (
        (np.ones((9, 9)), GRID, "one kernel, or two columns"),
        ([1, 2, 1], bent, "evenly spaced"),
        ([5, 2, 0, 0, 2], GRID, "peak near its middle"),
        (([1, 2, 5, 2, 1], offsets), GRID, "offsets in Å first"),
        ((offsets, [1, 2, 1]), GRID, "5 offsets, and 3 values"),
        ((1000 * offsets, [1, 2, 5, 2, 1]), GRID, "not mÅ"),
    ):
        with pytest.raises(InputError, match=cause):
            from_array(spectra, grid, LINE, psf=psf)


def test_a_pixel_comes_in_the_order_that_from_array_takes(spectra, maps):
    whole = from_array(spectra, GRID, LINE)
    for key in (3, 17), (-1, -2), (slice(2, 9, 3), 4), (5, slice(None, None, -1)):
        np.testing.assert_allclose(whole.at(*key) * whole.continuum, spectra[key], atol=1e-6)
    one = from_array(whole.at(3, 17), whole.wavelength, whole.lines, noise=whole.noise, continuum=1)
    assert invert(one)["B"].item() == pytest.approx(maps["B"][3, 17], abs=0.5)
    with pytest.raises(InputError, match=r"y = 12 picks none .* 0 to 11"):
        whole.at(12, 0)
