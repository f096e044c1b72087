"""Items that someone is likely to add next."""

import glob
import re
from collections import Counter
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from stokestui.base.finding import (
    ASDF,
    HMI_STOKES,
    has_ending,
    hmi_name,
    is_cube,
    is_fits,
)
from stokestui.base.segments import record_of, segment_name
from stokestui.base.validation import Keys
from stokestui.synchrotron.surrogate.folders import NN_CONFIG, RESULTS
from stokestui.workspace.sections import KINDS
from stokestui.workspace.sections.base import Offer, OfferBasis
from stokestui.workspace.store import Store

MAX_FILES, MAX_PROPOSALS = 20_000, 8
_HINODE = re.compile(r"SP[34]D\d{8}")


class Proposal(NamedTuple):
    label: str
    section: str
    name: str
    settings: Keys


def in_folder(root: Path, workspace: Store | None) -> list[Proposal]:
    """An item for each cube, frame, day of slits, HMI inversion or surrogate not yet in use."""
    paths = [
        path
        for pattern in ("*", "*/*", "*/*/*")
        for path in map(Path, islice(glob.iglob(pattern, root_dir=root), MAX_FILES))
        if path.parts[0] != "outputs"
    ]
    datasets = {path.parent for path in paths if has_ending(path, ASDF)}
    trained = {path.parent for path in paths if path.name == NN_CONFIG}
    scans = Counter(
        str(path.parent) if path.parent in datasets or _is_network(path, trained) else _group(path)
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
            f"Use {path} ({scans[path]} files)" if scans[path] > 1 else f"Use {path}",
            _section_for(Path(path), trained),
            _free(_name_for(Path(path)), workspace),
            {"path": path},
        )
        for path in unused[:MAX_PROPOSALS]
    ]


def _is_network(path: Path, trained: set[Path]) -> bool:
    return path.parent in trained and path.stem in RESULTS


def _section_for(path: Path, trained: set[Path]) -> str:
    return "surrogates" if path in trained else "results" if segment_name(path) else "observations"


def _group(path: Path) -> str:
    """The name or glob that stands for all the files that are read with this one."""
    record, segment, ending = hmi_name(path)
    if day := _HINODE.match(path.name):
        return f"{glob.escape(str(path.with_name(day[0])))}*{path.suffix}"
    if segment in HMI_STOKES:
        return str(Path(glob.escape(str(path.parent)), f"{glob.escape(record)}[IQUV][0-5]{ending}"))
    return str(record_of(path))


def _name_for(path: Path) -> str:
    stem = path.name.split("_TAI")[0] if "_TAI" in path.name else path.name.split(".")[0]
    return re.sub(r"\W+", "_", stem).strip("_") or "scan"


def after(workspace: Store | None, name: str | None) -> tuple[list[Proposal], int]:
    """A proposal for each section, built on the named item, and the index of the likeliest."""
    basis = OfferBasis(workspace.config.items if workspace else {}, name)
    offers = {kind.section: kind.offer(basis) for kind in KINDS} | {
        "instruments": Offer("An instrument: its lines, PSF and calibration", "instrument", {}),
        "lines": Offer("A spectral line", "line", {}),
    }
    proposals = [
        Proposal(label, section, _free(stem, workspace), {k: v for k, v in settings.items() if v})
        for section, (label, stem, settings, _) in offers.items()
    ]
    selected = basis.items.get(name or "")
    return proposals, list(offers).index(offers[selected.section].then) if selected else 0


def _free(stem: str, workspace: Store | None) -> str:
    taken = workspace.config.items if workspace else {}
    names = chain([stem], (f"{stem}{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
