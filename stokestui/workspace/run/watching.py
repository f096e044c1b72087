"""Making the scans of series as they finish arriving."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from numbers import Real
from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.base.files import stamp_of
from stokestui.base.parallel import Progress, silent
from stokestui.workspace.plan import State
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.series import attempt
from stokestui.workspace.sections.observations import ObservationItem
from stokestui.workspace.store import Store

SETTLE = 5  # seconds for which a scan's files must stay as they are
SEVERAL_FILES = 6  # times as long for a folder: a slit may take 13 s
POLL = 0.5


class Event(NamedTuple):
    name: str  # of a step on one scan
    error: str | None = None


class Arrivals:
    """Which scans have settled, by this machine's clock: a file server's may be off."""

    def __init__(self, settle: float) -> None:
        self._settle, self._seen = settle, dict[str, tuple[object, float]]()
        self._taken: dict[str, object] = {}

    def ready(self, workspace: Store, name: str) -> bool:
        """True once for each state of a scan's files, when that state has lasted."""
        try:
            files = workspace.item(name).inputs(workspace.root)
            state = [(file, stamp_of(file.stat())) for file in files]
        except (InputError, OSError):  # an empty folder, or a file that was just renamed
            return False
        if self._seen.get(name, (None,))[0] != state:
            self._seen[name] = state, time.monotonic()
        several = len(files) > 1 or any(
            (workspace.root / p).is_dir() for p in workspace.item(name).paths()
        )
        wait = self._settle * (SEVERAL_FILES if several else 1)
        if time.monotonic() - self._seen[name][1] < wait or self._taken.get(name) == state:
            return False
        self._taken[name] = state
        return True


def checked_settle(seconds: object) -> float:
    if not isinstance(seconds, Real) or not 0 <= float(seconds) < math.inf:
        raise InputError(f"settle: should be a number of seconds, 0 or more (got {seconds!r})")
    return float(seconds)


def watched(workspace: Store, names: Sequence[str]) -> list[str]:
    """The steps on series among the names and their needs, in order."""
    config = workspace.config
    for name in names:
        workspace.item(name)
        if name not in config.series:
            raise InputError(f"{name} is not a series, and nothing of it can arrive")
    if not config.series:
        raise InputError(f"{workspace.file}: has no observation with `series` to watch")
    needed = workspace.steps.with_needs(names or config.series)
    return [name for name in needed if name in config.series]


def prerequisites(workspace: Store, names: Sequence[str]) -> list[str]:
    """What the watched steps need that is no series, such as a model."""
    needs = (
        need.name for name in watched(workspace, names) for need in workspace.item(name).needs()
    )
    return [name for name in needs if name not in workspace.config.series]


def watch(
    workspace: Store,
    names: Sequence[str],
    settle: float,
    resources: Resources,
    progress: Progress = silent,
) -> Iterator[Event]:
    """Make scans as they settle, forever. One that fails is tried again when its files change."""
    steps, arrivals = watched(workspace, names), Arrivals(settle)
    sources = [name for name in steps if isinstance(workspace.item(name), ObservationItem)]
    while True:
        started, ready = time.thread_time(), set[str]()
        workspace.refresh()
        with suppress(InputError):  # two files of one scan, as while one is being compressed
            scans = [scan for name in sources for scan in workspace.steps.each(name)]
            ready = {scan for scan in scans if arrivals.ready(workspace, scan)}
        pause = max(POLL, 20 * (time.thread_time() - started))  # a long series is looked at less
        for scan in sorted({name.partition("/")[2] for name in ready}):
            yield from _make_scan(workspace, steps, scan, ready, resources, progress)
        for _ in range(round(pause / POLL)):
            progress(0, 0)
            time.sleep(POLL)


def _make_scan(
    workspace: Store,
    steps: Sequence[str],
    scan: str,
    ready: set[str],
    resources: Resources,
    progress: Progress,
) -> Iterator[Event]:
    for step in steps:
        name, survey = f"{step}/{scan}", workspace.survey()
        if scan not in workspace.steps.scans(step) or survey.status(name).state == State.DONE:
            continue
        item = workspace.item(name)
        waits = any(
            survey.status(n.name).state != State.DONE for n in item.needs() if "/" in n.name
        )
        if waits or (isinstance(item, ObservationItem) and name not in ready):
            continue
        yield Event(name, attempt(workspace, False, resources, progress, name))
