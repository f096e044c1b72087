import gzip

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from tests import samples

GRID = samples.INFRARED_GRID


def read_back(path, **settings):
    observation = stokestui.read(path, "FeI-15648", **settings)
    boxes = [(box, observation.stokes(*box)) for box in observation.cube.boxes()]
    stokes = np.concatenate([tile for _, tile in boxes], axis=2 + observation.cube.axis)
    return stokes.transpose(2, 3, 0, 1) * observation.continuum


def write(path, hdu, wavelength=GRID, **cards):
    grid = fits.ImageHDU(wavelength, name="WAVELENGTH")
    grid.header.update(cards)
    first = [] if isinstance(hdu, fits.PrimaryHDU) else [fits.PrimaryHDU()]
    fits.HDUList([*first, hdu, grid]).writeto(path)
    return path


def test_continuum_and_noise_are_measured_on_the_quiet_sun(tmp_path):
    truth = samples.atmospheres((60, 50), field=(0, 100))
    truth["B"][:25] = 2500
    for name in "S0", "S1":
        truth[name][:25] *= 0.6  # a spot
        truth[name][50:] *= 0.01  # the sky
    noise = (4e-3, 1e-3, 2e-3, 1.5e-3)
    path = samples.write_cube(tmp_path / "a.fits", 5000 * samples.noisy(truth, noise=noise))
    observation = stokestui.read(path, "FeI-15648", crop={"y": (0, 20)})
    assert observation.continuum == pytest.approx(5000, rel=3e-3)
    np.testing.assert_allclose(observation.noise, noise, rtol=0.03)


def test_crop_stride_and_exclude(cube, spectra, small_tiles):
    settings = {"crop": {"x": (3, 18), "y": (1, 12)}, "stride": 2, "exclude": [(15650, 15650.5)]}
    kept = (GRID < 15650) | (GRID > 15650.5)
    np.testing.assert_allclose(
        read_back(cube, **settings), spectra[1::2, 3:18:2][..., kept], atol=1e-6
    )


def test_descending_nanometres(tmp_path, spectra):
    hdu = fits.PrimaryHDU(spectra.transpose(2, 3, 0, 1)[:, ::-1])
    path = write(tmp_path / "a.FITS", hdu, GRID[::-1] / 10, BUNIT="nm")
    np.testing.assert_allclose(read_back(path), spectra, atol=1e-6)


@pytest.mark.parametrize("by_header", [True, False])
def test_other_axis_orders(tmp_path, spectra, small_tiles, by_header):
    hdu, axes = fits.PrimaryHDU(spectra.transpose(1, 0, 3, 2)), ["x", "y", "wavelength", "stokes"]
    if by_header:
        hdu.header.update(CTYPE1="STOKES", CTYPE2="AWAV", CTYPE3="HPLT-TAN", CTYPE4="HPLN-TAN")
    path = write(tmp_path / "a.fits", hdu)
    np.testing.assert_allclose(
        read_back(path, axes=None if by_header else axes), spectra, atol=1e-6
    )


@pytest.mark.parametrize("packing", ["plain", "gzip", "rice"])
def test_scaled_and_compressed_files(tmp_path, spectra, packing, small_tiles):
    stored = np.round((spectra.transpose(2, 3, 0, 1) - 0.25) / 4e-5).astype(np.int16)
    stored[:, :, 2, 3] = -32768
    hdu = fits.CompImageHDU(stored) if packing == "rice" else fits.PrimaryHDU(stored)
    hdu.header.update(BSCALE=4e-5, BZERO=0.25, BLANK=-32768)
    path = write(tmp_path / "a.fits", hdu)
    if packing == "gzip":
        (tmp_path / "a.fits.gz").write_bytes(gzip.compress(path.read_bytes()))
        path = tmp_path / "a.fits.gz"
    expected = spectra.copy()
    expected[2, 3] = np.nan
    np.testing.assert_allclose(read_back(path), expected, atol=3e-5)


@pytest.mark.parametrize("reference", [15648.5, 1564.85, "15648.5"])
def test_niris_cube(tmp_path, truth, reference):
    wavelength = 15648.5 + np.linspace(-2.056, 3.163, 34)
    counts = 10_000 * samples.noisy(truth, wavelength).transpose(2, 3, 0, 1)
    hdu = fits.PrimaryHDU(np.round(counts).astype(np.int16))
    hdu.header.update(STARTWV=-2.056, ENDWV=3.163, REFWV=reference, ODD="abcdef")
    hdu.writeto(path := tmp_path / "cals_170713_162012.fts")
    path.write_bytes(path.read_bytes().replace(b"'abcdef  '", b"16:20:12 x"))  # not standard FITS
    observation = stokestui.read(path, psf=False, calibrate=False)
    assert (observation.cube.instrument, list(observation.lines)) == ("niris", ["FeI-15648"])
    maps = stokestui.invert(observation)
    assert np.median(abs(maps["B"] - truth["B"])) < 5
    assert np.median(abs(maps["VLOS"] - truth["VLOS"])) < 0.05


def test_niris_product(tmp_path):
    planes = np.array([1000, np.pi / 3, -np.pi / 4, 7])[:, None, None] * np.ones((5, 6))
    fits.writeto(tmp_path / "nirisinv_170713.fts", planes)
    maps = stokestui.read_maps(tmp_path / "nirisinv_170713.fts")
    values = [maps[name][2, 3] for name in ("B", "INCLINATION", "AZIMUTH", "BZ")]
    assert values == pytest.approx([1000, 60, 135, 500])
    fits.writeto(tmp_path / "other.fits", planes)
    with pytest.raises(InputError, match="only a NIRIS product"):
        stokestui.read_maps(tmp_path / "other.fits")


@pytest.mark.parametrize("size", [0, 100, 2880, 50_000, -5000, -2800])
def test_a_truncated_file_is_named(cube, size):
    cube.write_bytes(cube.read_bytes()[:size])
    with pytest.raises(InputError, match=r"cube.fits: .*(truncated|cut short)"):
        stokestui.read(cube, "FeI-15648")


def test_a_header_that_claims_terabytes(cube):
    claim = cube.read_bytes().replace(b"                  20", b"         20000000000", 1)
    cube.write_bytes(claim)
    with pytest.raises(InputError, match=r"truncated|cut short"):
        stokestui.read(cube, "FeI-15648")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lines": None}, "cover FeI-15648; a generic cube needs `lines`"),
        ({"lines": "FeI-6302"}, r"15645.564 to 15651.464 Å, miss FeI-6302"),
        ({"exclude": [(15647, 15650)]}, "no line within"),
        ({"exclude": [(-1, 1)]}, "lies outside"),
        ({"crop": {"x": (0, 21)}}, "crop.x"),
        ({"crop": [0, 5, 0, 5]}, "name the axes"),
        ({"continuum": 29400}, "is far from"),
        ({"noise": [1e-3, 0, 1e-3, 1e-3]}, r"noise\[1\]"),
        ({"strid": 2}, "did you mean 'stride'"),
        ({"instrument": "hinode"}, "did you mean 'hinode-sp'"),
        ({"instrument": "hmi", "lines": None}, "miss FeI-6173"),
        ({"axes": ["y", "x", "stokes", "wavelength"]}, "four Stokes parameters"),
    ],
)
def test_bad_settings(cube, settings, message):
    with pytest.raises(InputError, match=message):
        stokestui.read(cube, **{"lines": "FeI-15648"} | settings)


def test_bad_content(tmp_path, spectra):
    fits.writeto(tmp_path / "flat.fits", np.ones((4, 5)))
    cases = {
        samples.write_cube(tmp_path / "short.fits", spectra, GRID[:50]): "and 50 wavelengths",
        samples.write_cube(tmp_path / "shifted.fits", spectra, GRID + 2.5): "no line within",
        samples.write_cube(tmp_path / "dark.fits", 0 * spectra): "no pixel",
        tmp_path / "flat.fits": "has no wavelengths",
        tmp_path / "absent.fits": "no such file",
    }
    for path, message in cases.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
            stokestui.read(path, "FeI-15648")
