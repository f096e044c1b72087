"""A form for one item, with a field for each key of its section."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import DescendantFocus
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from stokestui.base.errors import InputError, describe
from stokestui.base.finding import WORKSPACE_FILE, find_files
from stokestui.settings.files import FORMATS
from stokestui.settings.lines import CATALOGUE
from stokestui.settings.synchrotron import DISTRIBUTIONS
from stokestui.tui.hints import HINTS, hint
from stokestui.tui.screens.dialogs import window
from stokestui.views.text import plain
from stokestui.workspace import Workspace
from stokestui.workspace.edit.typed import as_typed, parse_typed
from stokestui.workspace.schema import SECTIONS

if TYPE_CHECKING:
    from stokestui.tui.app import Application

# These say what to work on or are used most, and come first.
LEADING = (
    "observation",
    "model",
    "train",
    "test",
    "comparison",
    "result",
    "reference",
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
    app: "Application"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("tab", "complete", priority=True),
        Binding("down", "app.focus_next", priority=True),
        Binding("up", "app.focus_previous", priority=True),
    ]

    def __init__(self, section: str, name: str, settings: dict[str, Any], existing: bool) -> None:
        super().__init__()
        self._section, self._existing, self._saving = section, existing, False
        self._fields = SECTIONS[section].model_fields
        keys = [key for key in (*LEADING, *self._fields) if key in self._fields and key in HINTS]
        self._first = {"name": name} | {
            key: as_typed(settings[key], key) if key in settings else "" for key in keys
        }

    def compose(self) -> ComposeResult:
        title = f"Change {self._first['name']}" if self._existing else f"New in {self._section}"
        with window(title, "Enter saves, Tab completes, Esc cancels"):
            with VerticalScroll(can_focus=False):
                for key, text in list(self._first.items())[self._existing :]:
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
                    folder + entry.name + "/" * entry.is_dir()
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
            self.app.attempt(lambda: self._save(typed), self._finish)

    def _save(self, typed: dict[str, str]) -> Saved | str:
        """Returns the error, if there is one."""
        root, name = self.app.root, typed.pop("name", self._first["name"])
        # Only what was touched, so that an edit made elsewhere in the meantime is kept.
        typed = {
            k: text
            for k, text in typed.items()
            if text != (self._first[k] if self._existing else "")
        }
        action = "change" if self._existing else "add"
        try:
            settings = parse_typed(typed)
            if settings.get("path"):
                try:
                    find_files(settings["path"], root)
                except InputError as error:
                    return f"path: {error}".replace(f"{root}/", "")
            workspace = (
                Workspace(root) if (root / WORKSPACE_FILE).exists() else Workspace.create(root)
            )
            getattr(workspace, action)(self._section, name, **settings)
        except (InputError, OSError) as error:
            return (
                describe(error)
                .replace(f"{root / WORKSPACE_FILE}: ", "")
                .replace(f"{self._section}.{name}.", "")
                .replace(f"{self._section}.{name}: ", "")
            )
        return Saved(
            name, [action, self._section, name, *(f"{key}={text}" for key, text in typed.items())]
        )

    def _finish(self, result: Saved | str) -> None:
        self._saving = False
        if not self.is_active:
            return
        if isinstance(result, Saved):
            self.dismiss(result)
            return
        keys = [str(field.id) for field in self.query(Input)]
        faults: dict[str, list[str]] = {}
        for line in result.split("\n"):
            key = re.split(r"[.:\[]", line)[0]
            key = (
                key if key in keys else "name" if "name" in keys and " name " in line else "general"
            )
            faults.setdefault(key, []).append(line.removeprefix(f"{key}: "))
        for key in *keys, "general":
            label = self.query_one(f"#{key}-error", Static)
            label.update(plain("\n".join(f"! {line}" for line in faults.get(key, []))))
            label.display = key in faults
        if first := next((key for key in keys if key in faults), None):
            self.query_one(f"#{first}").focus()
