"""Series. A step on a series is one step for each scan, named NAME/SCAN."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.finding import HMI_STOKES, hmi_name, matching
from stokestui.base.segments import segment_name
from stokestui.workspace.schema import Config
from stokestui.workspace.sections import Item, ObservationItem

_ENDING = re.compile(r"(\.[A-Za-z]\w{0,4})?(\.gz)?$")


class Steps:
    """The items of a workspace, and the scans of its series as they were when first asked for."""

    def __init__(self, root: Path, config: Config) -> None:
        self.root, self.config, self._found = root, config, dict[str, dict[str, list[str]]]()

    def scans(self, name: str) -> list[str]:
        """The scans of a series. A step on two series has those that both have."""
        item = self.config.items[name]
        if pattern := getattr(item, "series", None):
            return list(self._paths(name, pattern))
        first, *others = (self.scans(n.name) for n in item.needs() if n.name in self.config.series)
        shared = set(first).intersection(*others)
        return [scan for scan in first if scan in shared]

    def each(self, name: str) -> list[str]:
        """NAME/SCAN for each scan of a series, or else the name itself."""
        return [f"{name}/{s}" for s in self.scans(name)] if name in self.config.series else [name]

    def item(self, name: str) -> Item:
        """The item of that name, or its step on one scan. Raises KeyError if there is none."""
        whole, _, scan = name.partition("/")
        item = self.config.items[whole]
        if name == whole:
            return item
        if whole not in self.config.series:
            raise KeyError(name)
        if pattern := getattr(item, "series", None):
            paths = self._paths(whole, pattern)[scan]
            path = tuple(paths) if isinstance(item, ObservationItem) else paths[0]
            return item.model_copy(update={"series": None, "path": path})
        needs = {n.key: f"{n.name}/{scan}" for n in item.needs() if n.name in self.config.series}
        for need in needs.values():
            self.item(need)
        return item.on_scan(needs, lambda: self.scans(whole))

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """The names and all that they need, in the order to make them."""
        wanted, unseen = set[str](), list(names)
        while unseen:
            if (name := unseen.pop()) not in wanted:
                wanted.add(name)
                unseen += [need.name for need in self.item(name).needs()]
        rank = {name: index for index, name in enumerate(self.config.order)}
        return sorted(wanted, key=lambda name: (rank[name.partition("/")[0]], name))

    def _paths(self, name: str, pattern: str) -> dict[str, list[str]]:
        if name not in self._found:
            self._found[name] = find_scans(pattern, self.root)
        return self._found[name]


def find_scans(pattern: str, root: Path) -> dict[str, list[str]]:
    """The paths of each scan, by a name that stays the same as others arrive."""
    pattern = os.path.expanduser(pattern).rstrip("/")
    if (root / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/*"
    fixed = re.split(r"[*?]|\[(?!.\])", pattern)[0].count("/")  # folders that all matches share
    scans: dict[str, list[str]] = defaultdict(list)
    for match in matching(pattern, root):
        *folders, last = match.split("/")[fixed:]
        record, segment, _ = hmi_name(Path(last))
        is_frame = segment in HMI_STOKES  # whose 24 files are one scan
        stem = record.rstrip(".") if is_frame else _ENDING.sub("", last, count=1)
        if product := segment_name(root / match):  # and so are the segments of an inversion
            is_frame, stem = True, (product.before + _ENDING.sub("", product.after)).strip("._-")
        name = re.sub(r"[^\w.+-]", "_", "_".join(filter(None, [*folders, stem]))).lstrip(".") or "_"
        if scans[name] and not is_frame:
            raise InputError(f"{scans[name][0]} and {match} would both be the scan {name}")
        scans[name].append(match)
    return dict(scans)
