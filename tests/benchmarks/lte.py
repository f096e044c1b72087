"""The LTE fit beside SIR, and its accuracy and memory: python -m tests.benchmarks.lte"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import stokestui
from stokestui.data.strata import is_unconstrained, planes_of
from stokestui.instruments.formats.generic import write_generic
from stokestui.settings.depths import STRATIFIED
from tests import samples
from tests.benchmarks import sir
from tests.benchmarks.common import announce, command, cpu_seconds

PAIR = ["FeI-6301", "FeI-6302"]
SCORED = "TEMPERATURE", "B", "VLOS", "INCLINATION"


def in_memory(observation):
    """So that the time is not that of simulating the spectra."""
    stokes = observation.cube.read(slice(None))
    cube = replace(observation.cube, read=lambda rows: stokes[:, :, rows].copy())
    return replace(observation, cube=cube, frame=cube)


def timed(observation, **settings):
    def fit():
        return stokestui.invert(observation, atmosphere="lte", threads=1, **settings)

    fit()  # loads or compiles the kernels
    maps, seconds = cpu_seconds(fit, 3)
    return maps, seconds / np.isfinite(maps["CHI2"]).sum()


def beside_sir(title, observation, every, **settings):
    """SIR fits one pixel in so many, half before our fit and half after it."""
    stokes = observation.stokes().reshape(4, len(observation.wavelength), -1).transpose(2, 0, 1)
    pixels = np.flatnonzero(np.isfinite(stokes).all(axis=(1, 2)))[::every]
    given = observation.wavelength, observation.lines, observation.noise, observation.response.fwhm
    first, second = np.array_split(stokes[pixels] if sir.available() else stokes[:0], 2)
    theirs = sir.fit(first, *given) if len(first) else []
    maps, seconds = timed(observation, **settings)
    print(f"{title}: {1e3 * seconds:.2f} ms a pixel, mean χ² {np.nanmean(maps['CHI2']):.2f}")
    if theirs:
        theirs += sir.fit(second, *given)
        misfit = (stokes[pixels] - [fit.stokes for fit in theirs]) / observation.noise[:, None]
        chi2, peer = np.square(misfit).mean(axis=(1, 2)), np.mean([fit.seconds for fit in theirs])
        ours = maps["CHI2"].ravel()[pixels]
        print(
            f"  SIR on {len(pixels)} of them: {peer:.2f} s, so {peer / seconds:,.0f} times as long;"
            f" mean (median) χ² {np.nanmean(chi2):.2f} ({np.nanmedian(chi2):.2f}) against our"
            f" {ours.mean():.2f} ({np.median(ours):.2f})"
        )
    return maps


def on_hinode():
    settings = samples.HINODE_REFERENCE | {"lines": PAIR, "psf": 0.025}
    observation = stokestui.read(samples.SHARED / "hinode" / "SP3D*.fits", **settings)
    maps = beside_sir("Hinode slits (observed)", observation, 12, mu=1)
    best = np.genfromtxt(samples.SHARED / "lte" / "sir_step_352.tsv", names=True)["chi2_best"]
    print(f"  χ² over SIR's best of three: {maps['CHI2'][::3, 0].mean() / best.mean():.2f}")


def on_sirs_spectra():
    known = np.load(samples.SHARED / "lte" / "sir_synthesis.npz")
    spectra = known["noisy_6301-6302"], known["wavelength_6301-6302"]
    maps, _ = timed(stokestui.from_array(*spectra, PAIR, continuum=1, noise=1e-3))
    found, ratios = maps.stratified([-2, -1, 0]), []
    print(f"SIR's 60 noisy spectra: χ² at most {maps['CHI2'].max():.2f}. At log τ = −2, −1 and 0,")
    for index, name in enumerate(SCORED):
        true = known[name.lower()][:, [64, 44, 24]]
        ours, theirs = abs(found[name][0] - true), abs(known["sir_fit"][:, index] - true)
        inside = np.mean(ours < found[f"{name}_ERR"][0])
        ratios += [ours.mean(axis=0) / theirs.mean(axis=0)]
        errors = (", ".join(f"{x:.3g}" for x in each.mean(axis=0)) for each in (ours, theirs))
        print(f"  {name:12} mean errors {' against SIR’s '.join(errors)}; {inside:.0%} within 1σ")
    print(f"  geometric mean of the ratios: {np.exp(np.log(ratios).mean()):.2f}")


def on_simulated(instrument, scene):
    observation, truth = stokestui.simulate(
        instrument, size=(60, 60), seed=11, scene=scene, atmosphere="lte"
    )
    title, observation = f"{instrument} (simulated {scene})", in_memory(observation)
    maps = beside_sir(title, observation, 149) if scene == "region" else timed(observation)[0]
    floor = 1 + 3 * np.sqrt(2 / (4 * len(observation.wavelength)))
    shares = []
    for name in STRATIFIED:
        found, error = planes_of(maps, name), planes_of(maps, f"{name}_ERR")
        gap = abs(found - planes_of(truth, name))
        gap = np.minimum(gap, 180 - gap) if name == "AZIMUTH" else gap
        shares += [f"{name} {np.mean((gap < error)[~is_unconstrained(name, found, error)]):.0%}"]
    print(f"  {title}: {np.mean(maps['CHI2'] < floor):.2%} at the noise; within 1σ", *shares)


def memory(folder):
    for instrument, rows in ("hinode-sp", 40), ("hinode-sp", 400), ("hmi", 100), ("hmi", 1000):
        observation, _ = stokestui.simulate(instrument, size=(rows, 200), atmosphere="lte")
        write_generic(observation.cube, cube := folder / "cube.fits")
        words = "--atmosphere", "lte", "--continuum", 1, "-o", folder / "maps.fits"
        seconds, peak = command("invert", cube, *words)
        print(
            f"The command on {200 * rows:,} pixels of {instrument}: {seconds:.1f} s, {peak:.0f} MB"
        )


if __name__ == "__main__":
    announce()
    if not sir.available():
        print(f"{sir.VARIABLE} names no program, so there are no ratios to SIR's speed.")
    on_hinode()
    on_sirs_spectra()
    for name in "hinode-sp", "niris", "hmi":
        for kind in "region", "random":
            on_simulated(name, kind)
    with tempfile.TemporaryDirectory() as scratch:
        memory(Path(scratch))
