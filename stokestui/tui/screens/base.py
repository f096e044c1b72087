"""What every full screen has: the host above, and the jobs, a hint and the keys below."""

import asyncio
import socket
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import work as worker
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer, Static

from stokestui.base.errors import InputError, describe
from stokestui.jobs import Entry
from stokestui.tui.session import Result, Session, command
from stokestui.views.page import Page
from stokestui.views.states import progress_line
from stokestui.views.text import plain

EXPORT = Binding(
    "s", "export", "Save", tooltip="Save the tables as CSV and LaTeX, and the plots as PNG"
)
BACK = Binding("escape", "app.pop_screen", "Back", tooltip="Go back")


class Failure(list[list[Text]]):
    """The page that says why something could not be loaded."""

    def __init__(self, message: str) -> None:
        super().__init__([[plain(message)]])


class FullScreen(Screen[None]):
    app: Session
    LABELS_DATA: ClassVar = False  # whether the top line says that its item is simulated

    def __init__(self) -> None:
        super().__init__()
        self._wanted: dict[str, tuple[Callable[[], object], Callable[..., object]]] = {}

    @property
    def entry(self) -> Entry | None:
        """The item that the keys act on."""
        return None

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        """What `s` saves, its title, and the words of the command that does the same."""
        raise NotImplementedError

    def caveat(self) -> str:
        """What a reader of the saved files must know."""
        return ""

    def compose(self) -> ComposeResult:
        yield Static(id="host")
        yield from self.body()
        yield Static(id="jobs")
        yield Static(id="hint")
        yield Footer(compact=True, show_command_palette=False)

    def follow(self) -> None:
        """Bring the screen up to the application's snapshot."""
        steps = [
            (entry.name, entry.step) for entry in self.app.snapshot.entries.values() if entry.step
        ]
        bar = 10 if self.size.width < 100 else 30
        lines = [progress_line(name, step, bar) for name, step in steps if step.state == "running"]
        for state in "queued", "failed", "lost":
            if names := [name for name, step in steps if step.state == state]:
                lines.append(
                    plain(
                        f"{len(names)} {state}: {', '.join(names[:30])}",
                        "" if state == "queued" else "red",
                    )
                )
        if names := [name for name, entry in self.app.snapshot.entries.items() if entry.resumable]:
            lines.append(plain(f"Cancelled, and r resumes: {', '.join(names[:30])}", "yellow"))
        record = (entry := self.entry) and entry.status and entry.status.record
        label = "  simulated data" if record and record.simulated and self.LABELS_DATA else ""
        self.put("host", plain(f"stokestui{label}  {socket.gethostname()}:{self.app.root}"))
        self.put("jobs", Text("\n").join(lines))

    def put(self, part: str, text: Text) -> None:
        """Show text in one of the screen's lines, which is redrawn only if it has changed."""
        widget = self.query_one(f"#{part}", Static)
        if (before := widget.content) != text:
            same_height = before and text and str(before).count("\n") == text.plain.count("\n")
            widget.update(text, layout=not same_height)
            widget.display = bool(text) or part == "hint"

    def say(self, text: Text) -> None:
        self.put("hint", text)

    def load(
        self, kind: str, work: Callable[[], Result], then: Callable[[Result | Failure], object]
    ) -> None:
        """Work in a thread. Of the requests of a kind that pile up, only the last is served."""
        if kind not in self._wanted:
            self._serve(kind)
        self._wanted[kind] = work, then

    @worker
    async def _serve(self, kind: str) -> None:
        served = None
        while self._wanted[kind] is not served:
            work, then = served = self._wanted[kind]
            try:
                result = await asyncio.to_thread(work)
            except (InputError, OSError) as error:
                result = Failure(describe(error))
            except Exception as error:  # a damaged output must not take the application down
                result = Failure(f"This cannot be shown: {describe(error)}")
            self.call_later(then, result)
        del self._wanted[kind]

    def action_export(self) -> None:
        page, title, words = self.exported()

        def save() -> Text:
            from stokestui.views.export import export

            paths = export(page, self.app.root / "exports", title, self.caveat())
            saved = f"Saved {', '.join(f'exports/{path.name}' for path in paths)}\n"
            return plain(saved) + command(*words) if paths else plain("Nothing to save here.")

        self.say(plain("Saving..."))
        self.app.attempt(save, self.say)
