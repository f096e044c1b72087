"""The first screen: every item with its state, and the selected one in brief.

It imports the other screens as they are opened, so that it appears sooner.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from stokestui.jobs import Entry, edits
from stokestui.tui.screens.base import EXPORT, Failure, FullScreen
from stokestui.tui.session import command
from stokestui.tui.widgets.menus import ItemList
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page, Row
from stokestui.views.states import entry_facts, entry_table, settings_facts
from stokestui.views.text import plain
from stokestui.views.view import View
from stokestui.workspace import Workspace
from stokestui.workspace.edit.editing import written_settings
from stokestui.workspace.edit.proposals import Proposal, after, in_folder
from stokestui.workspace.sections.base import WITH_MAPS

DESCRIPTIONS = ("instruments", "lines")  # sections that make nothing
REST_SECONDS = 0.3  # on an item, after which it is likely to be opened
EXAMPLES = ("demo", "lte", "paper", "geomagnetic", "synchrotron")
EMPTY = """\
There is nothing here yet.

Press n to start the demo, to use the FITS files in this folder, or to add an item.

? shows all the keys."""


class WorkspaceScreen(FullScreen):
    AUTO_FOCUS = "ItemList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open", "Open", key_display="enter", tooltip="Open this item's maps and plots"
        ),
        Binding("n", "new", "New", tooltip="Add an item"),
        Binding("c", "form(True)", "Change", tooltip="Change this item in a form"),
        Binding("d", "form(False)", "Duplicate", False, tooltip="Add a copy of this item"),
        Binding("N", "rename", "Rename", False, tooltip="Rename this item, and keep its outputs"),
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
        self._ahead: tuple[Entry, View] | None = None  # which holds while the entry is the same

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
        if not self.app.snapshot.entries and not self.app.snapshot.error:
            self.action_new()

    @on(Input.Changed)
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
            [
                entry
                for entry in [*self.app.snapshot.entries.values(), *lines]
                if all(w in f"{entry.name} {entry.section} {entry.state}".casefold() for w in words)
            ]
        )
        if self._expected and items.select(*self._expected):
            self._expected = None
        self._show_brief()

    @on(ItemList.OptionHighlighted)
    def _show_brief(self) -> None:
        snapshot, entry = self.app.snapshot, self.query_one(ItemList).selected
        page: list[Row] = []
        if snapshot.error:
            error = snapshot.error.replace(f"{self.app.root}/", "")
            page.append([plain(f"{error}\nPress e to mend it.", "bold red")])
        if entry and snapshot.workspace:
            page += [
                [entry_facts(entry)],
                [settings_facts(getattr(snapshot.workspace.config, entry.section)[entry.name])],
                *self._summary_of(snapshot.workspace, entry),
            ]
        elif not snapshot.error:
            page.append(
                [
                    plain(
                        "Nothing matches; Esc clears the filter."
                        if self.app.snapshot.entries
                        else EMPTY
                    )
                ]
            )
        self.query_one(Picture).show(page)

    def _summary_of(self, workspace: Workspace, entry: Entry) -> Page:
        record = entry.status and entry.status.record
        if not record or record.recipe.section != entry.section:
            advice = f"Press r to {'resume' if entry.resumable else 'run'} it."
            return [[plain(advice, "dim")]] if entry.state == "missing" else []
        if self._summary[0] == (version := (entry.name, record.finished)):
            return self._summary[1]

        def read() -> Page:
            from stokestui.views.opening import whole_view  # NumPy and astropy are behind it

            return whole_view(workspace, entry.name).brief()

        def keep(page: Page) -> None:
            self._summary = version, page
            self._show_brief()
            self.set_timer(REST_SECONDS, lambda: self._open_ahead(workspace, entry))

        self.load("summary", read, keep)
        return []

    def _open_ahead(self, workspace: Workspace, entry: Entry) -> None:
        """While the user reads of a result, so that Enter has little left to do."""

        def read() -> View | None:
            from stokestui.views.opening import opened_ahead

            return opened_ahead(workspace, entry.name)

        def keep(view: View | Failure | None) -> None:
            self._ahead = (entry, view) if isinstance(view, View) else None

        if self.is_active and entry == self.entry and entry.state == "done":
            self.load("ahead", read, keep)

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        return [[entry_table(self.app.snapshot.entries.values())]], "status", ("status",)

    def go_to(self, name: str) -> None:
        self.pop_until_active()
        self.action_unfilter()
        self.query_one(ItemList).select(name, self.app.snapshot.entries[name].section)

    def action_filter(self) -> None:
        self.query_one(Input).display = True
        self.query_one(Input).focus()

    def action_unfilter(self) -> None:
        field = self.query_one(Input)
        field.value, field.display = "", False
        self.on_input_submitted()

    def on_input_submitted(self) -> None:
        self.query_one(ItemList).focus()
        self.follow()

    def action_open(self) -> None:
        if entry := self.entry:
            from stokestui.tui.screens.detail import DetailScreen
            from stokestui.tui.screens.inspector import InspectorScreen

            has_maps, ahead, self._ahead = entry.section in WITH_MAPS, self._ahead, None
            view = ahead[1] if ahead and ahead[0] == entry else None
            self.app.push_screen((InspectorScreen if has_maps else DetailScreen)(entry.name, view))

    def action_report(self) -> None:
        def progress(done: int, total: int) -> None:
            self.app.call_later(self.say, plain(f"Drawing the report... {done} of {total} items"))

        def write() -> Text:
            from stokestui.views.report import report  # matplotlib is behind it

            report(Workspace(self.app.root), progress=progress)
            return plain("Saved exports/report.html\n") + command("report")

        self.say(plain("Drawing the report..."))
        self.app.attempt(write, self.say)

    def action_leaderboard(self) -> None:
        from stokestui.tui.screens.leaderboard import LeaderboardScreen

        self.app.push_screen(LeaderboardScreen())

    def action_new(self) -> None:
        self.app.attempt(lambda: in_folder(self.app.root, self.app.snapshot.workspace), self._offer)

    def _offer(self, files: list[Proposal]) -> None:
        """The menu of what to add: examples, the files that were found, and each section."""
        workspace, entry = self.app.snapshot.workspace, self.entry
        sections, following = after(workspace, entry and entry.name)
        examples, proposals = () if workspace else EXAMPLES, files + sections
        labels = [f"Start the {name} example, which needs no files" for name in examples]

        def chosen(index: int) -> None:
            if index < len(examples):
                example = examples[index]
                self.say(command("init", "--example", example) + plain("   Next: R runs it."))
                self.app.attempt(lambda: Workspace.create(self.app.root, example))
            else:
                self._open_form(*proposals[index - len(examples)][1:])

        first = len(files) + following if entry else len(examples) if files else 0
        self.app.choose("New", labels + [p.label for p in proposals], first, chosen)

    def action_form(self, existing: bool) -> None:
        """Open the selected item in a form, to change the `existing` one or to add a copy."""

        def read(entry: Entry) -> tuple[str, str, Mapping[str, object], bool]:
            settings = written_settings(Workspace(self.app.root).file, entry.section, entry.name)
            return (
                entry.section,
                entry.name if existing else f"{entry.name}_copy",
                settings,
                existing,
            )

        if selected := self.query_one(ItemList).selected:
            self.app.attempt(lambda: read(selected), lambda found: self._open_form(*found))

    def _open_form(
        self, section: str, name: str, settings: Mapping[str, object], existing: bool = False
    ) -> None:
        from stokestui.tui.screens.form import Form, Saved

        def saved(result: Saved | None) -> None:
            if result:
                self._expected = result.name, section
                self.say(command(*result.command))
                self.action_unfilter()

        self.app.push_screen(Form(section, name, settings, existing), saved)

    def action_rename(self) -> None:
        if not (entry := self.query_one(ItemList).selected):
            return

        def rename(new: str) -> str:
            edits.rename(Workspace(self.app.root), entry.section, entry.name, new)
            return new

        def renamed(new: str) -> None:
            self._expected = new, entry.section
            self.say(command("rename", entry.section, entry.name, new))
            self.action_unfilter()

        def accept(new: str) -> None:
            if new != entry.name:
                self.app.attempt(lambda: rename(new), renamed)

        about = "The keys that name it follow, and its outputs are kept"
        self.app.ask(f"Rename {entry.name}", about, entry.name, accept)

    def action_delete(self) -> None:
        def remove(section: str, name: str) -> Text:
            Workspace(self.app.root).remove(section, name)
            return command("remove", section, name) + plain("   u undoes it.")

        if entry := self.query_one(ItemList).selected:
            self.app.confirm(
                f"Remove {entry.name} from workspace.toml? Its outputs stay on disk.",
                command("remove", entry.section, entry.name),
                lambda: self.app.attempt(lambda: remove(entry.section, entry.name), self.say),
            )
