"""The start of a process of our own: a command or a job."""

import atexit
import gc


def hasten() -> None:
    """Importing makes many objects and little garbage, and collecting takes a third of its time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor need they be looked through at the end
