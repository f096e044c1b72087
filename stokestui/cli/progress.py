"""Progress as a bar on a terminal, and as an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stokestui.base.parallel import Progress
from stokestui.cli.output import messages, tell
from stokestui.jobs import Step
from stokestui.views.states import progress_line

LOG_SECONDS = 10


@contextmanager
def showing_steps() -> Iterator[Callable[[str, Step], None]]:
    if messages.is_terminal:
        from rich.live import Live

        with Live(console=messages, transient=True, refresh_per_second=8) as live:
            yield lambda name, step: live.update(progress_line(name, step, bar=24))
        return

    last = time.monotonic()

    def log(name: str, step: Step) -> None:
        nonlocal last
        if time.monotonic() - last > LOG_SECONDS:
            last = time.monotonic()
            tell(progress_line(name, step).plain)

    yield log


@contextmanager
def watching(label: str, unit: str = "pixels") -> Iterator[Progress]:
    """For work done in this process."""
    step = Step(state="running", unit=unit)
    with showing_steps() as update:

        def progress(done: int, total: int) -> None:
            step.advance(done, total)
            update(label, step)

        update(label, step)
        yield progress
