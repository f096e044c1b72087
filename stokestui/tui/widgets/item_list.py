"""The items under their sections. Only the visible lines are drawn, so any number is quick."""

from collections.abc import Iterable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from stokestui.jobs import Entry
from stokestui.views.states import COLOURS
from stokestui.views.text import plain


class ItemList(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False, tooltip="Select the next item"),
        Binding("up,k", "move(-1)", show=False, tooltip="Select the previous item"),
        Binding("pagedown", "move(20)", show=False),
        Binding("pageup", "move(-20)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("end", "move(1000000)", show=False),
    ]

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Entry | str] = []  # a string is a section's heading
        self._places: list[int] = []  # of the entries among the rows
        self._cursor = 0

    @property
    def selected(self) -> Entry | None:
        row = self._rows[self._places[self._cursor]] if self._places else None
        return row if isinstance(row, Entry) else None

    def fill(self, entries: Iterable[Entry]) -> None:
        selected, before, self._rows, section = self.selected, self._rows, [], ""
        for entry in entries:
            self._rows += [entry.section] * (entry.section != section) + [entry]
            section = entry.section
        self._places = [place for place, row in enumerate(self._rows) if isinstance(row, Entry)]
        self._cursor = max(min(self._cursor, len(self._places) - 1), 0)
        self.virtual_size = Size(0, len(self._rows))
        if selected:
            self.select(selected.name, selected.section)
        if [row[:3] for row in before] != [row[:3] for row in self._rows]:
            self.refresh()

    def select(self, name: str, section: str) -> bool:
        for cursor, place in enumerate(self._places):
            if self._rows[place][:2] == (name, section):
                self.action_move(cursor - self._cursor)
                return True
        return False

    def action_move(self, by: int) -> None:
        cursor = max(min(self._cursor + by, len(self._places) - 1), 0)
        if cursor != self._cursor:
            self._cursor = cursor
            self.scroll_to_region(
                Region(0, self._places[cursor] - 1, 1, 2), animate=False, immediate=True
            )
            self.refresh()
            self.post_message(self.Moved())

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (place := offset.y + self.scroll_offset.y) in self._places:
            self.action_move(self._places.index(place) - self._cursor)

    def render_line(self, y: int) -> Strip:
        place, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        row = self._rows[place] if place < len(self._rows) else ""
        if isinstance(row, str):
            segments = [Segment(row.ljust(width), Style(bold=True))]
        else:
            chosen = place == self._places[self._cursor]
            name = plain(f"{'>' if chosen else ' '} {row.name}")
            if (room := width - 8) < len(name):  # names often differ only in their ends
                name = plain(f"{name.plain[: room // 2]}…{name.plain[1 - (room + 1) // 2 :]}")
            name.truncate(room, pad=True)
            colour = None if chosen else COLOURS.get(row.state)
            segments = [
                Segment(name.plain, Style(reverse=chosen)),
                Segment(row.state.rjust(8), Style(color=colour, reverse=chosen)),
            ]
        return Strip(segments).apply_style(self.rich_style)
