"""Making a training set with the exact calculation, in parts that can be resumed."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stokestui.base.checkpoint import Checkpoint, label_of
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, creating, write_toml
from stokestui.base.parallel import Progress, Spread, in_order, silent
from stokestui.settings.synchrotron import ORIGIN, PARAMETERS, TableSettings
from stokestui.synchrotron.calculation.coefficients import unit_coefficients
from stokestui.synchrotron.tables.table import Origin, Table, read_table

PART = 2000  # rows


@checked_keywords
def make_table(
    distribution: str = "power-law",
    *,
    rows: int = 100_000,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    shared: int = 5,
    seed: int = 0,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    spread: Spread | None = None,
) -> Table:
    """Sample the exact coefficients of a distribution, at 1 Hz and 1 cm⁻³.

    `ranges` has the lowest and highest value of s, theta (rad) or a parameter of the distribution;
    those that it leaves out keep their usual range. `shared` rows have one s and theta, which
    saves time. `output` is a folder for table.txt. With a `checkpoint` folder, the same call
    resumes.
    """
    checked = TableSettings.from_arguments(locals())
    with TemporaryDirectory() as scratch:
        folder = Path(output or scratch).expanduser()
        if (folder / "table.txt").exists() and not (folder / ORIGIN).exists():
            raise InputError(
                f"{folder / 'table.txt'}: was not made by stokestui, so it is left alone"
            )
        folder.mkdir(parents=True, exist_ok=True)
        saved = Checkpoint(checkpoint or scratch, label_of(checked))
        names = {start: f"{start}.part" for start in range(0, checked.rows, PART)}
        lacking = [start for start, name in names.items() if not saved.load(name)]
        texts = (
            spread(lacking) if spread else in_order(partial(table_part, checked), lacking, threads)
        )
        for start, text in zip(lacking, texts, strict=True):
            saved.save(names[start], text.encode())
            progress(min(start + PART, checked.rows), checked.rows)
        with creating(folder / "table.txt") as joined:
            for name in names.values():
                if not (part := saved.load(name)):
                    raise InputError(
                        f"{saved.folder / name}: was damaged during the run; run again to resume"
                    )
                joined.write(part)
            joined.flush()
            # Before the table appears, which without it would be taken for someone else's.
            write_toml(
                folder / ORIGIN,
                Origin(distribution=checked.distribution, ranges=checked.all_ranges()),
            )
        return read_table(folder / "table.txt")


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
