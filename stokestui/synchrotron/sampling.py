"""Making a training set with the exact calculation, in parts that can be resumed."""

import zlib
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from stokestui.base.checkpoint import label_of
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, creating, write_text, write_toml
from stokestui.base.parallel import Progress, Spread, in_order, silent
from stokestui.settings.synchrotron import PARAMETERS, TableSettings
from stokestui.synchrotron.calculation import unit_coefficients
from stokestui.synchrotron.tables import ORIGIN, Origin, Table, read_table

PART = 2000  # rows


def make_table(
    distribution: str = "power-law",
    *,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    spread: Spread | None = None,
    **settings: Any,
) -> Table:
    """Sample the exact coefficients. The settings are the keys of a table in workspace.toml.

    `output` is a folder for table.txt. With a `checkpoint` folder, the same call resumes.
    """
    checked = TableSettings.parse({"distribution": distribution, **settings})
    with TemporaryDirectory() as scratch:
        parts, folder = Path(checkpoint or scratch), Path(output or scratch).expanduser()
        if (folder / "table.txt").exists() and not (folder / ORIGIN).exists():
            raise InputError(
                f"{folder / 'table.txt'}: was not made by stokestui, so it is left alone"
            )
        for needed in parts, folder:
            needed.mkdir(parents=True, exist_ok=True)
        label = label_of(checked).encode()
        paths = {start: parts / f"{start}.part" for start in range(0, checked.rows, PART)}
        lacking = [start for start, path in paths.items() if not _saved_part(path, label)]
        texts = (
            spread(lacking) if spread else in_order(partial(table_part, checked), lacking, threads)
        )
        for start, text in zip(lacking, texts, strict=True):
            write_text(paths[start], f"{zlib.crc32(label + text.encode())}\n{text}")
            progress(min(start + PART, checked.rows), checked.rows)
        with creating(folder / "table.txt") as joined:
            for path in paths.values():
                if not (part := _saved_part(path, label)):
                    raise InputError(f"{path}: was damaged during the run; run again to resume")
                joined.write(part)
            joined.flush()
            # Before the table appears, which without it would be taken for someone else's.
            write_toml(
                folder / ORIGIN, Origin(distribution=distribution, ranges=checked.all_ranges())
            )
        return read_table(folder / "table.txt")


def _saved_part(path: Path, label: bytes) -> bytes:
    """Nothing, unless it has on its first line the checksum of the label and the rest."""
    checksum, _, part = (path.read_bytes() if path.exists() else b"").partition(b"\n")
    return part if checksum == b"%d" % zlib.crc32(label + part) else b""


def table_part(settings: TableSettings, start: int) -> str:
    """The text of some rows, with the header if they are the first."""
    rows = np.arange(start, min(start + PART, settings.rows))
    ranges, random = settings.all_ranges(), np.random.default_rng(settings.seed)
    # Multiples of irrational numbers fill a cube more evenly than random points do.
    steps, parameters = np.sqrt([2, 3, 5, 7]), {}
    for step, (name, (low, high)) in zip(steps, ranges.items(), strict=False):
        index = rows // settings.shared if name in ("s", "theta") else rows
        share, log = (random.random() + index * step) % 1, PARAMETERS[name].scale == "log"
        parameters[name] = low * (high / low) ** share if log else low + (high - low) * share
    coefficients = unit_coefficients(settings.distribution, parameters, threads=1)
    text = Table(parameters, {n: PARAMETERS[n].scale for n in ranges}, coefficients).text()
    return text.partition("\n")[2] if start else text
