"""kill -9 within every kind of step: python -m tests.benchmarks.faults [KILLS [NAME...]]"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# A fork is safe only with no other thread, and the libraries read this as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np

from stokestui.data import cube
from stokestui.data.fits import mapfile
from stokestui.synchrotron.tables import sampling
from tests.regions.scenes import spot
from tests.workspace import edits, kinds

STEPS = {
    "spot": "observation",
    "fake": "simulated observation",
    "day": "scans of an observation",
    "me": "result",
    "resolved": "result, disambiguated",
    "day_me": "scans of a result",
    "net": "model",
    "inferred": "network result",
    "score": "comparison",
    "errors": "residuals",
    "folds": "study",
    "pl": "table",
    "pl_net": "surrogate",
    "deep": "LTE result",
    "smooth": "regularised result",
    "sharp": "coupled result",
    "pair": "two components",
    "ar": "region",
    "course": "scans of a region",
}
EDITS = {"rename": edits.survive_killed_renames, "undo": edits.survive_killed_undos}
# The tests of full disks make the steps of `kinds.TEXT`, and these would slow them.
MORE = """
[results.deep]
observation = "fake"
atmosphere = "lte"

[results.smooth]
observation = "fake"
regularise = true

[results.sharp]
observation = "fake"
spatial_psf = "data/psf.npy"

[results.pair]
observation = "fake"
components = 2

[results.vectors]
series = "data/day*.fits"

[results.vector]
path = "data/day1.fits"

[regions.ar]
result = "vector"

[regions.course]
result = "vectors"
"""


def main(kills=100, *names):
    # So that small inputs have several checkpoints.
    cube.TILE_VALUES, mapfile.SAVE_SECONDS, sampling.PART = 5000, 0, 50
    names, kills = names or [*STEPS, *EDITS], int(kills)
    with TemporaryDirectory() as scratch:
        workspace = kinds.create(Path(scratch), kinds.TEXT + MORE)
        for day in 1, 2:
            spot(13 * day, date=f"2020-03-0{day}T00:00:00").write(f"{scratch}/data/day{day}.fits")
        np.save(f"{scratch}/data/psf.npy", np.outer([1, 8, 1], [1, 8, 1]))
        workspace.refresh()
        for index, name in enumerate(names):
            count, started = len(range(index, kills, len(names))), time.monotonic()
            if name in EDITS:
                workspace.run("errors", "day_me", "course", threads=1)
                EDITS[name](workspace, ["fake", "day", "vectors"], count, seed=index)
            else:
                workspace.run(name, threads=1)
                kinds.survive_kills(workspace, name, count, seed=index)
            label, seconds = STEPS.get(name, name), time.monotonic() - started
            print(f"{label:24} {count:3} kills {seconds:5.1f} s", flush=True)
    print(f"After each of {kills} kills, the next run gave the bytes of an unbroken one.")


if __name__ == "__main__":
    main(*sys.argv[1:])
