"""What all screens share: the workspace as last seen, slow work, and questions to the user."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.text import Text
from textual.app import App

from stokestui.base.errors import describe, is_expected
from stokestui.tui.dialogs import Ask, Choose, Confirm, Reader
from stokestui.tui.watcher import Watcher
from stokestui.views.page import Page
from stokestui.views.text import plain
from stokestui.workspace import Workspace

Result = TypeVar("Result")


def command(*words: object) -> Text:
    """A headless command, as it would be typed in the workspace's folder."""
    return plain(f"$ {shlex.join(['stokestui', *map(str, words)])}")


class Session(App[None]):
    """The part of the application that screens may use. It knows none of them."""

    def __init__(self, folder: Path, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.root = Workspace.folder_of(folder)
        self.watcher = Watcher(self.root)
        self.snapshot = self.watcher.snapshot

    def attempt(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] = lambda _: None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Do slow work in a thread, and hand on its result or why it failed. Default: show why."""

        def run() -> None:
            try:
                self.call_later(then, work())
            except Exception as error:
                if not is_expected(error):
                    raise
                self.call_later(failed or self.complain, describe(error))
            self.watcher.hurry()

        self.run_worker(run, thread=True)

    def complain(self, message: str) -> None:
        self.push_screen(Reader("That did not work", lambda: [[plain(message)]]))

    def confirm(
        self, question: str, headless: Text, then: Callable[[], None], details: Page = ()
    ) -> None:
        dialog = Confirm("Confirm", lambda: [[plain(question, "bold")], *details], headless)
        self.push_screen(dialog, lambda yes: then() if yes else None)

    def ask(self, title: str, about: str, first: str, accept: Callable[[str], None]) -> None:
        """Ask for a line of text. `accept` acts on it, or refuses it with an InputError."""
        self.push_screen(Ask(title, about, first, accept))

    def choose(
        self, title: str, labels: Sequence[str], first: int, then: Callable[[int], None]
    ) -> None:
        """Offer a menu. `then` gets the index of the choice, unless the user cancels."""
        self.push_screen(
            Choose(title, labels, first), lambda index: None if index is None else then(index)
        )
