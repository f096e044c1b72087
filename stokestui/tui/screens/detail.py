"""The pages of one item."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from stokestui.jobs import Entry
from stokestui.jobs.reports import ACTIVE
from stokestui.tui.screens.base import BACK, EXPORT, Failure, FullScreen
from stokestui.tui.session import command
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page
from stokestui.views.states import state_text
from stokestui.views.text import plain
from stokestui.views.view import View
from stokestui.workspace import Workspace
from stokestui.workspace.schema import SECTIONS


class DetailScreen(FullScreen):
    LABELS_DATA: ClassVar = True
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("tab", "turn(1)", "Page", priority=True, tooltip="Show the next page"),
        Binding(
            "shift+tab", "turn(-1)", show=False, priority=True, tooltip="Show the previous page"
        ),
        Binding("m", "step(1)", "Next", tooltip="Show the next map or series"),
        Binding("M", "step(-1)", show=False, tooltip="Show the previous map or series"),
        Binding("slash", "choose", "Choose", key_display="/", tooltip="Choose a map or series"),
        Binding("right_square_bracket", "scan(1)", "Scan", key_display="[ ]", tooltip="Next scan"),
        Binding("left_square_bracket", "scan(-1)", show=False, tooltip="Previous scan"),
        Binding("T", "choose_scan", show=False, tooltip="Choose a scan"),
        EXPORT,
    ]

    def __init__(self, name: str, ready: View | None = None) -> None:
        """`ready` is the item's view, if that has been read ahead."""
        super().__init__()
        self.item, self.choice, self._ready = name, "", ready
        self.scan = ""  # of a series; its last one while this is empty
        self._scans: list[str] = []
        self.view: View | None = None
        self.pages: dict[str, Page] = {}
        self._page, self._version = 0, object()
        self._live_settings: object = None  # of the item, while its work in progress is shown

    @property
    def entry(self) -> Entry | None:
        return self.app.snapshot.entries.get(self.item)

    @property
    def title_of_page(self) -> str:
        return list(self.pages)[self._page % len(self.pages)] if self.pages else ""

    @property
    def shown(self) -> str:
        """The item, or the scan of it that is on the screen."""
        return (
            self.scan if self.scan in self._scans else self._scans[-1] if self._scans else self.item
        )

    def body(self) -> ComposeResult:
        yield Static(id="tabs")
        yield Picture([[plain("Loading...")]], id="page")

    def on_mount(self) -> None:
        self.follow()
        self.say(self.introduction())

    def introduction(self) -> Text:
        """What the line above the keys says at first."""
        return command("show", ".", self.item)

    def follow(self) -> None:
        super().follow()
        entry, workspace = self.entry, self.app.snapshot.workspace
        record = entry and entry.status and entry.status.record
        live = bool(
            entry
            and entry.state == "running"
            and not (workspace and self.item in workspace.config.series)
            and getattr(SECTIONS[entry.section], "live", False)
        )
        settings = workspace.config.items.get(self.item) if workspace else None
        version = (
            settings,
            record and record.finished,
            live and entry and entry.step and entry.step.done,
            live,
        )
        self.show_tabs()
        if version == self._version:
            return
        earlier = self.view if live and settings == self._live_settings else None
        self._version, self._live_settings = version, settings if live else None
        if not entry or not workspace:
            self.loaded(Failure(f"{self.item} is no longer in the workspace."))
        elif not (
            record or live or (getattr(settings, "path", None) and entry.section == "observations")
        ):
            advice = f" Press r to {'resume' if entry.resumable else 'run'} it."
            advice = "" if entry.state in ACTIVE else advice
            self.loaded(Failure(f"{self.item} has not been made yet.{advice}"))
        else:
            self.load("view", lambda: self._open(workspace, live, earlier), self.loaded)

    def _open(
        self, workspace: Workspace, live: bool, earlier: View | None
    ) -> tuple[View, str, dict[str, Page]]:
        from stokestui.views.opening import view_of  # NumPy and astropy are behind it

        self._scans = workspace.scans(self.item) if self.item in workspace.config.series else []
        ready, self._ready = None if live else self._ready, None
        view = self.adjusted(ready or view_of(workspace, self.shown, live, earlier))
        choice = self.choice if self.choice in view.choices else view.choices[0]
        return view, choice, view.pages(choice)

    def adjusted(self, view: View) -> View:
        """A view that has just been opened, as the screen's keys have set it."""
        return view

    def loaded(self, result: tuple[View, str, dict[str, Page]] | Failure) -> None:
        if isinstance(result, Failure):
            self.view, self.pages = None, {"": result}
        else:
            self.view, choice, self.pages = result
            self.choice = self.choice if self.choice in self.view.choices else choice
        self.refresh_bindings()
        self.draw()

    def draw(self) -> None:
        self.show_tabs()
        self.query_one("#page", Picture).show(self.pages.get(self.title_of_page, []))

    def show_tabs(self) -> None:
        line = plain(self.shown, "bold").append(" ") + state_text(
            self.entry.state if self.entry else ""
        )
        line += plain(f" {self.choice} |" if self.choice else "", "bold")
        for title in self.pages if self.view else ():
            line += (
                Text.assemble(" ", (f"[{title}]", "reverse"))
                if title == self.title_of_page
                else Text(f"  {title} ")
            )
        self.put("tabs", line)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("scan", "choose_scan"):
            return bool(self._scans)
        return action not in ("step", "choose") or bool(self.view and len(self.view.choices) > 1)

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        words = "export", ".", self.shown, *(["--of", self.choice] if self.choice else [])
        return (
            self.pages.get(self.title_of_page, []),
            f"{self.shown} {self.choice} {self.title_of_page}",
            words,
        )

    def caveat(self) -> str:
        workspace, stale = self.app.snapshot.workspace, self.entry and self.entry.state == "stale"
        return workspace.staleness(self.shown) if workspace and stale else ""

    def action_turn(self, by: int) -> None:
        self._page += by
        self.draw()
        self.query_one("#page", Picture).scroll_home(animate=False)

    def action_scan(self, by: int) -> None:
        self._show_scan(min(max(self._scans.index(self.shown) + by, 0), len(self._scans) - 1))

    def action_choose_scan(self) -> None:
        self.app.choose("Scan", self._scans, self._scans.index(self.shown), self._show_scan)

    def _show_scan(self, index: int) -> None:
        if workspace := self.app.snapshot.workspace:
            self.scan = self._scans[index] if index < len(self._scans) - 1 else ""
            self.load("view", lambda: self._open(workspace, False, None), self.loaded)

    def action_step(self, by: int) -> None:
        if self.view:
            self.select((self.view.choices.index(self.choice) + by) % len(self.view.choices))

    def action_choose(self) -> None:
        if self.view:
            first = self.view.choices.index(self.choice)
            self.app.choose("Show", self.view.choices, first, self.select)

    def select(self, index: int) -> None:
        if (view := self.view) and index < len(view.choices):
            self.choice = choice = view.choices[index]
            self.show_tabs()
            self.load(
                "pages",
                lambda: (view, choice, view.pages(choice)),
                lambda result: self.loaded(result) if self.view is view else None,
            )
