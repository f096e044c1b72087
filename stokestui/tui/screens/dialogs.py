"""Small windows over a screen."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.widgets import Static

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

    def __init__(self, question: str, page: Page, command: Text) -> None:
        super().__init__("Confirm", lambda: [[plain(question, "bold")], *page], command)


class Choose(ModalScreen[int | None]):
    """A menu. Its cursor is a character too, since Textual's own is only a colour."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss(None)"),
        Binding("enter", "choose"),
        Binding("down,j", "step(1)", priority=True),
        Binding("up,k", "step(-1)", priority=True),
    ]

    def __init__(self, title: str, choices: Sequence[str], first: int = 0) -> None:
        super().__init__()
        self._title, self._choices, self._cursor = title, choices, first

    def compose(self) -> ComposeResult:
        with window(self._title, "Enter chooses, Esc cancels"):
            yield Picture()

    def on_mount(self) -> None:
        self.action_step(0)
        self.call_after_refresh(self.action_step, 0)  # once it has a size to scroll in

    def action_step(self, by: int) -> None:
        self._cursor = (self._cursor + by) % len(self._choices)
        lines = (
            plain(f"> {choice} ", "reverse") if index == self._cursor else plain(f"  {choice}")
            for index, choice in enumerate(self._choices)
        )
        picture = self.query_one(Picture)
        picture.show([[Text("\n", no_wrap=True, overflow="ellipsis").join(lines)]])
        picture.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False)

    def action_choose(self) -> None:
        self.dismiss(self._cursor)


def help_page(bindings: Iterable[ActiveBinding], display: Callable[[Binding], str]) -> Page:
    keys: dict[str, list[str]] = {}
    for _, binding, _, _ in bindings:
        if binding.tooltip:
            keys.setdefault(binding.tooltip, []).append(display(binding))
    return [[facts((" ".join(shown), meaning) for meaning, shown in keys.items())]]
