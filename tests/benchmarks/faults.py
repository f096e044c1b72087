"""kill -9 within every kind of step: python -m tests.benchmarks.faults [KILLS [NAME...]]"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# A fork is safe only with no other thread, and the libraries read this as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from stokestui.data import cube
from stokestui.data.fits import mapfile
from stokestui.synchrotron.tables import sampling
from tests.workspace import kinds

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
}


def main(kills=100, *names):
    # So that small inputs have several checkpoints.
    cube.TILE_VALUES, mapfile.SAVE_SECONDS, sampling.PART = 5000, 0, 50
    names, kills = names or list(STEPS), int(kills)
    with TemporaryDirectory() as scratch:
        workspace = kinds.create(Path(scratch))
        workspace.run(*names, threads=1)
        for index, name in enumerate(names):
            count, started = len(range(index, kills, len(names))), time.monotonic()
            kinds.survive_kills(workspace, name, count, seed=index)
            print(
                f"{STEPS[name]:24} {count:3} kills {time.monotonic() - started:5.1f} s", flush=True
            )
    print(f"After each of {kills} kills, the next run gave the bytes of an unbroken one.")


if __name__ == "__main__":
    main(*sys.argv[1:])
