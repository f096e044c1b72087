"""history.csv: the losses of a training run. Reading it needs no torch."""

import csv
import io
from contextlib import suppress
from pathlib import Path

from stokestui.base.files import write_text

History = list[dict[str, float]]  # the losses of each epoch


def write_history(folder: Path, history: History) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, history[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(history)
    write_text(folder / "history.csv", text.getvalue())


def read_history(folder: Path) -> History:
    """Empty if there is none, or none that can be read."""
    with suppress(OSError, ValueError, TypeError), (folder / "history.csv").open() as file:
        return [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]
    return []
