"""The GPU path with no GPU: run in numba's simulator, and compiled for an H100."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import stokestui
from stokestui.inversion.fitters import fitter_for
from stokestui.kernels import devices
from stokestui.settings.fits import FitSettings
from stokestui.solver.physics import work_shape
from tests import samples

pytest.importorskip("numba_cuda", reason="the GPU solver needs the extra `gpu`")


def invert(cube, *options, **environment):
    line = [sys.executable, "-m", "stokestui", "invert", cube, "-o", cube.with_name("gpu.fits")]
    line += "--lines", "FeI-15648", "--threads", "1", *options
    return subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("psf", [False, 0.1])
def test_the_simulator_gives_the_maps_of_the_cpu(tmp_path, spectra, psf):
    stokes = spectra[:1, :5].copy()
    stokes[0, 2] = np.nan
    cube = samples.write_cube(tmp_path / "cube.fits", stokes)
    finished = invert(cube, "--psf", str(psf).lower(), "--device", "cuda", NUMBA_ENABLE_CUDASIM="1")
    assert "on the CUDA simulator" in finished.stderr
    ours = stokestui.read_maps(tmp_path / "gpu.fits")
    theirs = stokestui.invert(stokestui.read(cube, "FeI-15648", psf=psf), device="cpu")
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=5e-3, atol=1e-3, err_msg=name)


@pytest.mark.parametrize(
    ("atmosphere", "psf"), [("milne-eddington", False), ("milne-eddington", True), ("lte", True)]
)
def test_the_kernel_compiles_for_an_h100(monkeypatch, atmosphere, psf):
    from numba import cuda, typeof

    from stokestui.solver import gpu

    h100 = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: h100)
    fitter = fitter_for(
        stokestui.simulate(size=(2, 2), psf=psf)[0], FitSettings(atmosphere=atmosphere)
    )
    _, problem, optics, _ = fitter.posed
    cube, rows = np.zeros((2, 2, 2), np.float32), np.zeros((2, 2), np.float32)
    given = problem, optics or 0, cube, rows, cube, 1, np.zeros(1, np.int32), rows
    kinds, sizes = (
        tuple(map(typeof, given)),
        (len(problem.free) + 1, work_shape(problem.physics)[1]),
    )
    kernel = gpu.kernel_for(type(problem.physics), *sizes, psf)
    ptx, _ = cuda.compile_ptx(kernel.py_func, kinds, cc=h100.compute_capability)
    single, double = (len(re.findall(rf"(fma|mul)\.(rn\.)?f{bits}", ptx)) for bits in (32, 64))
    assert single > 5 * double


def test_the_simulator_fits_an_lte_pixel_as_the_cpu_does(tmp_path):
    grid = {"start": 15647.5, "stop": 15649.5, "points": 9}
    observation, _ = stokestui.simulate(size=(1, 1), grid=grid, psf=False, atmosphere="lte")
    stokes = observation.stokes().transpose(2, 3, 0, 1)
    cube = samples.write_cube(tmp_path / "cube.fits", stokes, observation.wavelength)
    words = "--atmosphere", "lte", "--continuum", "1", "--noise", "1e-3", "--device", "cuda"
    assert "on the CUDA simulator" in invert(cube, *words, NUMBA_ENABLE_CUDASIM="1").stderr
    ours = stokestui.read_maps(tmp_path / "gpu.fits")
    observation = stokestui.read(cube, "FeI-15648", continuum=1, noise=1e-3)
    theirs = stokestui.invert(observation, atmosphere="lte", device="cpu")
    for name in "CHI2", "B", "TEMPERATURE@+0.0", "VLOS@-2.0_ERR":
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0.02, err_msg=name)


def test_a_gpu_that_cannot_be_used_is_named(cube):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    refused = invert(cube, "--device", "cuda", **hidden)
    assert refused.returncode == 2
    assert "the GPU cannot be used: no NVIDIA driver or GPU was found" in refused.stderr
    assert invert(cube, **hidden).stderr.endswith(", on the CPU.\n")
    with pytest.raises(stokestui.InputError, match="did you mean 'cuda'"):
        devices.for_fits("cude")


def test_a_small_job_does_not_look_for_a_gpu(cube):
    finished = invert(cube, NUMBA_ENABLE_CUDASIM="1", PYTHONPROFILEIMPORTTIME="1")
    assert finished.stderr.endswith(", on the CPU.\n")
    assert "stokestui.kernels.probe" not in finished.stderr
    assert "DEVICE" not in stokestui.read_maps(cube.with_name("gpu.fits")).cards
