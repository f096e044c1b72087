"""The process of a job: it makes its steps one after another, and reports on them."""

import logging
import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from datetime import datetime

from stokestui.base.errors import InputError, ScansFailed, describe, is_expected
from stokestui.base.startup import LOGGER
from stokestui.jobs.board import Board
from stokestui.jobs.reports import ACTIVE, HEARTBEAT, Job, JobFolder, Step, StepState
from stokestui.workspace import Workspace
from stokestui.workspace.run.staging import locked
from stokestui.workspace.run.watching import watch

TICK = 0.2  # seconds between looks for a cancellation, and between reports of progress


class Cancelled(BaseException):
    """Not an Exception, so that no library's handler swallows it."""


class _Notices(logging.Handler):
    """Shows why a step waits, until it reports progress."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._steps = job.steps

    def emit(self, record: logging.LogRecord) -> None:
        for step in self._steps.values():
            if step.state == "running":
                step.notice = record.getMessage()


class Runner:
    def __init__(self, root: str, job_id: str) -> None:
        self._workspace = Workspace(root)
        self._folder = JobFolder(Board(self._workspace).path / job_id)
        self._job = self._folder.read()
        self._job.pid = os.getpid()
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._cancelled: set[str] = set()

    def run(self) -> None:
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda *_: self._cancelled.update(self._job.steps))
        logging.getLogger(LOGGER).addHandler(_Notices(self._job))
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        series = self._workspace.config.series if self._job.settle is not None else []
        watched = [name for name in self._job.steps if name in series]
        for name, step in self._job.steps.items():
            if step.state == "queued" and name not in watched:
                self._attempt(name, step)
        if watched:
            self._follow_arrivals(watched)
        self._ended.set()
        watcher.join()
        self._free_spare()
        self._report()  # in case the last one found no room

    def _attempt(self, name: str, step: Step) -> None:
        def check() -> None:
            if name in self._cancelled:
                raise Cancelled

        def progress(done: int, total: int) -> None:
            check()
            step.advance(done, total)

        try:
            # A step uses every core, so the jobs of a host take turns.
            with locked(self._folder.path.parent / f"turn-{self._job.host}", check):
                with suppress(InputError):  # edits made while it waited count, unless they broke it
                    self._workspace = Workspace(self._workspace.root)
                if self._is_pointless(name):
                    self._settle(name, "skipped")
                    return
                self._settle(name, "running")
                started, step.note = time.monotonic(), self._place_of(name)
                made = self._workspace.make(name, step.force, self._job.resources, progress)
            step.seconds = time.monotonic() - started
            self._settle(name, "made" if made else "up to date")
        except (Cancelled, Exception) as error:
            self._end(name, error)

    def _end(self, name: str, error: BaseException) -> None:
        step = self._job.steps[name]
        if isinstance(error, Exception):
            step.error, step.bad_input = describe(error), isinstance(error, InputError)
            step.partly = isinstance(error, ScansFailed)
            if not is_expected(error):
                traceback.print_exception(error)
                step.error += f" (the traceback is in {self._folder.log})"
        if isinstance(error, OSError):
            self._free_spare()
        self._settle(name, "failed" if step.error else "cancelled")

    def _free_spare(self) -> None:
        with suppress(OSError):
            self._folder.spare.unlink()

    def _place_of(self, name: str) -> str:
        """Where a step that has a choice will run."""
        item, resources = self._workspace.item(name), self._job.resources
        if resources.scheduler and item.parts_a_message:
            return "on the cluster"
        return f"on {device.name}" if (device := item.processor(resources.device)) else ""

    def _follow_arrivals(self, names: list[str]) -> None:
        def check(*_: int) -> None:
            if self._cancelled.intersection(names):
                raise Cancelled

        steps, settle, failed = self._job.steps, self._job.settle or 0, set[str]()
        try:
            if any(
                steps[name].state not in ("made", "up to date") for name in steps.keys() - names
            ):
                raise Cancelled
            for name in names:
                steps[name].watching = True
                steps[name].note = f"watching {self._place_of(name)}".strip()
                self._settle(name, "running")
            for event in watch(self._workspace, names, settle, self._job.resources, check):
                self._log(event.name, f"failed: {event.error}" if event.error else "made")
                failed = failed | {event.name} if event.error else failed - {event.name}
                step = steps[name := event.name.partition("/")[0]]
                step.done += 0 if event.error else 1
                bad = sum(scan.startswith(f"{name}/") for scan in failed)
                failures = f", {bad} failed (see the log)" if bad else ""
                step.note = f"watching, {step.done} made{failures}"
        except (Cancelled, Exception) as error:
            for name in names:
                self._end(name, error)

    def _log(self, name: str, news: str) -> None:
        with suppress(OSError):
            print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {name} {news}", flush=True)

    def _is_pointless(self, name: str) -> bool:
        states = {other: step.state for other, step in self._job.steps.items() if not step.partly}
        self._workspace.refresh()
        if name.partition("/")[0] not in self._workspace.config.items:
            return True
        needs = self._workspace.item(name).needs()
        return ("failed" in states.values() and not self._job.keep_going) or any(
            states.get(need.name) in ("failed", "skipped", "cancelled") for need in needs
        )

    def _settle(self, name: str, state: StepState) -> None:
        step = self._job.steps[name]
        with self._lock:
            if step.state not in ACTIVE:  # the watcher has cancelled it
                return
            step.state = state
            if state == "made":
                self._log(name, f"made in {step.seconds:.1f} s {step.note}".rstrip())
            else:
                self._log(name, f"{state}: {step.error}" if step.error else state)
            self._report()

    def _report(self) -> None:
        with self._lock, suppress(OSError, InputError):  # a full disk, or a moved workspace
            self._job.heartbeat = time.time()
            self._folder.write(self._job)

    def _watch(self) -> None:
        while not self._ended.wait(TICK):
            marks = set(self._folder.path.glob("cancel-*"))
            for name, step in self._job.steps.items() if marks else ():
                if marks & {self._folder.cancel_mark(name), self._folder.cancel_mark(None)}:
                    self._cancelled.add(name)
                    with self._lock:
                        if step.state == "queued":
                            self._settle(name, "cancelled")
            if not self._folder.alive.exists():  # the workspace was deleted or moved
                self._cancelled.update(self._job.steps)
            running = any(step.state == "running" for step in self._job.steps.values())
            if running or time.time() - self._job.heartbeat > HEARTBEAT:
                self._report()
