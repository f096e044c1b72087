"""Follows a workspace's files. It polls, because inotify does not see changes made over NFS."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from stokestui.base.errors import InputError, describe
from stokestui.base.files import stamps_of
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.jobs import Board, Entry, Job, entries
from stokestui.workspace import Status, Workspace

POLL = 0.3  # seconds
# Inputs may change at any time. They are looked at this often, and with this share of a core.
SURVEY_SECONDS, SURVEY_SHARE = 4, 0.004


@dataclass(frozen=True)
class Snapshot:
    """A workspace at one moment. With an `error`, it is the last one that could be read."""

    workspace: Workspace | None = None
    error: str = ""
    statuses: dict[str, Status] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return entries(self.workspace, self.statuses, self.jobs) if self.workspace else {}


class Watcher:
    """Keeps a `snapshot` of the workspace file, the items' states and the jobs."""

    def __init__(self, root: Path) -> None:
        self._root, self._wake, self._stopped = root, threading.Event(), False
        self._file_seen: object = None
        self._outputs_seen: object = None
        self._next_survey = 0.0
        self._board: Board | None = None
        self.snapshot = Snapshot()
        self._read_file()

    def run(self, report: Callable[[Snapshot], object], check: Callable[[], None]) -> None:
        """Call `report` with each new snapshot, until stopped."""
        reported = self.snapshot
        while not self._stopped:
            check()
            for look in self._read_file, self._read_outputs:
                look()
                if self.snapshot is not reported:
                    report(reported := self.snapshot)
            self._wake.wait(POLL)
            self._wake.clear()

    def hurry(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _read_file(self) -> None:
        if (seen := stamps_of([self._root / WORKSPACE_FILE])) == self._file_seen:
            return
        self._file_seen, self._next_survey = seen, 0
        try:
            workspace = Workspace(self._root).quiet()  # the screens show each item's state
        except InputError as error:
            self.snapshot = replace(self.snapshot, error=str(error)) if seen else Snapshot()
        else:
            self.snapshot = replace(self.snapshot, workspace=workspace, error="")
            self._board = Board(workspace)

    def _read_outputs(self) -> None:
        workspace, statuses = self.snapshot.workspace, self.snapshot.statuses
        if not workspace or not self._board:
            return
        jobs = self._board.jobs()
        # A finished scan changes nothing in the outputs' own folder.
        states = [
            (
                job.id,
                [(step.state, step.unit == "scans" and step.done) for step in job.steps.values()],
            )
            for job in jobs
        ]
        seen = stamps_of([workspace.outputs]), states
        if seen != self._outputs_seen or time.monotonic() > self._next_survey:
            started = time.thread_time()
            try:
                statuses = workspace.status()
            except (InputError, OSError) as error:
                self.snapshot = replace(self.snapshot, error=describe(error))
            pause = max(SURVEY_SECONDS, (time.thread_time() - started) / SURVEY_SHARE)
            self._outputs_seen, self._next_survey = seen, time.monotonic() + pause
        if (statuses, jobs) != (self.snapshot.statuses, self.snapshot.jobs):
            self.snapshot = replace(self.snapshot, statuses=statuses, jobs=jobs)
