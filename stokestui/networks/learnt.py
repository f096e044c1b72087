"""The file in a model's folder that says which pixels it was trained on."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, creating
from stokestui.data.footprint import Footprint

PIXELS = "pixels.npz"


def save_learnt(folder: PathLike, footprints: Sequence[Footprint]) -> None:
    path = Path(folder).expanduser() / PIXELS
    if not footprints:
        path.unlink(missing_ok=True)  # that of another model
        return
    arrays = {
        f"{name}{number}": array
        for number, footprint in enumerate(footprints)
        for name, array in footprint._asdict().items()
    }
    with creating(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_learnt(folder: Path) -> tuple[Footprint, ...]:
    """Nothing, for a model that was stored without its pixels."""
    if not (path := folder / PIXELS).exists():
        return ()
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return tuple(
                Footprint(*(arrays[f"{name}{number}"] for name in Footprint._fields))
                for number in range(len(arrays) // len(Footprint._fields))
            )
    except (OSError, ValueError, EOFError, KeyError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged") from error
