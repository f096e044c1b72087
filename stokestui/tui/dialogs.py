"""Small windows over a screen."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from stokestui.base.errors import InputError
from stokestui.tui.widgets.menus import Menu, MenuRow
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page
from stokestui.views.text import facts, plain


def window(title: str, keys: str) -> Vertical:
    box = Vertical(classes="window")
    box.border_title, box.border_subtitle = Content(plain(title).plain), Content(keys)
    return box


class Reader(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter", "dismiss(False)")]
    KEYS = "Esc closes"

    def __init__(
        self, title: str, page: Callable[[], Page], command: Text | None = None, live: bool = False
    ) -> None:
        super().__init__()
        self._title, self._page, self._command, self._live = title, page, command, live

    def compose(self) -> ComposeResult:
        with window(self._title, self.KEYS):
            yield Picture(self._page())
            if self._command:
                yield Static(self._command, classes="command")

    def on_mount(self) -> None:
        self.query_one(Picture).anchor(self._live)

    def follow(self) -> None:
        if self._live:
            self.query_one(Picture).show(self._page())


class Confirm(Reader):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "dismiss(True)"),
        Binding("n", "dismiss(False)"),
    ]
    KEYS = "Enter confirms, Esc cancels"


class Choose(ModalScreen[int | None]):
    """A menu, which returns the index of the choice."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss(None)")]

    def __init__(self, title: str, labels: Sequence[str], first: int) -> None:
        super().__init__()
        self._title, self._menu = title, Menu(*map(MenuRow, labels))
        self._menu.highlighted = first

    def compose(self) -> ComposeResult:
        with window(self._title, "Enter chooses, Esc cancels"):
            yield self._menu

    def on_option_list_option_selected(self, event: Menu.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Ask(ModalScreen[None]):
    """One line to type. It stays open, and says why, for as long as `accept` refuses it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)")]

    def __init__(self, title: str, about: str, first: str, accept: Callable[[str], None]) -> None:
        super().__init__()
        self._title, self._about, self._first, self._accept = title, about, first, accept

    def compose(self) -> ComposeResult:
        with window(self._title, "Enter accepts, Esc cancels"):
            field = Input(plain(self._first).plain, compact=True, classes="answer")
            field.cursor_blink = False
            yield field
            yield Static(classes="error")
            yield Static(plain(self._about), classes="command")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        try:
            self._accept(event.value.strip())
        except InputError as error:
            label = self.query_one(".error", Static)
            label.update(plain(f"! {error}"))
            label.display = True
        else:
            self.dismiss(None)


def help_page(bindings: Iterable[ActiveBinding], display: Callable[[Binding], str]) -> Page:
    keys: dict[str, list[str]] = {}
    for _, binding, _, _ in bindings:
        if binding.tooltip:
            keys.setdefault(binding.tooltip, []).append(display(binding))
    return [[facts((" ".join(dict.fromkeys(shown)), meaning) for meaning, shown in keys.items())]]
