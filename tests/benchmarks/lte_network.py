"""The stratified network, and the warm start: python -m tests.benchmarks.lte_network [MODEL]

The model is trained into that folder, unless it is already there.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import stokestui
from stokestui.data.strata import is_unconstrained, planes_of
from tests import samples
from tests.benchmarks.common import announce, cpu_seconds
from tests.benchmarks.lte import PAIR, SCORED, in_memory


def model_in(folder):
    if not (folder / "model.toml").exists():
        start = time.monotonic()
        drawn = stokestui.simulate("hinode-sp", size=(600, 600), scene="random", atmosphere="lte")
        stokestui.train(drawn).save(folder)
        print(f"Trained on the simulator alone in {time.monotonic() - start:.0f} s")
    return stokestui.load_model(folder)


def on_sirs_spectra(model):
    known = np.load(samples.SHARED / "lte" / "sir_synthesis.npz")
    spectra = known["noisy_6301-6302"], known["wavelength_6301-6302"]
    maps = stokestui.invert(stokestui.from_array(*spectra, PAIR, continuum=1, noise=1e-3), model)
    found, ratios = maps.stratified([-2, -1, 0]), []
    for index, name in enumerate(SCORED):
        true = known[name.lower()][:, [64, 44, 24]]
        ours, theirs = abs(found[name][0] - true), abs(known["sir_fit"][:, index] - true)
        ratios += [ours.mean(axis=0) / theirs.mean(axis=0)]
    print(f"SIR's 60 spectra: errors {np.exp(np.log(ratios).mean()):.2f} times those of SIR's fit")


def coverage(model):
    for noise, mu in (3e-4, 1), (1e-3, 1), (3e-3, 1), (1e-2, 1), (1e-3, 0.4):
        scene = {"size": (50, 50), "seed": 21, "noise": noise, "mu": mu, "atmosphere": "lte"}
        observation, truth = stokestui.simulate("hinode-sp", **scene)
        maps, shares = stokestui.invert(observation, model), []
        for name in SCORED:
            found, error = planes_of(maps, name), planes_of(maps, f"{name}_ERR")
            inside = abs(found - planes_of(truth, name)) < error
            shares += [f"{name} {inside[~is_unconstrained(name, found, error)].mean():.0%}"]
        print(
            f"Simulated, noise {noise:g}, μ {mu}: {trusted(maps):.1%} trusted; within 1σ", *shares
        )


def trusted(maps):
    return np.mean(maps["FLAGS"][np.isfinite(maps["B"])] & stokestui.Flag.NOT_TRUSTED == 0)


def beside_the_fit(title, observation, model):
    ways = {"fit": {"atmosphere": "lte"}, "network": {"model": model}}
    ways["refined"] = {"model": model, "refine": True}
    found, times = {}, {way: [] for way in ways}
    for _ in range(4):  # the first loads the kernels
        for way, keys in ways.items():
            found[way], seconds = cpu_seconds(
                lambda keys=keys: stokestui.invert(observation, threads=1, **keys)
            )
            times[way] += [seconds / np.isfinite(found[way]["B"]).sum()]
    print(title)
    for way, maps in found.items():
        each, fit = np.median(times[way][1:]), np.median(times["fit"][1:])
        gaps = (f"{n} {np.nanmedian(abs(maps[n] - found['fit'][n])):.3g}" for n in SCORED)
        print(
            f"  {way:8} {1e6 * each:4.0f} µs a pixel, {fit / each:4.1f} times the fit; mean χ²"
            f" {np.nanmean(maps['CHI2']):.3f}, {trusted(maps):.1%} trusted; from the fit",
            *gaps,
        )


def repeated_slits(copies):
    """The observed pixels many times over, so that starting up does not count."""
    slits = stokestui.read(samples.SHARED / "hinode" / "SP3D*.fits")
    stokes = np.tile(slits.stokes().transpose(3, 2, 0, 1)[::2], (copies, 1, 1, 1))
    given = {"instrument": "hinode-sp", "continuum": 1, "noise": slits.noise, "calibrate": False}
    return stokestui.from_array(stokes, slits.wavelength, PAIR, **given)


def warm_start():
    observation, _ = stokestui.simulate("hinode-sp", size=(640, 640), seed=3, atmosphere="lte")
    observation = in_memory(observation)
    for warm in False, None:
        start = time.monotonic()
        maps = stokestui.invert(observation, atmosphere="lte", warm_start=warm)
        print(
            f"640×640 simulated, on every core, warm start {maps.cards.get('WARMSTRT', False)}:"
            f" {time.monotonic() - start:.0f} s, mean χ² {maps['CHI2'].mean():.4f}"
        )


if __name__ == "__main__":
    announce()
    with tempfile.TemporaryDirectory() as scratch:
        trained = model_in(Path(sys.argv[1] if sys.argv[1:] else scratch))
    on_sirs_spectra(trained)
    coverage(trained)
    region, _ = stokestui.simulate("hinode-sp", size=(110, 110), seed=4, atmosphere="lte")
    beside_the_fit("A simulated region", in_memory(region), trained)
    beside_the_fit("The observed slits", repeated_slits(8), trained)
    warm_start()
