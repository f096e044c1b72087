"""All the jobs of a workspace, and what they mean for each item."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from stokestui.jobs.reports import ACTIVE, Job, JobFolder, Step
from stokestui.workspace import State, Status, Workspace
from stokestui.workspace.run.staging import Stage, refuse_links

KEPT = 30  # finished jobs, with their logs
LOG_BYTES = 200_000


class Entry(NamedTuple):
    """An item's state, with any job that is working on it or failed to."""

    name: str
    section: str
    state: str
    status: Status | None
    step: Step | None = None
    resumable: bool = False  # whether its cancelled step has left work to go on from


class Board:
    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.outputs / ".jobs"
        self._ended: dict[str, Job] = {}

    def folder(self, job: Job) -> JobFolder:
        return JobFolder(self.path / job.id)

    def jobs(self) -> list[Job]:
        """The reports of all jobs, oldest first."""
        found = []
        for path in sorted(self.path.glob("[0-9]*")):
            with suppress(OSError, ValueError):  # just being made or removed, or damaged
                refuse_links(self.path.parent, path)
                job = self._ended.get(path.name) or JobFolder(path).read()
                if job.id == path.name:
                    found.append(job)
                # A job on another host may yet be heard from.
                if not any(step.state in (*ACTIVE, "lost") for step in job.steps.values()):
                    self._ended[path.name] = job
        return found

    def cancel(self, *names: str) -> list[str]:
        """Stop the named steps, or all. Returns those that were queued or running."""
        cancelled = []
        for job in self.jobs():
            active = [name for name, step in job.steps.items() if step.state in ACTIVE]
            chosen = [name for name in active if name in names or not names]
            for name in chosen:
                self.folder(job).cancel(name if names else None)
            cancelled += chosen
        return list(dict.fromkeys(cancelled))

    def log(self, name: str | None = None) -> str:
        """The end of the log of the last job that had this step, or of the last job."""
        for job in reversed(self.jobs()):
            if name is None or name in job.steps:
                with suppress(OSError):
                    return self.folder(job).log.read_bytes()[-LOG_BYTES:].decode(errors="replace")
        return ""

    def prune(self) -> None:
        for job in [job for job in self.jobs() if not job.active][:-KEPT]:
            shutil.rmtree(self.folder(job).path, ignore_errors=True)


def entries(
    workspace: Workspace, statuses: Mapping[str, Status], jobs: Sequence[Job]
) -> dict[str, Entry]:
    """The entry of every item. One with no status yet has the state ""."""
    steps, found = _latest_steps(jobs), {}
    for name in workspace.config.items | dict(statuses):  # with any scan that was asked for
        item = workspace.config.items.get(name.partition("/")[0])
        if item is None:  # it has been removed since
            continue
        status, step = statuses.get(name), steps.get(name)
        state: str = status.state if status else ""
        if step and (
            step.state in ACTIVE or (step.state in ("failed", "lost") and state != State.DONE)
        ):
            found[name] = Entry(name, item.section, step.state, status, step)
        elif step and step.state == "cancelled" and state != State.DONE and not step.watching:
            scans_made = name in workspace.config.series and step.done > 0
            resumable = scans_made or Stage(workspace.outputs, name).has_saved_work
            found[name] = Entry(name, item.section, state, status, step, resumable)
        else:
            found[name] = Entry(name, item.section, state, status)
    return found


def _latest_steps(jobs: Iterable[Job]) -> dict[str, Step]:
    """Each item's step. Running outranks queued, and both outrank whatever happened last."""
    rank = {"running": 2, "queued": 1}
    steps = (named for job in jobs for named in job.steps.items())
    return dict(sorted(steps, key=lambda named: rank.get(named[1].state, 0)))
