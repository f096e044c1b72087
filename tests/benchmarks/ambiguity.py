"""Accuracy, confidence and speed of resolving the azimuth, on simulated maps.

python -m tests.benchmarks.ambiguity [--full-disc]
"""

import resource
import sys
import time

import numpy as np

from stokestui import Maps
from stokestui.ambiguity import resolve
from tests.ambiguity import fields
from tests.benchmarks import common

# Size, degrees west and north, and the noise in G; None is for maps inverted from spectra.
CASES = (
    (128, 0, 0, None),
    (128, 50, 25, None),
    (32, 0, 0, 70),
    (720, 0, 0, 70),
    (128, -62, -25, 200),
)
EDGES = 0, 0.1, 0.3, 0.5, 0.7, 0.9, 1


def accuracy():
    print("Right among pixels above 200 G (%), by the potential field / by the energy")
    print(f"{'size, west, north, noise':24}", *(f"{case!s:>21}" for case in CASES))
    pixels = {"potential": [], "energy": []}
    for name, field in fields.FIELDS.items():
        cells = []
        for size, west, north, noise in CASES:
            vector, cards = fields.seen(field, size, west, north)
            maps = fields.as_maps(vector, cards, noise) if noise else fields.inverted(vector, cards)
            maps, scores = Maps(dict(maps), cards), []  # the direction of +Q is known
            for method, kept in pixels.items():
                resolved = resolve(maps, method)
                scores.append(f"{fields.score(resolved, vector):6.2f}")
                if size == 128:
                    kept.append([resolved["AZIMUTH_CONFIDENCE"], fields.right(resolved, vector)])
            cells.append(f"{' /'.join(scores):>21}")
        print(f"{name:24}", *cells)
    return pixels


def reliability(pixels):
    print(f"\nRight (%) and share of all pixels at size 128 (%), between the confidences {EDGES}")
    for method, kept in pixels.items():
        sure, right = np.moveaxis(kept, 1, 0).reshape(2, -1)
        count, good = (np.histogram(sure, EDGES, weights=w)[0] for w in (None, right))
        cells = (
            f"{100 * g / n:6.2f} ({100 * n / len(sure):2.0f})"
            for g, n in zip(good, count, strict=True)
        )
        print(f"{method:10}", *cells)
    empty = resolve(fields.inverted(np.zeros((3, 128, 128)), {}))["AZIMUTH_CONFIDENCE"]
    print(f"With no field: mean {empty.mean():.2f}, {100 * (empty > 0.5).mean():.2f}% above 0.5")


def timed(label, vector, cards, repeats=3):
    maps = fields.as_maps(vector, cards, noise=70)
    for method, threads in ("potential", 2), ("energy", 1), ("energy", 2):
        seconds = np.inf
        for _ in range(repeats):
            start = time.perf_counter()
            resolved = resolve(maps, method, threads=threads)
            seconds = min(seconds, time.perf_counter() - start)
        score = fields.score(resolved, vector)
        print(f"{label:16} {method:9} {threads} threads {seconds:6.2f} s {score:6.2f}% right")
        del resolved


if __name__ == "__main__":
    common.announce()
    if "--full-disc" in sys.argv:
        timed("4096², full disc", *fields.full_disc(4096), repeats=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak /= 1e9 if sys.platform == "darwin" else 1e6
        print(f"Peak with the input and the truth: {peak:.1f} GB")
    else:
        reliability(accuracy())
        print()
        for size in 360, 720, 1440:
            timed(f"{size}²", *fields.seen(fields.bipole, size, 20, 10))
