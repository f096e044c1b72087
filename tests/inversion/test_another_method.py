"""A toy method with a margin and two passes, added with no change to the package.

It fits each pixel, and then fits it again toward the mean velocity of its neighbours.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import convolve

import stokestui
from stokestui.fitting.fitter import Fitter
from stokestui.inversion.method import Method
from stokestui.inversion.tiles import run_method
from stokestui.settings.fits import FitSettings
from tests import samples

SHAPE = 48, 10


class Smoothing(Method):
    passes, margins_a_tile = 2, 4

    def __init__(self, path):
        super().__init__(stokestui.read(path, "FeI-15648"))
        self.fitter, self.made = Fitter(self.observation, FitSettings()), []

    def margin(self, number):
        return 2

    def maps(self, patch):
        spectra, _, number, earlier = patch
        self.made.append(number)
        if number == 0:
            return self.fitter.fitted_maps(patch.own_spectra())
        speed, box = earlier["VLOS"].reshape(spectra.shape), np.ones((5, 5))
        mean = convolve(speed, box, mode="constant") / convolve(0 * speed + 1, box, mode="constant")
        expected = earlier | {"VLOS": mean.ravel()}
        prior = self.fitter.prior(spectra, expected, {"VLOS": 0.02})
        return self.fitter.fitted_maps(patch.own_spectra(), prior=patch.own(prior))


@pytest.fixture
def flow(tmp_path):
    truth = samples.atmospheres(SHAPE) | {"VLOS": 1}
    return samples.write_cube(tmp_path / "cube.fits", samples.noisy(truth, noise=1e-2))


def test_the_second_pass_uses_the_first_and_tiles_leave_no_seam(flow, request, tmp_path):
    whole = run_method(Smoothing(flow))
    plain = stokestui.invert(stokestui.read(flow, "FeI-15648"))
    assert np.std(whole["VLOS"]) < np.std(plain["VLOS"]) / 3
    request.getfixturevalue("small_tiles")
    method, reports = Smoothing(flow), []
    tiled = run_method(
        method, tmp_path / "maps.fits", progress=lambda *counts: reports.append(counts)
    )
    np.testing.assert_equal(dict(tiled), dict(whole))
    assert method.made == [0] * 6 + [1] * 6
    assert reports == [(done, 960) for done in range(80, 961, 80)]


def run_and_die(folder, pixels):
    from stokestui.data import cube
    from stokestui.data.fits import mapfile

    def die(done, total):
        if done >= pixels:
            os.kill(os.getpid(), signal.SIGKILL)

    cube.TILE_VALUES, mapfile.SAVE_SECONDS = 10_000, 0
    run_method(Smoothing(folder / "cube.fits"), folder / "maps.fits", folder / "saved", 1, die)


@pytest.mark.parametrize(("pixels", "left"), [(160, [0] * 4 + [1] * 6), (720, [1] * 3)])
def test_it_resumes_after_a_kill(flow, tmp_path, small_tiles, pixels, left):
    line = sys.executable, "-m", "tests.inversion.test_another_method", tmp_path, str(pixels)
    assert subprocess.run(line, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    assert not (tmp_path / "maps.fits").exists()
    method = Smoothing(flow)
    run_method(method, tmp_path / "maps.fits", tmp_path / "saved")
    assert method.made == left
    run_method(Smoothing(flow), tmp_path / "unbroken.fits")
    assert (tmp_path / "maps.fits").read_bytes() == (tmp_path / "unbroken.fits").read_bytes()


if __name__ == "__main__":
    run_and_die(Path(sys.argv[1]), int(sys.argv[2]))
