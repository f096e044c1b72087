"""Results go to stdout; progress and errors go to stderr."""

import codecs
import io
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from rich.console import Console, RenderableType

from stokestui.base.parallel import Progress
from stokestui.jobs import Entry, Step
from stokestui.views.states import entry_table, progress_line, reasons
from stokestui.views.text import as_ascii, locale_is_utf8, plain

LOG_SECONDS = 10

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


def show_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def show_entries(entries: Sequence[Entry], as_json: bool, if_none: str) -> None:
    if as_json:
        show_json(
            {
                e.name: {"section": e.section, "state": e.state, "reasons": reasons(e)}
                for e in entries
            }
        )
    elif entries:
        show(entry_table(entries))
    else:
        tell(if_none)


def tell(message: str, style: str = "") -> None:
    messages.print(plain(message, style), soft_wrap=True)


@contextmanager
def showing_steps() -> Iterator[Callable[[str, Step], None]]:
    """Progress as a bar on a terminal, and as an occasional line in a log."""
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
