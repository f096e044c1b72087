"""history.csv: the losses of a training run. Reading it needs no torch."""

import csv
from contextlib import suppress
from pathlib import Path

from stokestui.base.csvtext import csv_text
from stokestui.base.files import write_text

History = list[dict[str, float]]  # the losses of each epoch


def write_history(folder: Path, history: History) -> None:
    write_text(folder / "history.csv", csv_text(history))


def read_history(folder: Path) -> History:
    """The losses so far; empty if the folder has no file that can be read."""
    with suppress(OSError, ValueError, TypeError), (folder / "history.csv").open() as file:
        return [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]
    return []
