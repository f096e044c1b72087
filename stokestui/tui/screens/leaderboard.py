"""All models side by side."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stokestui.tui.screens.base import BACK, EXPORT, FullScreen
from stokestui.tui.session import command
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page
from stokestui.views.text import plain


class LeaderboardScreen(FullScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("right", "sort(1)", "Sort", priority=True, tooltip="Sort by the next column"),
        Binding(
            "left", "sort(-1)", show=False, priority=True, tooltip="Sort by the previous column"
        ),
        Binding("o", "reverse", "Reverse", tooltip="Reverse the order"),
        EXPORT,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._column, self._descending = 1, False
        self._version = object()

    def body(self) -> ComposeResult:
        yield Picture(id="page")

    def on_mount(self) -> None:
        self.follow()
        self.say(command("models"))

    def follow(self) -> None:
        super().follow()
        workspace, statuses = self.app.snapshot.workspace, self.app.snapshot.statuses
        order = self._column, self._descending
        if (version := (workspace, statuses, order)) == self._version:
            return
        self._version = version

        def read() -> Page:
            if not workspace or not workspace.config.models:
                return [[plain("There are no models yet. Go back with Esc, and add one with n.")]]
            from stokestui.views.leaderboard import leaderboard

            return [
                [plain("MAE on held-out blocks", "bold")],
                [leaderboard(workspace, statuses, *order)],
            ]

        self.load("board", read, self.query_one(Picture).show)

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        return self.query_one(Picture).page, "models", ("models",)

    def action_sort(self, by: int) -> None:
        self._column += by
        self.follow()

    def action_reverse(self) -> None:
        self._descending = not self._descending
        self.follow()
