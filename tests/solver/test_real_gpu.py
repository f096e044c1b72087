"""A real GPU against the CPU, on simulated spectra. These skip where there is none."""

import subprocess
import sys

import numpy as np
import pytest

import stokestui
from stokestui.kernels import devices
from tests import samples

needs_solver = pytest.mark.skipif(
    "devices.for_fits('auto').kind != 'cuda'", reason="needs a GPU and numba-cuda"
)
needs_torch = pytest.mark.skipif(
    "devices.for_networks('auto').kind != 'cuda'", reason="needs a GPU and torch's CUDA build"
)


def assert_same_fit(ours, theirs):
    """Rounding may end a fit a step sooner, and lead a few pixels to another minimum."""
    assert ours.cards["DEVICE"] == devices.for_fits("cuda").name
    assert list(ours) == list(theirs)
    fitted = np.isfinite(theirs["CHI2"])
    np.testing.assert_array_equal(np.isfinite(ours["CHI2"]), fitted)
    assert ours["CHI2"][fitted].mean() == pytest.approx(theirs["CHI2"][fitted].mean(), rel=1e-3)
    assert np.mean(ours["FLAGS"] == theirs["FLAGS"]) > 0.99
    for name in "B", "BZ", "VLOS":
        error = theirs[f"{name}_ERR"][fitted]
        assert np.mean(abs(ours[name] - theirs[name])[fitted] < 0.3 * error) > 0.98, name
        assert np.median(ours[f"{name}_ERR"][fitted] / error) == pytest.approx(1, rel=0.01), name


@needs_solver
@pytest.mark.parametrize(
    ("scene", "settings"),
    [
        ({"psf": False}, {}),
        ({}, {"filling_factor": True}),
        ({"atmosphere": "lte"}, {"atmosphere": "lte"}),
        ({"seeing": 4}, {"components": 2}),
        ({"seeing": 2}, {"spatial_psf": np.outer([1, 3, 1], [1, 3, 1])}),
    ],
    ids=["plain", "filling", "lte", "two", "coupled"],
)
def test_a_fit_is_that_of_the_cpu(scene, settings):
    observation, _ = stokestui.simulate("hinode-sp", size=(37, 53), **scene)
    ours = stokestui.invert(observation, device="cuda", **settings)
    assert_same_fit(ours, stokestui.invert(observation, device="cpu", **settings))


@needs_solver
def test_gaps_are_left_out_and_threads_change_nothing():
    stokes = np.tile(samples.noisy(samples.atmospheres((30, 333))), (20, 1, 1, 1))
    stokes[::3, ::5, 1, 20], stokes[7, 9] = np.nan, np.nan
    observation = stokestui.from_array(stokes, samples.INFRARED_GRID, "FeI-15648")
    one, many = (stokestui.invert(observation, device="cuda", threads=count) for count in (1, 20))
    for name in one:
        np.testing.assert_array_equal(one[name], many[name], err_msg=name)
    assert_same_fit(many, stokestui.invert(observation, device="cpu"))


@needs_solver
def test_warnings_as_errors_leave_the_gpu_on(cube):
    line = [sys.executable, "-W", "error", "-m", "stokestui", "invert", cube, "--device", "cuda"]
    line += "--lines", "FeI-15648", "-o", cube.with_name("maps.fits")
    finished = subprocess.run(line, capture_output=True, text=True)
    assert finished.stderr.endswith(f", on {devices.for_fits('cuda').name}.\n"), finished.stderr


class Stop(Exception):
    pass


def stop_halfway(done, total):
    if 2 * done > total > 0:
        raise Stop


@needs_torch
@pytest.mark.parametrize(
    ("atmosphere", "kind"),
    [
        ("lte", "cnn"),
        *(("milne-eddington", kind) for kind in ("cnn", "paper-cnn", "mlp", "svr")),
    ],
)
def test_a_network_learns_resumes_and_answers_as_on_the_cpu(tmp_path, atmosphere, kind):
    observation, truth = stokestui.simulate("hinode-sp", size=(64, 64), atmosphere=atmosphere)
    settings = {
        "kind": kind,
        "samples": 8000,
        "epochs": 4,
        "device": "cuda",
        "checkpoint": tmp_path,
    }
    with pytest.raises(Stop):
        stokestui.train((observation, truth), progress=stop_halfway, **settings)
    model = stokestui.train((observation, truth), **settings)
    assert model.history[-1]["loss"] < model.history[0]["loss"]
    ours, theirs = (stokestui.invert(observation, model, device=each) for each in ("cuda", "cpu"))
    # Convolutions on a GPU round to ten bits.
    np.testing.assert_allclose(ours["B"], theirs["B"], atol=5 if kind == "paper-cnn" else 0.1)
