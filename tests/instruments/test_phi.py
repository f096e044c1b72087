import pytest
from astropy.io import fits

from stokestui import InputError
from tests.instruments import scenes, writers

TRUTH, STOKES = scenes.scene(writers.PHI_GRID, "FeI-6173")


@pytest.mark.parametrize(("name", "old"), [("a.fits.gz", False), ("a.fits", True)])
def test_both_orders_of_axes(tmp_path, name, old):
    observation = scenes.read(writers.write_phi(tmp_path / name, STOKES, old=old))
    cube = observation.cube
    assert (cube.instrument, cube.plus_q, cube.observer_speed) == ("phi", None, -1.5)
    image, place = scenes.in_sunpy(scenes.assert_recovers(observation, TRUTH), tmp_path, 4, 2)
    assert place == pytest.approx((-698, 901), abs=1e-3)
    assert (image.observer_coordinate.lon.deg, image.dsun.value) == pytest.approx((61.5, 4.4e10))


def test_doubtful_wavelengths_need_the_key(tmp_path):
    path = writers.write_phi(tmp_path / "a.fits", STOKES, CONTPOS=6)
    with pytest.raises(InputError, match=r"CONTPOS.*`wavelength`"):
        scenes.read(path)
    fits.delval(path, "WAVELN01")
    with pytest.raises(InputError, match=r"WAVELN01.*`wavelength`"):
        scenes.read(path)
    scenes.assert_recovers(scenes.read(path, wavelength=writers.PHI_GRID.tolist()), TRUTH)
