"""The LINES and grid files that one of SIR's files refers to."""

import os
import re
from pathlib import Path
from typing import NamedTuple

_LINES = re.compile(r"(.*[._-])?linea?s(\d*|[._-](?!.*(per|mod|err|grid|trol)$).*)", re.IGNORECASE)
_OBSERVED, _GRID, _ATOMS, _MODEL = 1, 4, 5, 7  # SIR knows a control file's keys by their order
MAX_BYTES = 2**16


class Referred(NamedTuple):
    """There may be several of each, and a control file may name one that is missing."""

    lines: list[Path]
    grids: list[Path]


def referred_by(path: Path) -> Referred:
    """Those of the control files beside it that use it, or else of any, or else those beside it."""
    files = sorted(
        Path(entry)
        for entry in os.scandir(path.parent)
        if not entry.name.startswith(".") and not entry.name.endswith("~") and entry.is_file()
    )
    controls = [_values(file) for file in files if file.suffix.lower() == ".trol"]
    own = [control for control in controls if _uses(control, path)]

    def named(key: int) -> list[Path]:
        names = (name for control in own or controls for name in control[key])
        found = list(dict.fromkeys(_located(name, path.parent) for name in names))
        return [file for file in found if os.path.isfile(file)] or (found if own else [])

    lines = [file for file in files if _LINES.fullmatch(file.name)]
    grids = [file for file in files if file.suffix.lower() == ".grid"]
    # A control file with no grid means that there are no blends.
    return Referred(named(_ATOMS) or lines, named(_GRID) or ([] if own else grids))


def _values(control: Path) -> list[list[str]]:
    """Of each key: one for each cycle, or none."""
    with control.open(encoding="utf-8", errors="replace") as file:
        rows = [row.partition("!")[0] for row in file.read(MAX_BYTES).splitlines()]
    values = [re.findall(r"[^\s,;\0]+", row.partition(":")[2]) for row in rows if ":" in row]
    return values + [[]] * (_MODEL + 1)


def _uses(control: list[list[str]], path: Path) -> bool:
    """SIR names the spectra that it fits after the model, as in guess_2.per."""
    stem = re.sub(r"_\d+$", "", path.stem)
    models = {re.sub(r"_\d+$", "", Path(name).stem) for name in control[_MODEL]}
    given = {Path(name).name for name in control[_OBSERVED] + control[_GRID]}
    return path.name in given or (stem != path.stem and stem in models)


def _located(name: str, folder: Path) -> Path:
    """A control file from another machine may give a folder that is not here."""
    named, beside = folder / os.path.expanduser(name), folder / Path(name).name
    return beside if os.path.isfile(beside) and not os.path.isfile(named) else named
