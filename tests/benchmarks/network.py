"""Networks against the fit that they learn: python -m tests.benchmarks.network [EPOCHS [FOLDER]]

With EPOCHS it also trains the published network for that long, resumably in FOLDER.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import stokestui
from stokestui.fitting.fitter import Fitter
from stokestui.networks.inference import Predictor
from stokestui.settings.fits import FitSettings
from stokestui.solver.solution import EVALUATIONS
from tests import reference, samples
from tests.benchmarks.common import NOISE, announce, cpu_seconds, scene

BLOCK = 60
HELD_OUT = np.kron(
    np.random.default_rng(0).permutation(144).reshape(12, 12) < 36, np.ones((BLOCK, BLOCK), bool)
)


def scored(observation, fitted, held_out, **settings):
    """Train on the other blocks, and report on these."""
    labels = stokestui.Maps(dict(fitted) | {"B": np.where(HELD_OUT, np.nan, fitted["B"])})
    start = time.monotonic()
    model = stokestui.train((observation, labels), **settings)
    training = model.description.training
    print(
        f"{model.description.kind}: {training.epochs} epochs of {training.pixels:,} pixels", end=""
    )
    print(f" in {time.monotonic() - start:.0f} s")
    inferred, seconds = cpu_seconds(lambda: stokestui.invert(held_out, model, threads=1))
    print(f"  {HELD_OUT.sum() / seconds:,.0f} pixels per CPU second, from spectra to χ² and errors")
    for name, row in stokestui.compare(inferred, stokestui.invert(held_out)).items():
        print(f"  {name:12} MAE {row['mae']:7.3f}   PPMCC {row['ppmcc']:.6f}")
    return model


def refining(model, held_out, truth, stokes):
    fitter = Fitter(held_out, FitSettings())
    tiles = [held_out.spectra(box) for box in held_out.cube.boxes()]

    def chi2(maps):
        return reference.chi2(stokes, maps, held_out.wavelength, samples.INFRARED, NOISE)

    floor = np.maximum(1, 1.02 * chi2(truth))
    for name, network in ("its own guess", None), ("the network", model):
        start = Predictor(model, held_out, fitter).predict if network else fitter.guess
        evaluations = np.concatenate([fitter.fit(tile, start(tile))[EVALUATIONS] for tile in tiles])
        maps, seconds = cpu_seconds(
            lambda m=network: stokestui.invert(held_out, m, refine=bool(m), threads=1), 3
        )
        print(
            f"The fit from {name}: {evaluations.mean():.2f} evaluations, {seconds:.2f} s,", end=""
        )
        print(f" {np.mean(chi2(maps) <= floor):.3%} at the noise floor")


def coverage(model, held_out, truth):
    strong = truth["B"] > 200
    for name, maps in (
        ("fit", stokestui.invert(held_out)),
        ("network", stokestui.invert(held_out, model)),
    ):
        gaps = {key: abs(maps[key] - truth[key]) for key in ("B", "INCLINATION", "BZ", "VLOS")}
        gaps["AZIMUTH"] = samples.azimuth_gap(maps["AZIMUTH"], truth["AZIMUTH"])
        shares = (
            f"{key} {np.mean((gap < maps[f'{key}_ERR'])[strong]):.1%}" for key, gap in gaps.items()
        )
        print(f"68% intervals of the {name} above 200 G hold the truth: {', '.join(shares)}")


def benchmark(epochs=None, folder=None):
    truth, stokes = scene()
    settings = {"lines": "FeI-15648", "continuum": 1, "noise": NOISE}
    with tempfile.TemporaryDirectory() as scratch:
        observation = stokestui.read(
            samples.write_cube(Path(scratch) / "scene.fits", stokes), **settings
        )
        stokes = stokes[HELD_OUT].reshape(-1, 720, 4, 60)
        truth = {name: image[HELD_OUT].reshape(-1, 720) for name, image in truth.items()}
        held_out = stokestui.read(
            samples.write_cube(Path(scratch) / "held.fits", stokes), **settings
        )
        fitted = stokestui.invert(observation)
        print("The simulated scene: three quarters for training, the other blocks for scoring")
        if epochs:
            scored(
                observation,
                fitted,
                held_out,
                kind="paper-cnn",
                epochs=int(epochs),
                checkpoint=folder,
                threads=1,
            )
        model = scored(observation, fitted, held_out)
        refining(model, held_out, truth, stokes)
        coverage(model, held_out, truth)


if __name__ == "__main__":
    announce()
    benchmark(*sys.argv[1:])
