"""Making the scans of a series. One that fails does not stop the others."""

from functools import partial
from pathlib import Path

from stokestui.base.errors import InputError, ScansFailed, describe
from stokestui.base.parallel import Progress, in_order, silent
from stokestui.workspace.plan import State
from stokestui.workspace.run.cluster import on_cluster
from stokestui.workspace.run.making import make_item
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.store import Store

MAX_NAMED = 5  # failures in one message


def make_series(
    workspace: Store,
    name: str,
    force: bool,
    resources: Resources,
    progress: Progress,
) -> bool:
    """Make the scans that are not done. False if all of them are."""
    survey, scans = workspace.survey(), workspace.steps.each(name)
    if not scans:
        raise InputError(f"{name} has no scans: nothing matches its `series`")
    lacking = [scan for scan in scans if force or survey.status(scan).state != State.DONE]
    done = 0

    def waiting(*_: int) -> None:
        progress(done, len(lacking))

    if resources.scheduler:
        one = partial(_elsewhere, workspace.root, force, Resources(1, resources.device))
        attempts = on_cluster(resources.scheduler, one, lacking, waiting)
    else:
        # An observation is mostly hashed, on one core; other steps use them all.
        threads = resources.threads if workspace.item(name).section == "observations" else 1
        one = partial(attempt, workspace, force, resources, waiting)
        attempts = map(one, lacking) if threads == 1 else in_order(one, lacking, threads)
    faults = []
    for scan, fault in zip(lacking, attempts, strict=True):
        if fault:
            faults.append(f"{scan.partition('/')[2]}: {fault}")
        done += 1
        waiting()
    if faults:
        more = [f"and {len(faults) - MAX_NAMED} more"] if len(faults) > MAX_NAMED else []
        heading = f"{len(faults)} of {len(scans)} scans failed"
        raise ScansFailed("\n".join([heading, *faults[:MAX_NAMED], *more]))
    return bool(lacking)


def attempt(
    workspace: Store, force: bool, resources: Resources, progress: Progress, scan: str
) -> str | None:
    """Make a scan, and return its error. A full disk would stop every scan, and is raised."""
    try:
        make_item(workspace, scan, force, resources, progress)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        return describe(error)
    return None


def _elsewhere(root: Path, force: bool, resources: Resources, scan: str) -> str | None:
    return attempt(Store(root), force, resources, silent, scan)
