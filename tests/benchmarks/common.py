"""The benchmark scene, and ways to time things."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import stokestui
from tests import reference, samples

NOISE = 1e-3


def announce():
    names = Path("/proc/cpuinfo").read_text().split("model name") if sys.platform == "linux" else []
    cpu = names[1].splitlines()[0].strip("\t: ") if names[1:] else platform.processor()
    print(f"{cpu}, {os.cpu_count()} cores, stokestui {stokestui.__version__}")


def true_scene():
    path = samples.SHARED / "ar12665" / "atmosphere.fits"
    if not path.exists():
        sys.exit(f"The benchmark needs {path}.")
    return stokestui.read_maps(path)


def scene():
    """The true atmosphere, and its simulated spectra as (y, x, 4, wavelength)."""
    truth = true_scene()
    stokes = np.empty((*truth.shape, 4, 60), np.float32)
    for row in range(len(stokes)):
        atmosphere = {name: truth[name][row] for name in reference.PARAMETERS}
        stokes[row] = samples.noisy(atmosphere, noise=NOISE, seed=row)
    return truth, stokes


def cpu_seconds(function, repeats=1):
    """The result, and the median CPU time of all threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return result, float(np.median(times))


def command(*words):
    """Wall seconds and peak megabytes of a stokestui command."""
    # Through a small parent, because a child's peak starts at that of the process that forked it.
    parent = (
        "import resource, subprocess, sys, time; start = time.monotonic();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", parent, sys.executable, "-m", "stokestui", *map(str, words)]
    seconds, peak = subprocess.run(line, check=True, capture_output=True).stdout.split()
    return float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
