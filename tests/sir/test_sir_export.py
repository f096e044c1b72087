"""A pixel of an LTE result as SIR's files. The spectra are simulated."""

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Workspace, lte, sir
from stokestui.atmospheres.lte import hsra
from stokestui.instruments.psf import read_profile
from tests import samples
from tests.tui.driving import opened, piloted

LINES = ["FeI-6301", "FeI-6302"]
SPOT = {"LOG_TAU": hsra.LOG_TAU, "TEMPERATURE": hsra.TEMPERATURE - 500, "VLOS": 0.5, "VMIC": 0.8}
SPOT |= {"B": 1500 + 100 * hsra.LOG_TAU, "INCLINATION": 50, "AZIMUTH": 25}


@piloted
async def test_an_exported_pixel_stands_by_itself(tmp_path, command):
    """Seen at μ = 0.5 and with +Q turned, so that depths, levels and angles all change."""
    quiet, spot = (
        lte.synthesize(atmosphere, samples.HINODE_GRID, LINES, mu=0.5)
        for atmosphere in (SPOT | {"TEMPERATURE": hsra.TEMPERATURE}, SPOT)
    )
    stokes = samples.with_noise(np.array([[quiet, spot]]))
    samples.write_cube(tmp_path / "a.fits", 900 * stokes / quiet[0].max(), samples.HINODE_GRID)
    workspace = Workspace.create(tmp_path)
    reading = {"continuum": 900, "psf": 0.01, "calibrate": {"plus_q": 30}}
    workspace.add("observations", "spot", path="a.fits", lines=LINES, **reading)
    workspace.add("results", "deep", observation="spot", atmosphere="lte", mu=0.5)
    workspace.run()
    command("export", "deep", "--pixel", "1,0", "--format", "sir")

    folder = tmp_path / "exports" / "deep_1_0_sir"
    model = sir.read_model(folder / "model.mod")
    np.testing.assert_allclose(model["LOG_TAU"], np.linspace(1.2, -4, 53), atol=1e-5)
    at = {name: model[name][19] for name in ("B", "TEMPERATURE", "AZIMUTH")}  # vertically at -1
    kept = workspace.maps("deep").at(0, 1)
    kept["AZIMUTH"] -= 30
    assert at == pytest.approx({name: kept[name] for name in at}, rel=1e-3)
    fitted = stokestui.read(folder / "fitted.per")
    np.testing.assert_allclose(fitted.wavelength, samples.HINODE_GRID, atol=1e-6)
    np.testing.assert_allclose(fitted.stokes()[..., 0, 0], spot, atol=4e-3)
    np.testing.assert_allclose(
        sir.read_profiles(folder / "observed.per")[2], stokes[0, 1], atol=3e-3
    )
    again = lte.synthesize(model, fitted.wavelength, fitted.lines)
    np.testing.assert_allclose(again, spot, atol=8e-3)
    offsets, values = read_profile(folder / "instrument.psf")
    assert np.average(offsets**2, weights=values) ** 0.5 == pytest.approx(0.01 / 2.355, rel=0.1)

    # The limb darkening is in the file, and must not be taken out a second time.
    observed = stokestui.read(folder / "observed.per", psf=0.01)
    maps = stokestui.invert(observed, atmosphere="lte", mu=0.5)
    assert maps["TEMPERATURE"][0, 0] == pytest.approx(4660, abs=50)
    with pytest.raises(InputError, match="is not an empty folder"):
        sir.write_pixel(folder, observed, maps, x=0, y=0)

    async with opened(tmp_path) as user:
        await user.waits_for("deep", "done")
        user.app.screen.go_to("deep")
        await user.press("enter", "[Map]", "y 0")
        await user.press("right S", "Saved exports/deep_1_0_sir-2", "--format sir")
    assert (folder.with_name("deep_1_0_sir-2") / "model.mod").read_text() == (
        folder / "model.mod"
    ).read_text()


def test_maps_of_one_depth_are_refused(tmp_path):
    observation, truth = stokestui.simulate(size=(4, 4))
    with pytest.raises(InputError, match='atmosphere = "lte"'):
        sir.write_pixel(tmp_path, observation, truth, x=0, y=0)
