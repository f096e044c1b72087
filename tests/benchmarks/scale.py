"""Threads, large cubes and long series: python -m tests.benchmarks.scale"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import stokestui
from stokestui.instruments.formats.generic import write_generic
from stokestui.solver import cpu
from tests import samples
from tests.benchmarks.common import NOISE, announce, command, scene

OPTIONS = "--lines", "FeI-15648", "--continuum", 1, "--noise", NOISE, "--device", "cpu"


def best(*words):
    return min(command(*words) for _ in range(5))


def threads(cube, output):
    observation = stokestui.read(cube, "FeI-15648", continuum=1, noise=NOISE)

    def seconds(count):
        start = time.monotonic()
        stokestui.invert(observation, output=output, threads=count, device="cpu")
        return time.monotonic() - start

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(6)], axis=0)
    print(
        f"file to file in Python: {one:.2f} s on one thread, {two:.2f} s on two ({one / two:.2f}×)"
    )
    solve, spent = cpu.solve, []

    def timed(*arguments):
        start = time.monotonic()
        solution = solve(*arguments)
        spent[-1] += time.monotonic() - start
        return solution

    cpu.solve = timed
    for _ in range(5):
        spent.append(0)
        seconds(1)
    cpu.solve = solve
    for count in 1, 2:
        whole, _ = best("invert", cube, *OPTIONS, "-o", output, "--threads", count)
        rest = 1 - min(spent) / count / whole
        print(
            f"the command, --threads {count}: {whole:.2f} s, of which {rest:.0%} is not the solver"
        )


def ten_times(cube, folder):
    observation = stokestui.read(cube, "FeI-15648", continuum=1, noise=NOISE)
    model, rows = folder / "net", observation.shape[0]
    stokestui.train((observation, stokestui.invert(observation)), epochs=1).save(model)

    def repeated(span):
        lines = (
            observation.cube.read(slice(y % rows, y % rows + 1)) for y in range(10 * rows)[span]
        )
        return np.concatenate(list(lines), axis=2)

    write_generic(
        replace(observation.cube, shape=(10 * rows, rows), read=repeated), folder / "big.fits"
    )
    for name, how in {"the fit": (), "the network": ("--model", model)}.items():
        words = *OPTIONS, *how, "-o", folder / "maps.fits"
        (short, small), (long, large) = (
            min(command("invert", path, *words) for _ in range(2))
            for path in (cube, folder / "big.fits")
        )
        print(
            f"{name}, ten times the pixels: {short:.1f} to {long:.1f} s ({long / short:.1f}×),"
            f" {small:.0f} to {large:.0f} MB ({large / small:.2f}×)"
        )


def long_series(stokes, folder):
    (folder / "data").mkdir(parents=True)
    workspace = stokestui.Workspace.create(folder)
    workspace.add("observation", "day", series="data/*.fits", lines="FeI-15648")
    workspace.add("result", "me", observation="day")
    for scan in range(500):
        samples.write_cube(folder / "data" / f"{scan:03}.fits", stokes[scan : scan + 32, :32])
    print(f"a series of 500 scans of 32×32: {command('run', folder)[0]:.1f} s")
    before = {path: path.stat().st_mtime_ns for path in folder.glob("outputs/me/*/maps.fits")}
    samples.write_cube(folder / "data" / "500.fits", stokes[:32, 32:64])
    seconds, _ = command("run", folder)
    new = [
        p for p in folder.glob("outputs/me/*/maps.fits") if before.get(p) != p.stat().st_mtime_ns
    ]
    print(
        f"one more: {seconds:.1f} s, {len(new)} inverted; status: {best('status', folder)[0]:.2f} s"
    )


if __name__ == "__main__":
    announce()
    _, spectra = scene()
    with tempfile.TemporaryDirectory() as scratch:
        path = samples.write_cube(Path(scratch, "scene.fits"), spectra)
        threads(path, Path(scratch, "maps.fits"))
        ten_times(path, Path(scratch))
        long_series(spectra, Path(scratch, "series"))
