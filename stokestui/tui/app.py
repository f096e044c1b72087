"""The application: its state, and the keys that work on every screen."""

import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen

from stokestui.base.errors import InputError, describe
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.jobs import Board, Entry, entries, start, watch
from stokestui.tui.palette import Actions
from stokestui.tui.screens.base import Frame
from stokestui.tui.screens.dialogs import Confirm, Reader, help_page
from stokestui.tui.screens.workspace import WorkspaceScreen
from stokestui.tui.terminal import AsciiFilter, exit_if_hung_up, has_few_colours
from stokestui.tui.watcher import Snapshot, Watcher
from stokestui.views.states import entry_facts, entry_table
from stokestui.views.text import plain
from stokestui.workspace import Status, Workspace


class Application(App[None]):
    CSS_PATH = "style.tcss"
    COMMANDS: ClassVar = {Actions}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "run", "Run", tooltip="Run this item, and what it needs"),
        Binding("R", "run_all", "Run all", False, tooltip="Run all that is missing or stale"),
        Binding("x", "cancel", "Cancel", False, tooltip="Cancel this item's step"),
        Binding("X", "cancel_all", "Cancel all", False, tooltip="Cancel every job"),
        Binding("l", "log", "Log", False, tooltip="Show the log of this item's last job"),
        Binding("w", "why", "Why", False, tooltip="Show why this item is stale or failed"),
        Binding("e", "editor", "Edit", False, tooltip="Open workspace.toml in $EDITOR"),
        Binding("t", "toggle_theme", "Theme", False, tooltip="Switch between light and dark"),
        Binding("question_mark", "help", "Help", key_display="?", tooltip="Show the keys"),
        Binding("q", "quit", "Quit", tooltip="Quit, and leave jobs running"),
    ]

    class Changed(Message):
        def __init__(self, snapshot: Snapshot) -> None:
            super().__init__()
            self.snapshot = snapshot

    def __init__(self, folder: Path, ascii_only: bool = False) -> None:
        few_colours = has_few_colours()  # before Textual takes NO_COLOR out of the environment
        super().__init__(ansi_color=few_colours or None)
        self.console.no_color = self.no_color  # maps then draw in characters
        self.root = Workspace.folder_of(folder)
        self.ascii_only, self._ascii_filter = ascii_only, AsciiFilter()
        self._themes = [
            f"{'ansi' if few_colours else 'textual'}-{tone}" for tone in ("dark", "light")
        ]
        self.theme, self.animation_level = self._themes[0], "none"
        self.watcher = Watcher(self.root)
        self.snapshot: Snapshot = self.watcher.snapshot
        self.entries: dict[str, Entry] = self.snapshot.entries()

    def get_default_screen(self) -> Screen[None]:
        return WorkspaceScreen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *[self._ascii_filter] * self.ascii_only]

    def on_mount(self) -> None:
        check = (lambda: None) if self.is_headless else exit_if_hung_up
        self.run_worker(
            lambda: self.watcher.run(lambda s: self.post_message(self.Changed(s)), check),
            thread=True,
        )

    def on_unmount(self) -> None:
        self.watcher.stop()

    def on_application_changed(self, message: Changed) -> None:
        if not self.is_running:  # quitting removes the widgets before their screens
            return
        self.snapshot, self.entries = message.snapshot, message.snapshot.entries()
        for screen in self.screen_stack:
            if isinstance(screen, Frame | Reader) and screen.is_mounted:
                screen.follow()

    @property
    def frame(self) -> Frame:
        """The screen that is shown, under any dialogs."""
        return next(screen for screen in reversed(self.screen_stack) if isinstance(screen, Frame))

    def command(self, *words: object) -> Text:
        """A headless command, as it would be typed in the workspace's folder."""
        return plain(f"$ {shlex.join(['stokestui', *map(str, words)])}")

    def attempt(
        self, work: Callable[[], Any], then: Callable[[Any], object] = lambda _: None
    ) -> None:
        """Do slow work in a thread and then hand its result on, or show why it failed."""

        def run() -> None:
            try:
                self.call_later(then, work())
            except (InputError, OSError) as error:
                self.call_later(self.complain, describe(error))
            self.watcher.hurry()

        self.run_worker(run, thread=True)

    def complain(self, message: str) -> None:
        self.push_screen(Reader("That did not work", lambda: [[plain(message)]]))

    def action_run(self) -> None:
        if not (entry := self.frame.entry):
            return
        if entry.state in ("running", "queued"):
            self.frame.say(plain(f"{entry.name} is already {entry.state}; x cancels it."))
        elif entry.state == "done":
            words = "run", ".", entry.name, "--force"
            question = Confirm(
                f"{entry.name} is up to date. Make it again?", [], self.command(*words)
            )
            self.push_screen(
                question, lambda yes: self._start(*words[1:], force=True) if yes else None
            )
        else:
            self._start(".", entry.name)

    def action_run_all(self) -> None:
        def confirm(plan: list[Status]) -> None:
            if not plan or not (workspace := self.snapshot.workspace):
                self.frame.say(plain("Everything is up to date."))
                return
            current = entries(workspace, {status.name: status for status in plan}, [])
            listed = entry_table(current[s.name] for s in plan[:100] if s.name in current)
            question = Confirm(
                f"Run {len(plan)} step{'s' * (len(plan) > 1)}?",
                [[listed]],
                self.command("run", "--keep-going"),
            )
            self.push_screen(question, lambda yes: self._start("--keep-going") if yes else None)

        self.attempt(lambda: Workspace(self.root).plan(), confirm)

    def _start(self, *words: str, force: bool = False) -> None:
        self.frame.say(self.command("run", *words, "--detach"))
        self.attempt(lambda: start(Workspace(self.root), *words[1:2], force=force, keep_going=True))

    def action_watch(self) -> None:
        self.frame.say(self.command("watch", "--detach") + plain("   X stops it."))
        self.attempt(lambda: watch(Workspace(self.root)))

    def action_cancel(self) -> None:
        if entry := self.frame.entry:
            self._cancel(entry.name)

    def action_cancel_all(self) -> None:
        question = Confirm("Cancel every job?", [], self.command("cancel"))
        self.push_screen(question, lambda yes: self._cancel() if yes else None)

    def _cancel(self, *names: str) -> None:
        def tell(cancelled: list[str]) -> None:
            self.frame.say(
                self.command("cancel", ".", *names) if cancelled else plain("Nothing to cancel.")
            )

        if workspace := self.snapshot.workspace:
            self.attempt(lambda: Board(workspace).cancel(*names), tell)

    def action_log(self) -> None:
        if workspace := self.snapshot.workspace:
            board, name = Board(workspace), self.frame.entry and self.frame.entry.name
            empty = "No job has run it yet; r runs it."
            hint = self.command("jobs", "--log")
            self.push_screen(
                Reader("Log", lambda: [[plain(board.log(name).rstrip() or empty)]], hint, live=True)
            )

    def action_why(self) -> None:
        if entry := self.frame.entry:
            self.push_screen(
                Reader(
                    "Why", lambda: [[entry_facts(entry)]], self.command("status", ".", entry.name)
                )
            )

    def action_editor(self) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        failure = None
        try:
            with self.suspend():
                try:  # Textual does not take the terminal back after an exception
                    subprocess.run([*shlex.split(editor), self.root / WORKSPACE_FILE], check=False)
                except (OSError, ValueError) as error:
                    failure = describe(error)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed over"
        if failure:
            self.complain(f"Cannot start the editor {editor!r}: {failure}. Set $EDITOR.")
        self.watcher.hurry()

    def action_toggle_theme(self) -> None:
        self.theme = self._themes[self.current_theme.dark]

    def action_help(self) -> None:
        page = help_page(self.frame.active_bindings.values(), self.get_key_display)
        self.push_screen(Reader("Keys", lambda: page))
