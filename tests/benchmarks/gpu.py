"""A GPU beside all the CPU's cores, on simulated spectra: python -m tests.benchmarks.gpu [CASE...]

It needs 8 GB of memory, as much on the GPU, 5 GB of temporary files, and no test data.
"""

import math
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import stokestui
from stokestui.base.parallel import in_order
from stokestui.instruments.formats.generic import write_generic
from stokestui.kernels import devices
from tests import samples
from tests.benchmarks.common import NOISE, announce, command

DEVICES = "cpu", "cuda"
INFRARED = {
    "lines": "FeI-15648",
    "grid": {"start": samples.INFRARED_GRID[0], "stop": samples.INFRARED_GRID[-1], "points": 60},
    "psf": False,
}
HINODE = {"instrument": "hinode-sp"}
STRATIFIED = HINODE | {"atmosphere": "lte"}


def seconds_of(function, repeats=1):
    """The result, and the median time on the clock."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times))


def in_memory(simulated, copies):
    """So many copies of the frame, one above the other."""
    strips = in_order(lambda box: simulated.stokes(*box), simulated.cube.boxes(), None)
    stokes = np.tile(np.concatenate(list(strips), axis=2), (1, 1, copies, 1))
    given = stokes, simulated.wavelength, list(simulated.lines)
    axes, psf = ("stokes", "wavelength", "y", "x"), simulated.response.fwhm or False
    return stokestui.from_array(*given, axes=axes, continuum=1, noise=NOISE, psf=psf)


def beside_the_cpu(observation, repeats, **settings):
    pixels, maps = math.prod(observation.shape), {}
    for device in DEVICES:
        maps[device], seconds = seconds_of(
            lambda device=device: stokestui.invert(observation, device=device, **settings), repeats
        )
        chi2 = np.nanmean(maps[device]["CHI2"], dtype=float)
        print(f"  {device:4} memory to maps: {pixels / seconds:10,.0f} pixels/s, χ² {chi2:.5f}")
    gap = abs(maps["cuda"]["CHI2"] / maps["cpu"]["CHI2"] - 1)
    flags = np.mean(maps["cuda"]["FLAGS"] == maps["cpu"]["FLAGS"])
    print(f"  χ² within 1% in {np.mean(gap < 0.01):.3%} of pixels; the same flags in {flags:.3%}")


def kernel_seconds(simulated, copies, **settings):
    """Of the GPU's solver alone, with the pixels of one tile so many times over in each launch."""
    from stokestui.solver import gpu

    launches = []

    def noted(solver, *arguments):
        launches.append((solver, *arguments))
        return solve(solver, *arguments)

    solve = gpu.Solver.__call__
    with patch.object(gpu.Solver, "__call__", noted):
        stokestui.invert(simulated, device="cuda", **settings)
    total = 0
    for solver, problem, optics, stokes, start, length in launches:
        if start.shape[1] >= solver.few:
            # One launch must fill the GPU here, which those of several streams do in a fit.
            with gpu.borrowed_stream() as stream, patch.object(gpu, "MOST_SCRATCH", 2**29):
                many = np.tile(stokes, copies), np.tile(start, copies)
                launch, _ = solver.staged(stream, problem, optics, *many, length)
                stream.wait()
                total += seconds_of(launch)[1]
    return total


def fit(title, scene, size, copies, repeats, **settings):
    observation = in_memory(stokestui.simulate(size=size, **scene)[0], copies)
    print(f"{title}, {math.prod(observation.shape):,} pixels")
    small = stokestui.simulate(size=(64, 64), **scene)[0]
    for device in DEVICES:  # loads or compiles the kernels
        stokestui.invert(small, device=device, **settings)
    beside_the_cpu(observation, repeats, **settings)
    many = min(math.prod(observation.shape) // 4096, 256)
    speed = 4096 * many / kernel_seconds(small, many, **settings)
    print(f"  cuda kernels alone:  {speed:10,.0f} pixels/s")
    return observation


def from_file(observation, *words):
    with tempfile.TemporaryDirectory() as folder:
        write_generic(observation.cube, cube := Path(folder) / "cube.fits")
        words = "invert", cube, "--lines", *observation.lines, "--continuum", 1, *words
        for device in (*DEVICES, "auto"):
            seconds, peak = command(*words, "--device", device, "-o", Path(folder) / "maps.fits")
            print(f"  {device:4} file to file: {seconds:.1f} s, {peak:,.0f} MB")


def network(title, scene, size, copies):
    print(title)
    simulated, truth = stokestui.simulate(size=size, **scene)
    for device in DEVICES:
        ticks = []
        model = stokestui.train(
            (simulated, truth),
            samples=50_000,
            epochs=3,
            device=device,
            progress=lambda _, total, ticks=ticks: total and ticks.append(time.perf_counter()),
        )
        step, error = np.mean(np.diff(ticks)), model.history[-1]["mae_b"]
        print(f"  {device:4} training: {1e3 * step:.1f} ms a step; B is then off by {error:.0f} G")
    stokestui.invert(simulated, model)  # loads or compiles the kernels
    beside_the_cpu(in_memory(simulated, copies), 1, model=model)


CASES = {
    "milne": lambda: from_file(fit("Milne-Eddington, Fe I 15648", INFRARED, (720, 720), 8, 3)),
    "filling": lambda: fit(
        "Hinode, with its PSF and a filling factor", HINODE, (256, 256), 8, 1, filling_factor=True
    ),
    "lte": lambda: fit(
        "Hinode in LTE", STRATIFIED, (128, 256), 8, 1, atmosphere="lte", warm_start=False
    ),
    "network": lambda: network("The cnn", INFRARED, (256, 256), 16),
    "lte-network": lambda: network("The stratified cnn", STRATIFIED, (128, 128), 16),
}

if __name__ == "__main__":
    announce()
    try:
        print(devices.for_fits("cuda").name)
    except stokestui.InputError as error:
        sys.exit(str(error))
    for case in sys.argv[1:] or CASES:
        CASES[case]()
