"""The terminal application. It only reads the workspace and launches jobs."""

import gc
import os
import signal
import sys
from pathlib import Path


def open_workspace(folder: Path, ascii_only: bool = False) -> None:
    os.environ.setdefault("ESCDELAY", "40")  # ms; Textual reads it when it is imported
    from stokestui.tui.app import Application

    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # if it is ignored, Textual spins on a dead tty
    sys.setswitchinterval(0.001)  # so that a worker's Python cannot hold up a key
    gc.set_threshold(20_000, 20, 200)  # nor a full collection, which takes a tenth of a second
    Application(folder, ascii_only).run()
