"""Results go to stdout; progress and errors go to stderr."""

import codecs
import io
import json
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType

from stokestui.display.text import as_ascii, duration, locale_is_utf8, plain
from stokestui.errors import InputError, describe
from stokestui.parallel import Progress

LOG_SECONDS = 10  # between lines of progress, where there is no terminal for a bar

results = Console(markup=False, highlight=False, emoji=False)
messages = Console(markup=False, highlight=False, emoji=False, stderr=True)


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


def set_up_streams(ascii_only: bool) -> None:
    """Rich picks its borders by a stream's encoding, and the handler takes care of the words."""
    codecs.register_error("lookalike", _lookalikes)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and (ascii_only or not locale_is_utf8()):
            stream.reconfigure(encoding="ascii", errors="lookalike")


def _lookalikes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(as_ascii, error.object[error.start : error.end])), error.end


def show(*parts: RenderableType) -> None:
    for part in parts:
        results.print(
            plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str)
        )


def show_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def save_figure(fits: dict[str, Any], path: Path) -> None:
    from stokestui.plots.figures import residual_figure, save

    save(residual_figure(fits), path)
    tell(f"Wrote {path}.")


def tell(message: str, style: str = "") -> None:
    messages.print(plain(message, style), soft_wrap=True)


def complain(error: Exception, step: str | None = None) -> None:
    if not isinstance(error, InputError | OSError):  # our own fault, so the report needs its place
        traceback.print_exception(error)
    tell(f"Error{f' in {step}' if step else ''}: {describe(error)}", "red")


def exit_code(error: Exception) -> Exit:
    return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED


@contextmanager
def watching(label: str) -> Iterator[Progress]:
    """A progress bar on a terminal, and an occasional line in a log."""
    if messages.is_terminal:
        from rich import progress as bars

        columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
        name = bars.TextColumn("{task.description}", markup=False)
        with bars.Progress(name, *columns, console=messages, transient=True) as bar:
            task = bar.add_task(plain(label).plain, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return

    started = last = time.monotonic()

    def log(done: int, total: int) -> None:
        nonlocal last
        if done and (now := time.monotonic()) - last > LOG_SECONDS:
            last, left = now, (now - started) * (total - done) / done
            tell(f"{label}: {done / total:.0%}, about {duration(left)} left")

    yield log
