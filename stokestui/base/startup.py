"""The start of a process of our own: a command or a job."""

import atexit
import gc
import os

LOGGER = "stokestui"  # of the notices that explain a wait


def hasten() -> None:
    """Call it before NumPy is imported."""
    # Our own threads fill the cores. On a busy machine, OpenBLAS's make a mixture ten times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes many objects and little garbage, and collecting takes a third of its time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor need they be looked through at the end
