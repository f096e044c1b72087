"""The default network against the fit that it learns: python -m tests.benchmarks.network"""

import tempfile
import time
from pathlib import Path

import numpy as np

import stokestui
from tests import samples
from tests.benchmarks.common import announce, cpu_seconds, scene

BLOCK = 60


def benchmark(folder):
    observation = stokestui.read(samples.write_cube(folder / "scene.fits", scene()[1]), "FeI-15648")
    fitted = stokestui.invert(observation)
    held_out = np.random.default_rng(0).permutation(144).reshape(12, 12) < 36
    held_out = np.kron(held_out, np.ones((BLOCK, BLOCK), bool))

    def only(pixels):
        return stokestui.Maps(dict(fitted) | {"B": np.where(pixels, fitted["B"], np.nan)})

    start = time.monotonic()
    model = stokestui.train((observation, only(~held_out)))
    print(f"Training on 75% of the simulated scene: {time.monotonic() - start:.0f} s")
    inferred, seconds = cpu_seconds(lambda: stokestui.invert(observation, model, threads=1), 3)
    print(f"Inference, from the file to χ²: {held_out.size / seconds:,.0f} pixels per CPU second")
    for name, row in stokestui.compare(inferred, only(held_out)).items():
        print(
            f"  {name:12} MAE {row['mae']:6.3f}   PPMCC {row['ppmcc']:.6f}   on the held-out blocks"
        )


if __name__ == "__main__":
    announce()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch))
