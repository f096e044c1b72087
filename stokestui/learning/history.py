"""What a training run leaves in its folder. Reading its losses needs no torch."""

import csv
from contextlib import suppress
from pathlib import Path

from stokestui.base.csvtext import csv_text
from stokestui.base.files import PathLike, replacing, write_text, write_toml
from stokestui.base.validation import Model

WEIGHTS = "model.safetensors"
History = list[dict[str, float]]  # the losses of each epoch


def save_trained(
    folder: PathLike, weights: bytes, toml_name: str, description: Model, history: History
) -> None:
    """Write a network's weights, its description and, if there are any, its losses."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(weights)
    write_toml(folder / toml_name, description)
    if history:
        write_history(folder, history)


def write_history(folder: Path, history: History) -> None:
    write_text(folder / "history.csv", csv_text(history))


def read_history(folder: Path) -> History:
    """The losses so far; empty if the folder has no file that can be read."""
    with suppress(OSError, ValueError, TypeError), (folder / "history.csv").open() as file:
        return [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]
    return []
