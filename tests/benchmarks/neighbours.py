"""The regularised and coupled fits beside pyMilne's: python -m tests.benchmarks.neighbours"""

import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

import stokestui
from tests import neighbours, reference, samples
from tests.benchmarks.common import announce, command, cpu_seconds, true_scene
from tests.neighbours import GRID, LINES, misses, observed

try:
    import pyMilne
except ImportError:
    pyMilne = None

PSF = samples.SHARED / "psf" / "hinode_0.16.fits"


def peer_start(maps, kind):
    """Our fit of each pixel alone, smoothed over one pixel."""
    start = np.stack([gaussian_filter(maps[name], 1) for name in reference.PARAMETERS], axis=-1)
    start[..., 1:3] = np.radians(start[..., 1:3])
    return np.ascontiguousarray(start, kind)


def peer_maps(found):
    maps = dict(zip(reference.PARAMETERS, np.moveaxis(found, -1, 0), strict=True))
    return maps | {"INCLINATION": np.degrees(maps["INCLINATION"])}


def peer_solver(solver, line):
    one = line(j1=1, j2=0, g1=2.5, g2=0, cw=LINES[0].wavelength, gf=1, anomalous=True, dw=200)
    return solver([[GRID, None]], [one], nthreads=1, anomalous=True)


def peer_regularised(stokes, noise, start, alpha):
    solver, none = peer_solver(pyMilne.pyMilne_float, pyMilne.pyLinesf), np.zeros(9, np.float32)
    alphas = alpha * np.float32([1] * 3 + [0.1] * 6)
    spectra, sigma = np.float32(stokes[None]), np.full(stokes.shape[2:], noise, np.float32)
    given = peer_start(start, np.float32)[None], spectra, sigma, alphas, none, none
    found = solver.invert_spatially_regularized(
        *given, nIter=20, chi2_thres=0, method=1, delay_bracket=3
    )
    return peer_maps(found[0][0])


def peer_coupled(stokes, noise, start, alpha):
    solver = peer_solver(pyMilne.pyMilne, pyMilne.pyLines)
    seen = [stokes, np.full(stokes.shape[2:], noise), fits.getdata(PSF).astype(float), 0.99]
    given = peer_start(start, float), [seen], alpha * np.array([2.0] * 3 + [0.01] * 6)
    return peer_maps(solver.invert_Spatially_Coupled(*given, nIter=15, delay_bracket=3, iLam=10)[0])


def row(name, maps, truth, seconds=None):
    bz, bt, v = misses(maps, truth)
    speed = f", {truth['B'].size / seconds:,.0f} pixels per CPU second" if seconds else ""
    print(f"  {name:22} Bz {bz:6.1f} G, transverse {bt:6.1f} G, v {v:6.1f} m/s{speed}", flush=True)


def beside_peer(side, noise, psf, keys, peer, alphas):
    truth = neighbours.region(side)
    stokes = neighbours.spectra(truth, noise, psf)
    observation = observed(stokes, noise)
    row("each pixel alone", alone := stokestui.invert(observation, filling_factor=False), truth)
    stokestui.invert(observation, **keys)  # loads or compiles the kernels
    maps, ours = cpu_seconds(lambda: stokestui.invert(observation, threads=1, **keys), 9)
    row("stokestui", maps, truth, ours)
    for alpha in alphas if pyMilne else ():
        found, seconds = cpu_seconds(lambda alpha=alpha: peer(stokes, noise, alone, alpha))
        row(f"pyMilne, α = {alpha}", found, truth, seconds)
        print(f"  {'':22} stokestui is {seconds / ours:,.0f} times as fast")


def elsewhere(psf, keys):
    """Scenes, lines and noises that nothing was tuned on."""
    scene, hinode = true_scene(), (samples.HINODE_GRID, samples.PEER_LINES["6301-6302"])
    infrared = {name: scene[name][420:516, 90:186].astype(float) for name in reference.PARAMETERS}
    spot = stokestui.simulate("hinode-sp", size=(96, 96), seed=11).truth
    for name, truth, noise, sampling in (
        ("Fe I 15648, noise 2e-3", infrared, 2e-3, (samples.INFRARED_GRID, samples.INFRARED)),
        ("a simulated spot, Hinode's lines, noise 8e-3", dict(spot), 8e-3, hinode),
        ("another region, noise 3e-4", neighbours.region(80, (60, 380), 3), 3e-4, (GRID, LINES)),
        ("other sharp steps, noise 2e-3", neighbours.steps((90, 90), 7, 14), 2e-3, (GRID, LINES)),
    ):
        print(f" {name}")
        observation = observed(neighbours.spectra(truth, noise, psf, *sampling), noise, *sampling)
        row("each pixel alone", stokestui.invert(observation), truth)
        row("stokestui", stokestui.invert(observation, **keys), truth)


def whole_frame(folder):
    truth, psf = neighbours.region(720, (0, 0), 1), fits.getdata(PSF)
    padded = np.pad(stokestui.synthesize(truth, GRID, LINES), [(20, 20)] * 2 + [(0, 0)] * 2, "edge")
    stokes = fftconvolve(padded, np.float32(psf)[..., None, None], "valid", (0, 1))
    cube = samples.write_cube(folder / "cube.fits", samples.with_noise(stokes), GRID)
    words = "invert", cube, "--lines", "FeI-6173", "--continuum", 1, "-o", folder / "maps.fits"
    for option in ["--regularise", "true"], ["--spatial-psf", PSF]:
        for threads in 1, 2:
            seconds, peak = command(*words, *option, "--threads", threads)
            print(f"  {option[0]}, --threads {threads}: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    announce()
    true_scene()
    print("Regularised (simulated, 96×96×21, noise 5e-3)")
    beside_peer(96, 5e-3, None, {"regularise": True}, peer_regularised, (1, 10, 100))
    elsewhere(None, {"regularise": True})
    print("Coupled (simulated, 48×48×21, noise 1e-3)")
    beside_peer(48, 1e-3, fits.getdata(PSF), {"spatial_psf": PSF}, peer_coupled, (10,))
    elsewhere(fits.getdata(PSF), {"spatial_psf": PSF})
    print("The whole command (simulated, 720×720×21)")
    with tempfile.TemporaryDirectory() as scratch:
        whole_frame(Path(scratch))
