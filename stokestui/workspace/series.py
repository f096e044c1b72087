"""Making the scans of a series. One that fails does not stop the others."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import stokestui
from stokestui.base.errors import InputError, ScansFailed, describe
from stokestui.base.parallel import Progress, in_order
from stokestui.workspace.cluster import connected
from stokestui.workspace.plan import State
from stokestui.workspace.resources import Resources

if TYPE_CHECKING:
    from stokestui.workspace.workspace import Workspace

MAX_NAMED = 5  # failures in one message


def make_series(
    workspace: "Workspace",
    name: str,
    force: bool,
    resources: Resources,
    progress: Progress,
) -> list[str]:
    """Make the scans that are not done, and return their names."""
    survey, scans = workspace.survey(), workspace.steps.each(name)
    if not scans:
        raise InputError(f"{name} has no scans: nothing matches its `series`")
    lacking = [scan for scan in scans if force or survey.status(scan).state != State.DONE]
    done = 0

    def waiting(*_: int) -> None:
        progress(done, len(lacking))

    def attempts() -> Iterator[str | None]:
        if resources.scheduler:
            with connected(resources.scheduler, waiting) as cluster:
                one_core = Resources(1, resources.device)
                yield from cluster.map(
                    partial(_elsewhere, workspace.root, force, one_core), lacking
                )
        else:
            # An observation is mostly hashed, on one core; other steps use them all.
            threads = resources.threads if workspace.item(name).section == "observations" else 1
            one = partial(attempt, workspace, force, resources, waiting)
            yield from map(one, lacking) if threads == 1 else in_order(one, lacking, threads)

    faults = []
    for scan, fault in zip(lacking, attempts(), strict=True):
        faults += [f"{scan.partition('/')[2]}: {fault}"] * bool(fault)
        done += 1
        waiting()
    if faults:
        more = [f"and {len(faults) - MAX_NAMED} more"] * (len(faults) > MAX_NAMED)
        heading = f"{len(faults)} of {len(scans)} scans failed"
        raise ScansFailed("\n".join([heading, *faults[:MAX_NAMED], *more]))
    return lacking


def attempt(
    workspace: "Workspace", force: bool, resources: Resources, progress: Progress, scan: str
) -> str | None:
    """What went wrong with it. A full disk would stop every scan, and is not caught."""
    try:
        workspace.make(scan, force, resources, progress)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        return describe(error)
    return None


def _elsewhere(root: Path, force: bool, resources: Resources, scan: str) -> str | None:
    return attempt(stokestui.Workspace(root), force, resources, lambda *_: None, scan)
