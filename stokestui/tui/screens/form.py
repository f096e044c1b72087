"""A form for one item, with a field for each key of its section."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import DescendantFocus
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from stokestui.base.errors import InputError
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.settings.files import FORMATS
from stokestui.settings.lines import CATALOGUE
from stokestui.settings.synchrotron import DISTRIBUTIONS
from stokestui.tui.dialogs import window
from stokestui.tui.hints import HINTS, hint
from stokestui.tui.session import Session
from stokestui.views.text import plain
from stokestui.workspace import Workspace
from stokestui.workspace.edit.typed import as_typed, parse_typed
from stokestui.workspace.schema import SECTIONS
from stokestui.workspace.sections import Item

# These say what to work on or are used most, and come first.
LEADING = (
    "observation",
    "model",
    "train",
    "test",
    "comparison",
    "result",
    "reference",
    "split",
    "table",
    "distribution",
    "path",
    "series",
    "simulate",
    "lines",
    "like",
    "instrument",
    "continuum",
    "noise",
    "crop",
    "binning",
    "stride",
)
NAMES_FROM = {
    **{key: f"{key}s" for key in ("observation", "model", "comparison", "table")},
    **dict.fromkeys(("train", "result", "reference"), "results"),
}


class Saved(NamedTuple):
    name: str
    command: list[str]


class Form(ModalScreen[Saved | None]):
    app: Session
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("tab", "complete", priority=True),
        Binding("down", "app.focus_next", priority=True),
        Binding("up", "app.focus_previous", priority=True),
    ]

    def __init__(
        self, section: str, name: str, settings: Mapping[str, object], existing: bool
    ) -> None:
        super().__init__()
        self._section, self._item, self._existing, self._saving = section, name, existing, False
        self._fields = SECTIONS[section].model_fields
        keys = [key for key in (*LEADING, *self._fields) if key in self._fields and key in HINTS]
        self._first = ({} if existing else {"name": name}) | {
            key: as_typed(settings[key], key) if key in settings else "" for key in keys
        }

    def compose(self) -> ComposeResult:
        title = f"Change {self._item}" if self._existing else f"New in {self._section}"
        with window(title, "Enter saves, Tab completes, Esc cancels"):
            with VerticalScroll(can_focus=False):
                for key, text in self._first.items():
                    default = self._fields[key].default if key in self._fields else None
                    shown = as_typed(default) if isinstance(default, int | float | str) else ""
                    with Horizontal(classes="field"):
                        yield Label(key)
                        field = Input(plain(text).plain, shown, id=key, compact=True)
                        field.cursor_blink = False
                        yield field
                    yield Static(id=f"{key}-error", classes="error")
            yield Static(id="general-error", classes="error")
            yield Static(id="about", classes="command")

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        self.query_one("#about", Static).update(plain(hint(self._section, str(event.widget.id))))

    def action_complete(self) -> None:
        """As a shell does. With nothing to add or to choose from, go on to the next field."""
        if isinstance(field := self.focused, Input):
            listed = field.id in ("train", "lines")
            word = field.value.rpartition(",")[2].lstrip() if listed else field.value
            found = sorted(c for c in self._candidates(str(field.id), word) if c.startswith(word))
            if word and found and word not in found:
                field.value = field.value.removesuffix(word) + os.path.commonprefix(found)  # noqa: RUF071
                field.cursor_position = len(field.value)
                shown = "  ".join(re.sub(r".*/(?=.)", "", choice) for choice in found[:12])
                self.query_one("#about", Static).update(plain(shown))
                return
        self.focus_next()

    def _candidates(self, key: str, word: str) -> Iterable[str]:
        workspace = self.app.snapshot.workspace
        if key in ("path", "series"):
            folder = word[: word.rfind("/") + 1]
            with suppress(OSError), os.scandir(self.app.root / os.path.expanduser(folder)) as found:
                return [
                    folder + entry.name + ("/" if entry.is_dir() else "")
                    for entry in found
                    if entry.name.isprintable()
                ]
        if key in NAMES_FROM and workspace:
            return list(getattr(workspace.config, NAMES_FROM[key]))
        if key == "lines":
            return [*CATALOGUE, *(workspace.config.lines if workspace else ())]
        if key == "instrument":
            return [*FORMATS, *(workspace.config.instruments if workspace else ())]
        return {"like": FORMATS, "distribution": DISTRIBUTIONS}.get(key, ())

    def on_input_submitted(self) -> None:
        if not self._saving:
            self._saving = True
            typed = {str(field.id): field.value.strip() for field in self.query(Input)}
            name = typed.pop("name", self._item)
            self.app.attempt(
                lambda: self._save(name, typed),
                self._close,
                lambda error: self._show_faults(name, error),
            )

    def _save(self, name: str, typed: dict[str, str]) -> Saved:
        root, action = self.app.root, "change" if self._existing else "add"
        # Only what was touched, so that an edit made elsewhere in the meantime is kept.
        before = self._first if self._existing else {}
        typed = {key: text for key, text in typed.items() if text != before.get(key, "")}
        settings = parse_typed(typed)
        if settings.get("path") and issubclass(kind := SECTIONS[self._section], Item):
            try:
                kind.files_at(settings["path"], root)
            except InputError as error:
                raise InputError(f"path: {error}".replace(f"{root}/", "")) from None
        workspace = Workspace(root) if (root / WORKSPACE_FILE).exists() else Workspace.create(root)
        getattr(workspace, action)(self._section, name, **settings)
        assignments = (f"{key}={text}" for key, text in typed.items())
        return Saved(name, [action, self._section, name, *assignments])

    def _close(self, saved: Saved) -> None:
        if self.is_active:
            self.dismiss(saved)

    def _show_faults(self, name: str, error: str) -> None:
        """Put each line of an error under the field whose key it starts with, or at the foot."""
        self._saving = False
        if not self.is_active:
            return
        item = re.escape(f"{self._section}.{name}")
        error = error.replace(f"{self.app.root / WORKSPACE_FILE}: ", "")
        faults: dict[str, list[str]] = {}
        for line in re.sub(rf"{item}(\.|: )", "", error).split("\n"):
            key = re.split(r"[.:\[]", line)[0]
            key = key if key in self._first else "general"
            faults.setdefault(key, []).append(line.removeprefix(f"{key}: "))
        for key in *self._first, "general":
            label = self.query_one(f"#{key}-error", Static)
            label.update(plain("\n".join(f"! {line}" for line in faults.get(key, []))))
            label.display = key in faults
        if first := next((key for key in self._first if key in faults), None):
            self.query_one(f"#{first}").focus()
