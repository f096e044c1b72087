"""A job's folder under outputs/.jobs. Only the job writes its report; anyone may ask it to stop."""

import fcntl
import hashlib
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from stokestui.base.files import write_text
from stokestui.workspace.run.resources import Resources

HEARTBEAT = 2  # seconds between reports when nothing has changed
SILENCE = 60  # after which a job on another host counts as lost; NFS caches for about half of it

StepState = Literal[
    "queued", "running", "made", "up to date", "failed", "skipped", "cancelled", "lost"
]
ACTIVE = ("queued", "running")


class Step(BaseModel, defer_build=True):
    state: StepState = "queued"
    force: bool = False
    unit: str = ""
    done: int = 0
    total: int = 0
    rate: float = 0  # units a second
    seconds: float = 0
    note: str = ""  # such as the device
    notice: str = ""  # why it waits
    watching: bool = False  # for the scans of a series, so that it has no end
    error: str | None = None
    partly: bool = False  # it failed for some scans, and later steps can use the others
    bad_input: bool = False
    _first: tuple[float, int] | None = None

    def advance(self, done: int, total: int) -> None:
        if not total:  # only a sign of life
            return
        now, self.done, self.total = time.monotonic(), done, total
        self.notice = "" if done else self.notice
        # From the first report, so that neither a compilation nor resumed work counts.
        self._first = self._first or ((now, done) if done else None)
        if self._first and now > self._first[0] + 0.2:
            self.rate = (done - self._first[1]) / (now - self._first[0])

    @property
    def seconds_left(self) -> float | None:
        return (self.total - self.done) / self.rate if self.rate else None


class Job(BaseModel, defer_build=True):
    id: str  # these sort by the time of starting
    host: str
    pid: int = 0
    heartbeat: float
    resources: Resources
    settle: float | None = None  # if it watches its series
    keep_going: bool
    steps: dict[str, Step]

    @property
    def active(self) -> bool:
        return any(step.state in ACTIVE for step in self.steps.values())


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.report, self.log = path, path / "job.json", path / "log"
        self.alive = path / "alive"  # locked for as long as the process lives
        self.spare = path / "spare"  # holds room on the disk, for the report that it is full

    def write(self, job: Job) -> None:
        write_text(self.report, job.model_dump_json())

    def read(self, last: Job | None = None) -> Job:
        """The report, in which the unfinished steps of a dead job are lost.

        The `last` one stands in for a report that is damaged or gone.
        """
        job = self._reported(last)
        if job.active and not self._lives(job):
            job = self._reported(last)  # it may have just ended
            for step in job.steps.values():
                if step.state in ACTIVE:
                    step.state = "lost"
        return job

    def _reported(self, last: Job | None) -> Job:
        try:
            return Job.model_validate_json(self.report.read_bytes())
        except (OSError, ValueError):
            if last is None:
                raise
            return last.model_copy(deep=True)

    def cancel(self, step: str | None) -> None:
        with suppress(FileExistsError):
            self.cancel_mark(step).touch(exist_ok=False)  # which follows no link

    def cancel_mark(self, step: str | None) -> Path:
        """The file whose presence cancels one step, or all."""
        return (
            self.path
            / f"cancel-{hashlib.sha256(step.encode()).hexdigest()[:16] if step else 'all'}"
        )

    def _lives(self, job: Job) -> bool:
        if job.host != socket.gethostname():
            return time.time() - job.heartbeat < SILENCE
        # A lock and not the pid, which a zombie keeps and another process may get.
        with suppress(FileNotFoundError), self.alive.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
