"""What every full screen has: the host above, and the jobs, a hint and the keys below."""

import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer, Static

from stokestui.base.errors import InputError, describe
from stokestui.jobs import Entry
from stokestui.views.page import Page
from stokestui.views.states import progress_line
from stokestui.views.text import plain

if TYPE_CHECKING:
    from stokestui.tui.app import Application

EXPORT = Binding(
    "s", "export", "Save", tooltip="Save the tables as CSV and LaTeX, and the plots as PNG"
)
BACK = Binding("escape", "app.pop_screen", "Back", tooltip="Go back")


class Frame(Screen[None]):
    app: "Application"
    LABELS_DATA: ClassVar = False  # whether the top line says that its item is simulated

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, Text] = {}
        self._wanted: dict[str, tuple[Callable[[], Any], Callable[[Any], object]] | None] = {}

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
        steps = [(entry.name, entry.step) for entry in self.app.entries.values() if entry.step]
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
        record = (entry := self.entry) and entry.status and entry.status.record
        label = "  simulated data" * bool(record and record.simulated and self.LABELS_DATA)
        self.put("host", plain(f"stokestui{label}  {socket.gethostname()}:{self.app.root}"))
        self.put("jobs", Text("\n").join(lines))

    def put(self, part: str, text: Text) -> None:
        before = self._shown.get(part)
        if before != text:
            self._shown[part], widget = text, self.query_one(f"#{part}", Static)
            same_height = before and text and before.plain.count("\n") == text.plain.count("\n")
            widget.update(text, layout=not same_height)
            widget.display = bool(text) or part == "hint"

    def say(self, text: Text) -> None:
        self.put("hint", text)

    def load(self, kind: str, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """Work in a thread. Of the requests that pile up meanwhile, only the last is served.

        `then` gets the result, or the page of an error.
        """
        busy, self._wanted[kind] = kind in self._wanted, (work, then)
        if not busy:
            self._serve(kind)

    def _serve(self, kind: str) -> None:
        if (request := self._wanted.pop(kind)) is None:
            return
        work, then = request
        self._wanted[kind] = None

        def finish(result: Any) -> None:
            then(result)
            self._serve(kind)

        def run() -> None:
            try:
                result = work()
            except (InputError, OSError) as error:
                result = Failure(describe(error))
            except Exception as error:  # a damaged output must not take the application down
                result = Failure(f"This cannot be shown: {describe(error)}")
            self.call_later(finish, result)

        self.run_worker(run, thread=True)

    def go_to(self, name: str) -> None:
        self.app.pop_screen()
        self.app.frame.go_to(name)

    def action_export(self) -> None:
        page, title, words = self.exported()

        def save() -> Text:
            from stokestui.views.export import export

            paths = export(page, self.app.root / "exports", title, self.caveat())
            saved = f"Saved {', '.join(f'exports/{path.name}' for path in paths)}\n"
            return (
                plain(saved) + self.app.command(*words) if paths else plain("Nothing to save here.")
            )

        self.say(plain("Saving..."))
        self.app.attempt(save, self.say)


class Failure(list[list[Text]]):
    """The page that says why something could not be loaded."""

    def __init__(self, message: str) -> None:
        super().__init__([[plain(message)]])
