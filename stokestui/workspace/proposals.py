"""Items that someone is likely to add next."""

import glob
import re
from collections import Counter
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from stokestui.base.finding import (
    ASDF,
    HMI_STOKES,
    has_ending,
    hmi_name,
    hmi_product,
    is_cube,
    is_fits,
)
from stokestui.workspace.schema import SECTIONS
from stokestui.workspace.workspace import Workspace

MAX_FILES, MAX_PROPOSALS = 20_000, 8
_HINODE = re.compile(r"SP[34]D\d{8}")


class Proposal(NamedTuple):
    label: str
    section: str
    name: str
    settings: dict[str, Any]


def in_folder(root: Path, workspace: Workspace | None) -> list[Proposal]:
    """An item for each cube, frame, day of slits or HMI inversion that is not yet in use."""
    paths = [
        path
        for pattern in ("*", "*/*", "*/*/*")
        for path in map(Path, islice(glob.iglob(pattern, root_dir=root), MAX_FILES))
        if path.parts[0] != "outputs"
    ]
    datasets = {path.parent for path in paths if has_ending(path, ASDF)}
    scans = Counter(
        str(path.parent) if path.parent in datasets else _group(path)
        for path in paths
        if is_fits(path) or is_cube(path) or has_ending(path, ASDF)
    )
    items = workspace.config.items.values() if workspace else ()
    used = {path for item in items for path in item.paths()}
    unused = sorted(
        (path for path in scans if path not in used), key=lambda path: (-scans[path], path)
    )
    return [
        Proposal(
            f"Use {path}" + f" ({scans[path]} files)" * (scans[path] > 1),
            "results" if hmi_product(Path(path)) else "observations",
            _free(_name_for(Path(path)), workspace),
            {"path": path},
        )
        for path in unused[:MAX_PROPOSALS]
    ]


def _group(path: Path) -> str:
    """The name or glob that stands for all the files that are read with this one."""
    record, segment, ending = hmi_name(path)
    if day := _HINODE.match(path.name):
        return f"{glob.escape(str(path.with_name(day[0])))}*{path.suffix}"
    if segment in HMI_STOKES:
        return str(Path(glob.escape(str(path.parent)), f"{glob.escape(record)}[IQUV][0-5]{ending}"))
    return str(hmi_product(path).get("field", path))


def _name_for(path: Path) -> str:
    stem = path.name.split("_TAI")[0] if "_TAI" in path.name else path.name.split(".")[0]
    return re.sub(r"\W+", "_", stem).strip("_") or "scan"


def after(workspace: Workspace | None, name: str | None) -> tuple[list[Proposal], int]:
    """One for each section, built on the named item, and which is the natural next step."""
    config = workspace.config if workspace else None

    def latest(section: str) -> str | None:
        names = list(getattr(config, section, ()))
        return name if name in names else names[-1] if names else None

    observation, result, model, comparison = map(
        latest, ("observations", "results", "models", "comparisons")
    )
    results = config.results if config else {}
    model = model if model == name else None
    own = results[result] if result else None
    others = [
        n
        for n, other in results.items()
        if n != result and own and other.observation == own.observation
    ]
    drafts: dict[str, tuple[str, str, dict[str, Any]]] = {
        "observations": ("An observation: Stokes spectra", "scan", {}),
        "results": (
            "A result: maps, by a fit or a network",
            f"{observation}_{model or 'me'}" if observation else "maps",
            {"observation": observation, "model": model},
        ),
        "models": ("A model: a network trained on results", "net", {"train": result}),
        "comparisons": (
            "A comparison of two results",
            "score",
            {"result": result, "reference": next(iter(others), None)},
        ),
        "residuals": ("Residuals: mixture fits and KS tests", "errors", {"comparison": comparison}),
        "studies": (
            "A study: cross-validation or transfer",
            "folds",
            {"train": result and {"first": [result]}},
        ),
        "tables": ("A table of synchrotron coefficients", "table", {}),
        "surrogates": (
            "A surrogate: a network trained on a table",
            "surrogate",
            {"table": latest("tables")},
        ),
        "instruments": ("An instrument: its lines, PSF and calibration", "instrument", {}),
        "lines": ("A spectral line", "line", {}),
    }
    following = {
        "observations": "results",
        "results": "comparisons" if own and own.model else "models",
        "models": "results",
        "comparisons": "residuals",
        "tables": "surrogates",
    }.get(config.items[name].section if config and name in config.items else "", "observations")
    proposals = [
        Proposal(label, section, _free(stem, workspace), {k: v for k, v in settings.items() if v})
        for section, (label, stem, settings) in drafts.items()
    ]
    return proposals, list(SECTIONS).index(following)


def _free(stem: str, workspace: Workspace | None) -> str:
    taken = workspace.config.items if workspace else {}
    return next(
        name for number in count(1) if (name := stem + str(number) * (number > 1)) not in taken
    )
