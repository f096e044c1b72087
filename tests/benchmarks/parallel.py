"""Each method on two threads and on two Dask workers: python -m tests.benchmarks.parallel

The spectra are simulated, of HMI's six filters. The times are of a workspace's step, file to file.
"""

import math
import tempfile
import time

import numpy as np
from astropy.io import fits
from distributed import LocalCluster

import stokestui
from tests.benchmarks.common import announce

DISC = math.pi * 1900**2  # HMI's pixels on the Sun
METHODS = {  # the side of the frame, and the keys
    "milne": (700, {}),
    "quick": (1400, {"quick": True}),
    "regularised": (512, {"regularise": True}),
    "coupled": (512, {"spatial_psf": "psf.fits"}),
    "components": (256, {"components": 2}),
    "lte": (200, {"atmosphere": "lte", "warm_start": False}),
}


def timed(workspace, name, **resources):
    """Wall seconds, and this process's CPU seconds."""
    wall, cpu = time.monotonic(), time.process_time()
    workspace.run(name, force=True, device="cpu", **resources)
    return time.monotonic() - wall, time.process_time() - cpu


def on_threads(workspace, name):
    two = min(timed(workspace, name, threads=2)[0] for _ in range(2))  # the first loads kernels
    one, _ = timed(workspace, name, threads=1)
    print(f"{name:12} {one:5.1f} s on one thread, {two:5.1f} s on two ({one / two:.2f}×)")


def on_workers(workspace, name, count):
    keys = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=count, **keys) as cluster:
        timed(workspace, name, scheduler=cluster.scheduler_address)  # the workers' imports
        return timed(workspace, name, scheduler=cluster.scheduler_address)


def on_cluster(workspace, name):
    """The scheduler is in this process, so its CPU time is all that more workers cannot share."""
    (one, _), (two, serial) = (on_workers(workspace, name, count) for count in (1, 2))
    print(f"{name:12} {one:5.1f} s on one worker, {two:5.1f} s on two ({one / two:.2f}×)")
    pixels = METHODS[name][0] ** 2
    print(f"  a pixel: {1e6 * one / pixels:.1f} µs, and {1e6 * serial / pixels:.1f} µs of the run")
    for count in 10, 100:
        print(
            f"  projected disc, {count} workers: {max(one / count, serial) / pixels * DISC:.0f} s"
        )


def main(folder):
    workspace = stokestui.Workspace.create(folder)
    fits.writeto(workspace.root / "psf.fits", np.float32([[1, 2, 1], [2, 24, 2], [1, 2, 1]]))
    for name, (side, keys) in METHODS.items():
        drawn = {"instrument": "hmi", "size": [side, side]}
        workspace.add("observation", f"{name}_seen", simulate=drawn)
        workspace.add("result", name, observation=f"{name}_seen", **keys)
        workspace.run(f"{name}_seen")
        on_threads(workspace, name)
    for name in "milne", "lte":
        on_cluster(workspace, name)


if __name__ == "__main__":
    announce()
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
