"""The first screen: every item with its state, and the selected one in brief."""

from dataclasses import replace
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

import stokestui
from stokestui.jobs import Entry
from stokestui.tui.screens.base import EXPORT, Frame
from stokestui.tui.screens.dialogs import Choose, Confirm
from stokestui.tui.widgets.item_list import ItemList
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page
from stokestui.views.states import entry_facts, entry_table, settings_facts
from stokestui.views.text import plain
from stokestui.workspace import Workspace
from stokestui.workspace.edit.proposals import Proposal, after, in_folder

DESCRIPTIONS = ("instruments", "lines")  # sections that make nothing
EMPTY = """\
There is nothing here yet.

Press n to start the demo, to use the FITS files in this folder, or to add an item.

? shows all the keys."""


class WorkspaceScreen(Frame):
    AUTO_FOCUS = "ItemList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open", "Open", key_display="enter", tooltip="Open this item's maps and plots"
        ),
        Binding("n", "new", "New", tooltip="Add an item"),
        Binding("c", "change", "Change", tooltip="Change this item in a form"),
        Binding("d", "duplicate", "Duplicate", False, tooltip="Add a copy of this item"),
        Binding("D,delete", "delete", "Delete", False, tooltip="Remove this item"),
        Binding("R", "app.run_all", "Run all", tooltip="Run all that is missing or stale"),
        Binding(
            "slash", "filter", "Filter", key_display="/", tooltip="Filter by name, section or state"
        ),
        Binding("escape", "unfilter", show=False, tooltip="Clear the filter"),
        Binding(
            "W", "app.watch", "Watch", False, tooltip="Make new scans of series as they arrive"
        ),
        Binding("b", "leaderboard", "Models", False, tooltip="Rank the models"),
        Binding("p", "report", "Report", False, tooltip="Write an HTML report of everything"),
        replace(EXPORT, show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._summary: tuple[object, Page] = None, []  # what it is of, and its page
        self._expected: tuple[str, str] | None = None  # a new item, to select when it appears

    @property
    def entry(self) -> Entry | None:
        selected = self.query_one(ItemList).selected
        return selected if selected and selected.section not in DESCRIPTIONS else None

    def body(self) -> ComposeResult:
        with Horizontal(id="body"):
            with Vertical(id="items"):
                yield Input(placeholder="filter", compact=True, select_on_focus=False)
                yield ItemList()
            yield Picture(id="brief")

    def on_mount(self) -> None:
        self.query_one(Input).cursor_blink = False  # an idle application sends nothing
        self.query_one(Picture).can_focus = False
        self.follow()
        if not self.app.entries and not self.app.snapshot.error:
            self.action_new()

    def follow(self) -> None:
        super().follow()
        workspace, items = self.app.snapshot.workspace, self.query_one(ItemList)
        lines = [
            Entry(name, section, "", None)
            for section in (DESCRIPTIONS if workspace else ())
            for name in getattr(workspace and workspace.config, section)
        ]
        words = self.query_one(Input).value.casefold().split()
        items.fill(
            entry
            for entry in [*self.app.entries.values(), *lines]
            if all(
                word in f"{entry.name} {entry.section} {entry.state}".casefold() for word in words
            )
        )
        if self._expected and items.select(*self._expected):
            self._expected = None
        self._show_brief()

    def on_item_list_moved(self) -> None:
        self._show_brief()

    def _show_brief(self) -> None:
        snapshot, entry = self.app.snapshot, self.query_one(ItemList).selected
        page: list[Any] = []
        if snapshot.error:
            error = snapshot.error.replace(f"{self.app.root}/", "")
            page.append([plain(f"{error}\nPress e to mend it.", "bold red")])
        if entry and snapshot.workspace:
            page += [
                [entry_facts(entry)],
                [settings_facts(getattr(snapshot.workspace.config, entry.section)[entry.name])],
            ]
            page += self._summary_of(snapshot.workspace, entry)
        elif not snapshot.error:
            page.append(
                [plain("Nothing matches; Esc clears the filter." if self.app.entries else EMPTY)]
            )
        self.query_one(Picture).show(page)

    def _summary_of(self, workspace: Workspace, entry: Entry) -> Page:
        record = entry.status and entry.status.record
        if not record or record.recipe.section != entry.section:
            return [[plain("Press r to run it.", "dim")]] if entry.state == "missing" else []
        if self._summary[0] == (version := (entry.name, record.finished)):
            return self._summary[1]

        def read() -> Page:
            from stokestui.views.opening import brief_of  # NumPy and astropy are behind it

            return brief_of(workspace, entry.name)

        def keep(page: Page) -> None:
            self._summary = version, page
            self._show_brief()

        self.load("summary", read, keep)
        return []

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        return [[entry_table(self.app.entries.values())]], "status", ("status",)

    def go_to(self, name: str) -> None:
        self.action_unfilter()
        self.query_one(ItemList).select(name, self.app.entries[name].section)

    def action_filter(self) -> None:
        self.query_one(Input).display = True
        self.query_one(Input).focus()

    def action_unfilter(self) -> None:
        field = self.query_one(Input)
        field.value, field.display = "", False
        self.on_input_submitted()

    def on_input_changed(self) -> None:
        self.follow()

    def on_input_submitted(self) -> None:
        self.query_one(ItemList).focus()
        self.follow()

    def action_open(self) -> None:
        if entry := self.entry:
            from stokestui.tui.screens.detail import DetailScreen
            from stokestui.tui.screens.maps import MapScreen

            has_maps = entry.section in ("observations", "results")
            self.app.push_screen((MapScreen if has_maps else DetailScreen)(entry.name))

    def action_report(self) -> None:
        def written(_: object) -> None:
            self.say(plain("Saved exports/report.html\n") + self.app.command("report"))

        self.say(plain("Drawing the report..."))
        self.app.attempt(lambda: stokestui.report(Workspace(self.app.root)), written)

    def action_leaderboard(self) -> None:
        from stokestui.tui.screens.leaderboard import LeaderboardScreen

        self.app.push_screen(LeaderboardScreen())

    def action_new(self) -> None:
        workspace, entry, root = self.app.snapshot.workspace, self.entry, self.app.root

        def offer(found: list[Proposal]) -> None:
            proposals, first = after(workspace, entry and entry.name)
            proposals = found + proposals
            examples = [] if workspace else ["demo", "paper", "geomagnetic", "synchrotron"]
            labels = [f"Start the {name} example, which needs no files" for name in examples]
            labels += [proposal.label for proposal in proposals]

            def chosen(index: int | None) -> None:
                if index is not None and index < len(examples):
                    self.say(
                        self.app.command("init", "--example", examples[index])
                        + plain("   Next: R runs it.")
                    )
                    self.app.attempt(lambda: Workspace.create(root, examples[index]))
                elif index is not None:
                    self._open_form(*proposals[index - len(examples)][1:])

            self.app.push_screen(
                Choose(
                    "New", labels, len(examples) * bool(found) + len(found) * bool(entry) + first
                ),
                chosen,
            )

        self.app.attempt(lambda: in_folder(root, workspace), offer)

    def action_change(self) -> None:
        self._open_copy(existing=True)

    def action_duplicate(self) -> None:
        self._open_copy(existing=False)

    def _open_copy(self, existing: bool) -> None:
        def read(entry: Entry) -> tuple[str, str, dict[str, Any], bool]:
            from stokestui.workspace.edit.editing import written_settings

            settings = written_settings(Workspace(self.app.root).file, entry.section, entry.name)
            return entry.section, entry.name + "_copy" * (not existing), settings, existing

        if selected := self.query_one(ItemList).selected:
            self.app.attempt(lambda: read(selected), lambda found: self._open_form(*found))

    def _open_form(
        self, section: str, name: str, settings: dict[str, Any], existing: bool = False
    ) -> None:
        from stokestui.tui.screens.form import Form, Saved

        def saved(result: Saved | None) -> None:
            if result:
                self._expected = result.name, section
                self.say(self.app.command(*result.command))
                self.action_unfilter()
                self.app.watcher.hurry()

        self.app.push_screen(Form(section, name, settings, existing), saved)

    def action_delete(self) -> None:
        if not (entry := self.query_one(ItemList).selected):
            return
        command = self.app.command("remove", entry.section, entry.name)

        def remove(confirmed: bool | None) -> None:
            if confirmed:
                self.app.attempt(
                    lambda: Workspace(self.app.root).remove(entry.section, entry.name),
                    lambda _: self.say(command),
                )

        question = f"Remove {entry.name} from workspace.toml? Its outputs stay on disk."
        self.app.push_screen(Confirm(question, [], command), remove)
