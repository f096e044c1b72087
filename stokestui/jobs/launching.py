"""Starting a job, and waiting for it."""

import fcntl
import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from stokestui.base.errors import checked_keywords
from stokestui.base.files import writing_to
from stokestui.jobs.board import Board
from stokestui.jobs.reports import Job, JobFolder, Step
from stokestui.workspace import Workspace
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import make_folder
from stokestui.workspace.run.watching import SETTLE, checked_settle, prerequisites, watched

SPARE_BYTES = 2**16


@checked_keywords
def start(
    workspace: Workspace,
    *names: str,
    force: bool = False,
    keep_going: bool = False,
    threads: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
) -> Job | None:
    """Make what `Workspace.run` would, in a process of its own. None if all is up to date.

    With `keep_going`, a failure stops only the steps that need it. The other keywords are those
    of `Workspace.run`.
    """
    resources = Resources.checked(threads, device, scheduler)
    if not (plan := workspace.plan(*names, force=force)):
        return None
    forced = set(names or workspace.config.items) if force else set()
    steps = {status.name: status.name in forced for status in plan}
    return _launch(workspace, steps, resources, keep_going=keep_going)


@checked_keywords
def watch(
    workspace: Workspace,
    *names: str,
    settle: float = SETTLE,
    threads: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
) -> Job:
    """Do what `Workspace.watch` would, in a process of its own, until it is cancelled."""
    resources, settle = Resources.checked(threads, device, scheduler), checked_settle(settle)
    needed = prerequisites(workspace, names)
    first = [status.name for status in workspace.plan(*needed)] if needed else []
    steps = dict.fromkeys([*first, *watched(workspace, names)], False)
    return _launch(workspace, steps, resources, settle=settle)


def _launch(
    workspace: Workspace,
    forced: dict[str, bool],
    resources: Resources,
    keep_going: bool = False,
    settle: float | None = None,
) -> Job:
    def unit(name: str) -> str:
        return "scans" if name in workspace.config.series else workspace.item(name).unit

    job = Job(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}",
        host=socket.gethostname(),
        heartbeat=time.time(),
        resources=resources,
        steps={name: Step(force=force, unit=unit(name)) for name, force in forced.items()},
        keep_going=keep_going,
        settle=settle,
    )
    board = Board(workspace)
    board.prune()
    folder = board.folder(job)
    make_folder(workspace.outputs, folder.path)
    try:
        with writing_to(workspace.outputs):
            folder.spare.write_bytes(os.urandom(SPARE_BYTES))  # zeros might take no room
            _spawn(workspace, folder, job)
    except OSError:
        shutil.rmtree(folder.path, ignore_errors=True)  # with no report, it would never be pruned
        raise
    return job


def _spawn(workspace: Workspace, folder: JobFolder, job: Job) -> None:
    # The job runs this very copy of the package, even if another or none is installed.
    search_path = str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")
    with folder.alive.open("wb") as alive, folder.log.open("ab") as log:
        fcntl.flock(alive, fcntl.LOCK_EX)  # handed to the child, so the job never looks dead
        folder.write(job)
        process = subprocess.Popen(
            # -P keeps Python files in the current folder, perhaps someone else's, off the path.
            [sys.executable, "-P", "-X", "utf8", "-m", "stokestui.jobs", workspace.root, job.id],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie


def follow(workspace: Workspace, job: Job) -> Iterator[Job]:
    """The job's report, again and again until it has ended."""
    folder = Board(workspace).folder(job)
    while (job := folder.read(job)).active:
        yield job
        time.sleep(0.05)
    yield job
