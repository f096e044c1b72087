"""Commands that start, list and stop jobs."""

import shlex
import signal
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option, Typer

from stokestui.cli import options
from stokestui.cli.output import Exit, show, show_entries, show_json, showing_steps, tell
from stokestui.jobs import Board, Job, Step, entries, follow, start, watch
from stokestui.jobs.reports import ACTIVE
from stokestui.views.states import cancellation, job_table
from stokestui.views.text import duration
from stokestui.workspace import Workspace
from stokestui.workspace.run.watching import SETTLE

app = Typer()
Detach = Annotated[bool, Option("--detach", help="Return at once, and leave it running.")]


@app.command()
def run(
    folder: options.Folder = options.HERE,
    names: options.Names = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would run.")] = False,
    force: Annotated[bool, Option("--force", help="Remake these items even if done.")] = False,
    keep_going: Annotated[bool, Option("--keep-going", help="Go on past a failure.")] = False,
    detach: Detach = False,
    threads: options.Threads = None,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Make what is missing or stale. Ctrl+C cancels it, and a closed terminal does not."""
    workspace, chosen = options.open_workspace(folder, "run"), names or []
    nothing = "Everything is up to date." if workspace.config.items else "The workspace is empty."
    if dry_run:
        plan = {status.name: status for status in workspace.plan(*chosen, force=force)}
        current = entries(workspace, plan, [])
        show_entries([current[name] for name in plan], as_json, nothing)
        return
    job = start(
        workspace,
        *chosen,
        force=force,
        keep_going=keep_going,
        threads=threads,
        device=device,
        scheduler=scheduler,
    )
    if job is None:
        tell(nothing)
    elif detach:
        tell(f"Started. Follow it with: stokestui jobs {shlex.quote(str(folder))}")
    else:
        job = _wait(workspace, job, as_json)
    steps = job.steps if job else {}
    if as_json:
        show_json(
            {n: step.model_dump(include={"state", "seconds", "error"}) for n, step in steps.items()}
        )
    _exit_as(steps.values())


@app.command("watch")
def watch_series(
    folder: options.Folder = options.HERE,
    names: options.Names = None,
    settle: Annotated[
        float, Option(min=0, help="Seconds for which a new file must stay unchanged.")
    ] = SETTLE,
    detach: Detach = False,
    threads: options.Threads = None,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
) -> None:
    """Make new scans of a series as they finish arriving, until Ctrl+C or `stokestui cancel`."""
    workspace = options.open_workspace(folder, "watch")
    job = watch(
        workspace, *names or [], settle=settle, threads=threads, device=device, scheduler=scheduler
    )
    if detach:
        tell(f"Watching. See how it goes with: stokestui jobs {shlex.quote(str(folder))} --log")
        return
    with (
        _cancelling(workspace, job),
        Board(workspace).folder(job).log.open(errors="replace") as log,
    ):
        for report in follow(workspace, job):
            job = report
            for line in log:
                tell(line.rstrip("\n"))
    _exit_as(job.steps.values())


@app.command()
def jobs(
    folder: options.Folder = options.HERE,
    everything: Annotated[
        bool, Option("--all", help="Also those that ended before the last.")
    ] = False,
    log: Annotated[bool, Option("--log", help="Print the last job's log.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show what is running or queued, and how the last job ended."""
    board = Board(Workspace(folder))
    found = board.jobs()
    shown = [job for job in found if everything or job.active or job is found[-1]]
    if log:
        show(board.log().rstrip())
    elif as_json:
        show_json([job.model_dump() for job in shown])
    elif shown:
        show(job_table(shown))
    else:
        tell("There are no jobs.")


@app.command()
def cancel(folder: options.Folder = options.HERE, names: options.Names = None) -> None:
    """Stop running or queued steps. Running them again resumes them."""
    workspace = options.open_workspace(folder, "cancel")
    for name in names or ():
        workspace.item(name)
    cancelled = Board(workspace).cancel(*names or [])
    told = f"Cancelling {', '.join(cancelled)}. A new run resumes from what was saved."
    tell(told if cancelled else "Nothing to cancel.")


def _exit_as(steps: Collection[Step]) -> None:
    if faults := [step for step in steps if step.state in ("failed", "lost")]:
        sys.exit(Exit.BAD_INPUT if all(step.bad_input for step in faults) else Exit.FAILED)
    if any(step.state == "cancelled" for step in steps):
        sys.exit(Exit.INTERRUPTED)


@contextmanager
def _cancelling(workspace: Workspace, job: Job) -> Iterator[None]:
    """Pass Ctrl+C on to the job."""
    folder = Board(workspace).folder(job)

    def interrupt(*_: object) -> None:
        if folder.cancel_mark(None).exists():  # a second time: do not wait for it to stop
            raise KeyboardInterrupt
        folder.cancel(None)

    before = {n: signal.signal(n, interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _wait(workspace: Workspace, job: Job, quietly: bool) -> Job:
    with _cancelling(workspace, job):
        reports, told = follow(workspace, job), ""
        for name in list(job.steps):
            with showing_steps() as update:
                while job.steps[name].state in ACTIVE:
                    update(name, job.steps[name])
                    if (notice := job.steps[name].notice) and not (told or sys.stderr.isatty()):
                        tell(told := notice)  # a terminal shows it beside the step
                    job = next(reports)
            _report(workspace, job, name, quietly)
    return job


def _report(workspace: Workspace, job: Job, name: str, quietly: bool) -> None:
    step = job.steps[name]
    if step.error:
        tell(f"Error in {name}: {step.error}", "red")
    elif step.state == "lost":
        cause = "its process died (see `stokestui jobs --log`)"
        if not workspace.file.exists():
            cause = "the workspace was moved or deleted"
        tell(f"{name}: {cause}; run again to resume", "red")
    elif (entry := entries(workspace, {}, [job]).get(name)) and entry.resumable:
        tell(f"{name}: {cancellation(entry)}")
    elif step.state != "made":
        tell(f"{name}: {step.state}")
    else:
        tell(f"{name}: made in {duration(step.seconds)} {step.note}".rstrip())
        if workspace.item(name).summarised and not quietly:
            from stokestui.views.opening import whole_view

            record = workspace.status(name)[name].record
            title = f"{name} (simulated data)" if record and record.simulated else name
            show("", title, whole_view(workspace.quiet(), name).summary(short=True), "")
