import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import stokestui
from stokestui import InputError
from stokestui.data.coordinates import rotated_grid
from stokestui.instruments.formats.generic import write_generic
from tests import samples
from tests.instruments import scenes

POINTING = rotated_grid((0.3, 0.2), 20) | {
    "CRPIX1": 4.0, "CRPIX2": 7.0, "CRVAL1": 300.0, "CRVAL2": -200.0,
    "DATE-OBS": "2017-07-13T16:20:12",
}  # fmt: skip


def test_the_file_is_standard_and_whole(tmp_path, maps):
    maps.write(tmp_path / "maps.fits")
    with fits.open(tmp_path / "maps.fits") as hdus:
        hdus.verify("exception")
        np.testing.assert_equal({hdu.name: hdu.data for hdu in hdus[1:]}, dict(maps))
        units = [
            hdus[name].header["BUNIT"] for name in ("BZ", "AZIMUTH_ERR", "VLOS", "DOPPLER_WIDTH")
        ]
        assert units == ["G", "deg", "km/s", "Angstrom"]
        assert hdus["FLAGS"].header["FLAG2"] == "not converged"
    assert stokestui.read_maps(tmp_path).cards == pytest.approx(maps.cards)


def test_cropped_pixels_keep_their_place_on_the_sun(tmp_path, spectra):
    import sunpy.map

    cube = samples.write_cube(tmp_path / "cube.fits", spectra, **POINTING)
    observation = stokestui.read(cube, "FeI-15648", crop={"x": (5, 20), "y": (2, 12)}, stride=3)
    stokestui.invert(observation, output=tmp_path / "maps.fits")
    image = sunpy.map.Map(*fits.getdata(tmp_path / "maps.fits", "BZ", header=True))
    expected = WCS(fits.Header(POINTING), fix=False).pixel_to_world_values(5 + 3 * 2, 2 + 3 * 1)
    np.testing.assert_allclose(image.wcs.pixel_to_world_values(2, 1), expected, atol=1e-9)
    assert image.date.isot.startswith(POINTING["DATE-OBS"])
    WCS(fits.getheader(tmp_path / "maps.fits", "BZ"))  # wcslib warns of whatever it has to add


def test_an_interrupted_inversion_keeps_the_earlier_maps(tmp_path, cube, small_tiles):
    observation, output = stokestui.read(cube, "FeI-15648"), tmp_path / "maps.fits"
    stokestui.invert(observation, output=output)
    before = output.read_bytes()

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stokestui.invert(observation, output=output, progress=interrupt, bounds={"b": (0, 9)})
    assert output.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cube.fits", "maps.fits"]


def test_data_are_never_overwritten(cube):
    before = cube.read_bytes()
    with pytest.raises(InputError, match="left alone"):
        stokestui.invert(stokestui.read(cube, "FeI-15648"), output=cube)
    assert cube.read_bytes() == before


def test_maps_outlive_their_file_being_replaced(tmp_path, cube):
    observation, output = stokestui.read(cube, "FeI-15648"), tmp_path / "maps.fits"
    first = stokestui.invert(observation, output=output)
    stokestui.invert(observation, output=output, bounds={"b": (0, 100)})
    assert first["B"].max() > 2000


def test_maps_cut_between_extensions_are_refused(tmp_path, maps):
    maps.write(path := tmp_path / "maps.fits")
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"XTENSION")])
    with pytest.raises(InputError, match="truncated"):
        stokestui.read_maps(path)


def test_foreign_units_are_converted(tmp_path):
    planes = {"B": (0.1, "T"), "INCLINATION": (np.pi / 3, "rad"), "AZIMUTH": (-1.0, "radians")}
    hdus = [
        fits.ImageHDU(np.full((2, 2), value), fits.Header({"BUNIT": unit}), name=name)
        for name, (value, unit) in planes.items()
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "maps.fits")
    maps = stokestui.read_maps(tmp_path)
    assert [maps["BZ"][0, 0], maps["AZIMUTH"][0, 0]] == pytest.approx([500, 180 - 57.29578])


def test_sunpy_opens_maps_of_a_simulated_cube(tmp_path):
    write_generic(stokestui.simulate(size=(9, 9)).observation.cube, tmp_path / "cube.fits")
    maps = stokestui.invert(stokestui.read(tmp_path / "cube.fits"))
    assert scenes.in_sunpy(maps, tmp_path, 4, 4)[1] == pytest.approx((0, 0), abs=1e-6)


def test_old_spellings_of_the_date_and_axes(tmp_path, spectra):
    old = {"CTYPE1": "Solar-X", "CTYPE2": "Solar-Y", "CUNIT1": "", "CUNIT2": ""}
    old |= {"DATE-OBS": "2017-07-13", "TIME-OBS": "16:20:12Z"}
    cube = samples.write_cube(tmp_path / "cube.fits", spectra, **POINTING | old)
    maps = stokestui.invert(stokestui.read(cube, "FeI-15648"))
    image, place = scenes.in_sunpy(maps, tmp_path, 3, 6)
    assert (image.date.isot, place) == ("2017-07-13T16:20:12.000", pytest.approx((300, -200)))
