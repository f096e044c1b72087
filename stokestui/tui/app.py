"""The application: its first screen, and the keys that work on every screen."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.screen import Screen

from stokestui.base.errors import describe
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.jobs import Board, edits, entries, start, watch
from stokestui.tui.dialogs import Reader, help_page
from stokestui.tui.palette import Actions
from stokestui.tui.screens.base import FullScreen
from stokestui.tui.screens.workspace import WorkspaceScreen
from stokestui.tui.session import Session, command
from stokestui.tui.terminal import AsciiFilter, exit_if_hung_up, has_few_colours
from stokestui.tui.watcher import Snapshot
from stokestui.views.states import entry_facts, entry_table
from stokestui.views.text import plain
from stokestui.workspace import Status, Workspace
from stokestui.workspace.edit.history import Edit, last_edit, remembered


class Application(Session):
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
        Binding("u", "undo", "Undo", False, tooltip="Undo the last edit of workspace.toml"),
        Binding("t", "toggle_theme", "Theme", False, tooltip="Switch between light and dark"),
        Binding("question_mark", "help", "Help", key_display="?", tooltip="Show the keys"),
        Binding("q", "quit", "Quit", tooltip="Quit, and leave jobs running"),
    ]

    def __init__(self, folder: Path, ascii_only: bool = False) -> None:
        few_colours = has_few_colours()  # before Textual takes NO_COLOR out of the environment
        super().__init__(folder, ansi_color=few_colours or None)
        self.console.no_color = self.no_color  # maps then draw in characters
        self.set_class(ascii_only, "ascii")
        self._own_filters = [AsciiFilter()] if ascii_only else []
        self._themes = [
            f"{'ansi' if few_colours else 'textual'}-{tone}" for tone in ("dark", "light")
        ]
        self.theme, self.animation_level = self._themes[0], "none"

    def get_default_screen(self) -> Screen[None]:
        return WorkspaceScreen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    def on_mount(self) -> None:
        check = (lambda: None) if self.is_headless else exit_if_hung_up
        self.run_worker(
            lambda: self.watcher.run(lambda s: self.call_later(self.follow, s), check),
            thread=True,
        )

    def on_unmount(self) -> None:
        self.watcher.stop()

    def follow(self, snapshot: Snapshot) -> None:
        """Bring every open screen up to a new snapshot."""
        if not self.is_running:  # quitting removes the widgets before their screens
            return
        self.snapshot = snapshot
        for screen in self.screen_stack:
            if isinstance(screen, FullScreen | Reader) and screen.is_mounted:
                screen.follow()

    @property
    def full_screen(self) -> FullScreen:
        """The screen that is shown, under any dialogs."""
        return next(
            screen for screen in reversed(self.screen_stack) if isinstance(screen, FullScreen)
        )

    def action_run(self) -> None:
        if not (entry := self.full_screen.entry):
            return
        if entry.state in ("running", "queued"):
            self.full_screen.say(plain(f"{entry.name} is already {entry.state}; x cancels it."))
        elif entry.state == "done":
            self.confirm(
                f"{entry.name} is up to date. Make it again?",
                command("run", ".", entry.name, "--force"),
                lambda: self._start([entry.name], [".", entry.name, "--force"], force=True),
            )
        else:
            self._start([entry.name], [".", entry.name])

    def action_run_all(self) -> None:
        def confirm(plan: list[Status]) -> None:
            if not plan or not (workspace := self.snapshot.workspace):
                self.full_screen.say(plain("Everything is up to date."))
                return
            current = entries(workspace, {status.name: status for status in plan}, [])
            self.confirm(
                f"Run {len(plan)} {'steps' if len(plan) > 1 else 'step'}?",
                command("run", "--keep-going"),
                lambda: self._start([], ["--keep-going"]),
                [[entry_table(current[s.name] for s in plan[:100] if s.name in current)]],
            )

        self.attempt(lambda: Workspace(self.root).plan(), confirm)

    def _start(self, names: list[str], arguments: list[str], force: bool = False) -> None:
        """Start a job, and show the `run` command with the arguments that would do the same."""
        self.full_screen.say(command("run", *arguments, "--detach"))
        self.attempt(lambda: start(Workspace(self.root), *names, force=force, keep_going=True))

    def action_watch(self) -> None:
        self.full_screen.say(command("watch", "--detach") + plain("   X stops it."))
        self.attempt(lambda: watch(Workspace(self.root)))

    def action_cancel(self) -> None:
        if entry := self.full_screen.entry:
            self._cancel(entry.name)

    def action_cancel_all(self) -> None:
        self.confirm("Cancel every job?", command("cancel"), self._cancel)

    def _cancel(self, *names: str) -> None:
        def tell(cancelled: list[str]) -> None:
            self.full_screen.say(
                command("cancel", ".", *names) if cancelled else plain("Nothing to cancel.")
            )

        if workspace := self.snapshot.workspace:
            self.attempt(lambda: Board(workspace).cancel(*names), tell)

    def action_log(self) -> None:
        if workspace := self.snapshot.workspace:
            board, name = Board(workspace), self.full_screen.entry and self.full_screen.entry.name
            empty = "No job has run it yet; r runs it."
            hint = command("jobs", "--log")
            self.push_screen(
                Reader("Log", lambda: [[plain(board.log(name).rstrip() or empty)]], hint, live=True)
            )

    def action_why(self) -> None:
        if entry := self.full_screen.entry:
            self.push_screen(
                Reader("Why", lambda: [[entry_facts(entry)]], command("status", ".", entry.name))
            )

    def action_editor(self) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        failure = None
        try:
            with remembered(self.root / WORKSPACE_FILE, "the edit in the editor"), self.suspend():
                try:  # Textual does not take the terminal back after an exception
                    subprocess.run([*shlex.split(editor), self.root / WORKSPACE_FILE], check=False)
                except (OSError, ValueError) as error:
                    failure = describe(error)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed over"
        if failure:
            self.complain(f"Cannot start the editor {editor!r}: {failure}. Set $EDITOR.")
        self.watcher.hurry()

    def action_undo(self) -> None:
        def done(label: str) -> None:
            self.full_screen.say(command("undo") + plain(f"   Undid {label}."))

        def confirm(edit: Edit) -> None:
            self.confirm(
                f"Undo {edit.label}?",
                command("undo"),
                lambda: self.attempt(lambda: edits.undo(self.root), done),
            )

        self.attempt(lambda: last_edit(self.root / WORKSPACE_FILE), confirm)

    def action_toggle_theme(self) -> None:
        self.theme = self._themes[self.current_theme.dark]

    def action_help(self) -> None:
        page = help_page(self.full_screen.active_bindings.values(), self.get_key_display)
        self.push_screen(Reader("Keys", lambda: page))
