"""The Milne-Eddington fit beside pyMilne: python -m tests.benchmarks.inversion"""

import tempfile
from pathlib import Path

import numpy as np

import stokestui
from tests import reference, samples
from tests.benchmarks.common import NOISE, announce, command, cpu_seconds, scene

try:
    import pyMilne
except ImportError:
    pyMilne = None

PEER_PIXELS = 10_000
FITS = {"stokestui": {}, "no shares": {"filling_factor": False}}


def peer_fit(stokes, wavelength, lines, noise, start):
    """pyMilne in float32 on one thread, with the settings of its own CRISP example."""
    described = [
        pyMilne.pyLinesf(
            j1=j[0], j2=j[1], g1=g[0], g2=g[1], cw=centre, gf=gf, anomalous=True, dw=200
        )
        for centre, j, g, gf in lines
    ]
    solver = pyMilne.pyMilne_float([[wavelength, None]], described, nthreads=1, anomalous=True)
    spectra = np.ascontiguousarray(stokes[None], np.float32)
    sigma = (np.reshape(noise, (-1, 1)) * np.ones((4, len(wavelength)))).astype(np.float32)
    starts = np.tile(np.float32(start), (1, len(stokes), 1))
    (found, _, _), seconds = cpu_seconds(
        lambda: solver.invert(
            starts, spectra, sigma, mu=1, nRandom=4, nIter=25, chi2_thres=1, verbose=False
        )
    )
    found = found[0].astype(float)
    found[:, 1:3] = np.degrees(found[:, 1:3])
    return dict(zip(reference.PARAMETERS, found.T, strict=True)), len(stokes) / seconds


def our_fit(observation, pixels, repeats, **keys):
    stokestui.invert(observation, **keys)  # loads or compiles the kernels
    maps, seconds = cpu_seconds(lambda: stokestui.invert(observation, threads=1, **keys), repeats)
    return maps, pixels / seconds


def chi2_of(stokes, maps, *sampling):
    """From the independent synthesis, with the share that the maps have."""
    share = maps.get("FILLED_SHARE", 1)
    strong = {name: maps[name] for name in reference.PARAMETERS} | {"B": maps["B"] / share}
    model = reference.synthesize(strong, *sampling[:2])
    if np.any(share < 1):
        calm = reference.synthesize(strong | {"B": 0 * maps["B"]}, *sampling[:2])
        model = calm + share[..., None, None] * (model - calm)
    return np.square((stokes - model) / np.reshape(sampling[2], (-1, 1))).mean(axis=(-2, -1))


def report(name, speed, good, peer=None):
    print(f"  {name:10} {speed:9,.0f} pixels per CPU second, {np.mean(good):8.3%} good", end="")
    print(f", {speed / peer:.0f} times pyMilne" if peer else "")


def on_the_scene(folder):
    truth, stokes = scene()
    grid, lines = samples.INFRARED_GRID, samples.INFRARED

    def chi2(maps):
        rows = ({name: maps[name][y] for name in maps} for y in range(len(stokes)))
        return np.array(
            [chi2_of(*row, grid, lines, NOISE) for row in zip(stokes, rows, strict=True)]
        )

    print("Benchmark scene (simulated, 720×720×60); good is at the noise floor")
    floor, peer_speed = np.maximum(1, 1.02 * chi2(truth)), None
    if pyMilne:
        chosen = np.unravel_index(
            np.random.default_rng(0).choice(floor.size, PEER_PIXELS), floor.shape
        )
        triplet, start = (
            [(15648.514, (1, 0), (3, 0), 1)],
            (800, 1, 0.4, 0, 0.15, 2, 0.2, 0.45, 0.55),
        )
        found, peer_speed = peer_fit(stokes[chosen], grid, triplet, NOISE, start)
        report(
            "pyMilne",
            peer_speed,
            reference.chi2(stokes[chosen], found, grid, lines, NOISE) <= floor[chosen],
        )
    cube, output = samples.write_cube(folder / "scene.fits", stokes), folder / "maps.fits"
    observation = stokestui.read(cube, lines, continuum=1, noise=NOISE)
    for name, keys in FITS.items():
        maps, speed = our_fit(observation, floor.size, 5, **keys)
        report(name, speed, chi2(maps) <= floor, peer_speed)
    words = "invert", cube, "--lines", "FeI-15648", "--continuum", 1, "--noise", NOISE, "-o", output
    runs = {threads: command(*words, "--threads", threads) for threads in (1, 2)}
    for threads, (seconds, peak) in runs.items():
        print(f"  the whole command, --threads {threads}: {seconds:.2f} s, {peak:.0f} MB")
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as root:
            workspace = stokestui.Workspace.create(root)
            keys = {"path": str(cube), "lines": "FeI-15648", "continuum": 1, "noise": NOISE}
            workspace.add("observations", "scene", **keys)
            workspace.add("results", "fit", observation="scene")
            times.append(command("run", root, "--threads", 1)[0])
    ratio = f", {floor.size / np.median(times) / peer_speed:.0f} times pyMilne" if pyMilne else ""
    print(f"  a whole `stokestui run`, --threads 1: {np.median(times):.2f} s{ratio}")


def on_hinode():
    print("Hinode SP slits (observed, 768×112); good is χ² ≤ 1.02 × the best of 30 pyMilne starts")
    folder, lines = samples.SHARED / "hinode", samples.HINODE_REFERENCE["lines"]
    observation = stokestui.read(folder / "SP3D*.fits", **samples.HINODE_REFERENCE)
    stokes = observation.stokes()[..., ::2].reshape(4, 112, -1).transpose(2, 0, 1)
    best = stokestui.read_maps(folder / "reference_20120704.fits")["CHI2"][:, ::2].ravel()

    def good(found):
        chi2 = chi2_of(stokes, found, observation.wavelength, lines, observation.noise)
        return chi2 <= 1.02 * best

    peer_speed = None
    if pyMilne:
        described = [(line.wavelength, line.j, line.g, line.strength) for line in lines]
        start = 1500, 2.2, 1, -0.5, 0.035, 50, 0.1, 0.24, 0.7
        found, peer_speed = peer_fit(
            stokes, observation.wavelength, described, observation.noise, start
        )
        report("pyMilne", peer_speed, good(found))
    for name, keys in FITS.items():
        maps, speed = our_fit(observation, len(stokes), 21, **keys)
        report(name, speed, good({n: maps[n][:, ::2].ravel() for n in maps}), peer_speed)


if __name__ == "__main__":
    announce()
    if not pyMilne:
        print("pyMilne is not importable, so there are no ratios.")
    with tempfile.TemporaryDirectory() as scratch:
        on_the_scene(Path(scratch))
    on_hinode()
