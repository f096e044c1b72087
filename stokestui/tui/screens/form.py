"""A form for one item, with a field for each key of its section."""

import os
import re
from collections.abc import Container, Iterable, Mapping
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
from stokestui.tui.groups import groups_of, is_rare
from stokestui.tui.hints import hint
from stokestui.tui.session import Session
from stokestui.views.text import plain
from stokestui.workspace import Workspace
from stokestui.workspace.edit.foresight import FRAME_KEYS, atmosphere_of, check_frame
from stokestui.workspace.edit.typed import as_typed, parse_typed
from stokestui.workspace.schema import SECTIONS, Config
from stokestui.workspace.sections import Item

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
        Binding("ctrl+r", "toggle_rare", priority=True),
        Binding("down", "app.focus_next", priority=True),
        Binding("up", "app.focus_previous", priority=True),
    ]

    def __init__(
        self, section: str, name: str, settings: Mapping[str, object], existing: bool
    ) -> None:
        super().__init__()
        self._section, self._item, self._existing, self._saving = section, name, existing, False
        self._fields = SECTIONS[section].model_fields
        self._groups, self._shows_rare = groups_of(section), False
        keys = [key for group in self._groups.values() for key in group]
        self._first = ({} if existing else {"name": name}) | {
            key: as_typed(settings[key], key) if key in settings else "" for key in keys
        }

    def compose(self) -> ComposeResult:
        title = f"Change {self._item}" if self._existing else f"New in {self._section}"
        with window(title, "Enter saves, Tab completes, Esc cancels"):
            with VerticalScroll(can_focus=False):
                if not self._existing:
                    yield from self._field("name")
                for number, (heading, keys) in enumerate(self._groups.items()):
                    yield Static(plain(heading), id=f"group-{number}", classes="heading")
                    for key in keys:
                        yield from self._field(key)
            yield Static(id="general-error", classes="error")
            yield Static(id="rare", classes="command")
            yield Static(id="about", classes="command")

    def _field(self, key: str) -> ComposeResult:
        field = Input(plain(self._first[key]).plain, self._default(key), id=key, compact=True)
        field.cursor_blink = False
        yield Horizontal(Label(key), field, id=f"{key}-row", classes="field")
        yield Static(id=f"{key}-error", classes="error")

    def _default(self, key: str) -> str:
        default = self._fields[key].default if key in self._fields else None
        return as_typed(default) if isinstance(default, int | float | str) else ""

    def on_mount(self) -> None:
        self._show_keys()

    def _typed(self) -> dict[str, str]:
        return {str(field.id): field.value.strip() for field in self.query(Input)}

    def on_input_changed(self) -> None:
        """An empty `atmosphere` is that of the model or the labels, if there are any."""
        if "atmosphere" in self._first and (workspace := self.app.snapshot.workspace):
            given = {key: text for key, text in self._typed().items() if key != "atmosphere"}
            found = atmosphere_of(workspace.config, parse_typed(given))
            self.query_one("#atmosphere", Input).placeholder = plain(found).plain

    def action_toggle_rare(self) -> None:
        self._shows_rare = not self._shows_rare
        self._show_keys()

    def _show_keys(self, faulty: Container[str] = ()) -> None:
        """A rare key is hidden, unless it has a value or a fault."""
        unused = [
            key
            for key, text in self._typed().items()
            if is_rare(self._section, key) and not (text or self._first[key] or key in faulty)
        ]
        hidden = [] if self._shows_rare else unused
        for number, keys in enumerate(self._groups.values()):
            self.query_one(f"#group-{number}").display = not set(keys).issubset(hidden)
            for key in keys:
                self.query_one(f"#{key}-row").display = key not in hidden
        if self.focused and self.focused.id in hidden:
            self.query(Input).first().focus()
        label, verb = self.query_one("#rare", Static), "hides" if self._shows_rare else "shows"
        label.update(plain(f"Ctrl+R {verb} the rarer keys: {', '.join(unused)}"))
        label.display = bool(unused)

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
            typed = self._typed()
            name = typed.pop("name", self._item)
            self.app.attempt(
                lambda: self._save(name, typed),
                self._close,
                lambda error: self._show_faults(name, error),
            )

    def _save(self, name: str, typed: dict[str, str]) -> Saved:
        root, action = self.app.root, "change" if self._existing else "add"
        # Only what was touched, so that an edit made elsewhere in the meantime is kept.
        before, whole = self._first if self._existing else {}, parse_typed(typed)
        typed = {key: text for key, text in typed.items() if text != before.get(key, "")}
        settings = parse_typed(typed)
        if settings.get("path") and issubclass(kind := SECTIONS[self._section], Item):
            try:
                kind.files_at(settings["path"], root)
            except InputError as error:
                raise InputError(f"path: {error}".replace(f"{root}/", "")) from None
        if self._section == "observations" and typed.keys() & FRAME_KEYS:
            known = self.app.snapshot.workspace
            check_frame(root, known.config if known else Config(), name, whole)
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
            key = re.split(r"[.:\[]| = ", line)[0]
            key = key if key in self._first else "general"
            faults.setdefault(key, []).append(line.removeprefix(f"{key}: "))
        for key in *self._first, "general":
            label = self.query_one(f"#{key}-error", Static)
            label.update(plain("\n".join(f"! {line}" for line in faults.get(key, []))))
            label.display = key in faults
        self._show_keys(faults)
        if first := next((key for key in self._first if key in faults), None):
            self.query_one(f"#{first}").focus()
