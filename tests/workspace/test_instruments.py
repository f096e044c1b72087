import shutil

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Line, Workspace
from tests import reference, samples

LINE = Line(wavelength=5324.18, j=(4, 4), g=(1.5, 1.5))
GRID = 5324.18 + np.linspace(-0.3, 0.3, 21)
DESCRIPTION = """
[lines.FeI-5324]
wavelength = 5324.18
j = [4, 4]
g = [1.5, 1.5]

[instruments.ours]
lines = ["FeI-5324"]
psf = "psf.txt"
calibrate = { plus_q = 90 }
"""
ITEMS = """
[observations.spot]
path = "cube.fits"
instrument = "{}"

[results.me]
observation = "spot"
"""
TRUTH = samples.atmospheres((6, 8), field=(800, 2500), width=(0.03, 0.04))


@pytest.fixture(params=["ours", "ours.toml"])
def described(request, tmp_path):
    (root := tmp_path / "first").mkdir()
    stokes = samples.with_noise(reference.smeared(TRUTH, GRID, [LINE], reference.gaussian(0.07)))
    samples.write_cube(root / "cube.fits", stokes, GRID)
    offsets = np.linspace(-0.2, 0.2, 81)
    np.savetxt(root / "psf.txt", np.c_[offsets, reference.gaussian(0.07)(0, offsets)])
    (root / "ours.toml").write_text(DESCRIPTION)
    own = DESCRIPTION * (request.param == "ours")
    (root / "workspace.toml").write_text(own + ITEMS.format(request.param))
    (workspace := Workspace(root)).run()
    return workspace


def test_an_instrument_and_its_line_are_described_in_toml_alone(described):
    maps = described.maps("me")
    assert np.median(abs(maps["B"] / TRUTH["B"] - 1)) < 0.01
    assert np.median(samples.azimuth_gap(maps["AZIMUTH"], TRUTH["AZIMUTH"] + 90)) < 1
    calibration = described.status()["me"].record.calibration
    assert (calibration["plus_q"], calibration["psf_fwhm"]) == pytest.approx((90, 0.07), abs=1e-3)
    alone = stokestui.read(
        described.root / "cube.fits", instrument=str(described.root / "ours.toml")
    )
    np.testing.assert_equal(stokestui.invert(alone)["B"], maps["B"])


@pytest.mark.parametrize(
    ("old", "new"), [("plus_q = 90", "plus_q = 0"), ("[1.5, 1.5]", "[1.4, 1.4]"), ("e-01", "e-02")]
)
def test_any_part_of_an_instrument_makes_its_results_stale(described, old, new, tmp_path):
    root = shutil.move(described.root, tmp_path / "moved")
    assert not Workspace(root).plan()
    for name in "workspace.toml", "ours.toml", "psf.txt":
        (root / name).write_text((root / name).read_text().replace(old, new))
    assert [status.name for status in Workspace(root).plan()] == ["spot", "me"]


def test_an_instrument_builds_on_a_built_in_one(workspace):
    workspace.add("instrument", "wide", like="hmi", psf=0.09, filling_factor=0.5)
    workspace.add("observation", "seen", simulate={"instrument": "wide", "size": [8, 8]})
    observation, _ = stokestui.simulate(
        workspace.config.instrument_of(workspace.item("seen"), workspace.root), size=(8, 8)
    )
    assert (len(observation.wavelength), list(observation.lines)) == (6, ["FeI-6173"])
    workspace.run("seen")
    assert workspace.observation("seen").response.fwhm == pytest.approx(0.09, abs=1e-3)


def test_an_unknown_instrument_is_refused_with_the_nearest(workspace):
    workspace.add("instrument", "ours", psf=0.1)
    with pytest.raises(InputError, match=r"observations.spot.instrument: .* did you mean 'ours'"):
        workspace.change("observation", "spot", instrument="our")
