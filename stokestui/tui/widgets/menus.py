"""Lists to choose from. Their cursor is a character too, since Textual's own is only a colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual.binding import Binding, BindingType
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import OptionList

from stokestui.jobs import Entry
from stokestui.views.states import COLOURS
from stokestui.views.text import plain

STATE_WIDTH = 8


@dataclass
class MenuRow(Visual):
    """One option. It knows its height without being drawn, so that a long list is quick."""

    label: str
    state: str | None = None
    heading: str = ""  # on a line above it

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return 2 if self.heading else 1

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        chosen = bool(style.bold)  # as style.tcss marks the highlighted option
        state = "" if self.state is None else self.state.rjust(STATE_WIDTH)
        name = plain(f"{'>' if chosen else ' '} {self.label}")
        if (room := width - len(state)) < len(name):  # names often differ only in their ends
            name = plain(f"{name.plain[: room // 2]}…{name.plain[1 - (room + 1) // 2 :]}")
        name.truncate(room, pad=True)
        colour = RichStyle(color=None if chosen else COLOURS.get(state.strip()))
        row = Strip([Segment(name.plain), Segment(state, colour)]).apply_style(
            RichStyle(reverse=chosen)
        )
        heading = Strip([Segment(self.heading.ljust(width), RichStyle(bold=True))])
        lines = [heading, row] if self.heading else [row]
        return [line.apply_style(style.rich_style) for line in lines]


class Menu(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "cursor_down"), Binding("k", "cursor_up")]


class ItemList(OptionList, inherit_bindings=False):
    """The workspace's items under their sections. Enter is left to the screen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False, tooltip="Select the next item"),
        Binding("up,k", "move(-1)", show=False, tooltip="Select the previous item"),
        Binding("pagedown", "page_down", show=False),
        Binding("pageup", "page_up", show=False),
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
    ]
    _entries: Sequence[Entry] = ()

    @property
    def selected(self) -> Entry | None:
        return None if self.highlighted is None else self._entries[self.highlighted]

    def fill(self, entries: Sequence[Entry]) -> None:
        """Show these. The cursor stays on its item or, if that has gone, in its place."""
        selected, place, top = self.selected, self.highlighted or 0, self.scroll_y
        self._entries = entries
        firsts = {entry.section: entry for entry in reversed(entries)}
        rows = [
            MenuRow(
                entry.name, entry.state, entry.section if entry is firsts[entry.section] else ""
            )
            for entry in entries
        ]
        if rows != [option.prompt for option in self.options]:
            self.clear_options().add_options(rows)  # set_options([]) would not redraw
            self.scroll_y = top
            if not (selected and self.select(selected.name, selected.section)):
                self.highlighted = place

    def select(self, name: str, section: str) -> bool:
        """Move the cursor to an item, and say whether it is listed."""
        for index, entry in enumerate(self._entries):
            if (entry.name, entry.section) == (name, section):
                self.highlighted = index
                return True
        return False

    def action_move(self, by: int) -> None:
        """Unlike Textual's own keys, it stops at either end."""
        self.highlighted = (self.highlighted or 0) + by
