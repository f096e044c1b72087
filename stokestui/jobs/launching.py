"""Starting a job, and waiting for it."""

import fcntl
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from stokestui.jobs.board import Board
from stokestui.jobs.reports import Job, Step
from stokestui.workspace import Workspace


def start(
    workspace: Workspace,
    *names: str,
    force: bool = False,
    threads: int | None = None,
    keep_going: bool = False,
) -> Job | None:
    """Make what `Workspace.run` would, in a process of its own. None if all is up to date."""
    if not (plan := workspace.plan(*names, force=force)):
        return None
    forced = set(names or workspace.config.items) if force else set()
    job = Job(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}",
        host=socket.gethostname(),
        heartbeat=time.time(),
        threads=threads,
        keep_going=keep_going,
        steps={
            s.name: Step(force=s.name in forced, unit=workspace.item(s.name).unit) for s in plan
        },
    )
    board = Board(workspace)
    board.prune()
    folder = board.folder(job)
    folder.path.mkdir(parents=True)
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
    return job


def follow(workspace: Workspace, job: Job) -> Iterator[Job]:
    """The job's report, again and again until it has ended."""
    folder = Board(workspace).folder(job)
    while (job := folder.read()).active:
        yield job
        time.sleep(0.05)
    yield job
