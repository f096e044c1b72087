"""Shows a page of tables and plots."""

from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from stokestui.views.page import Page, laid_out


class Picture(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(self, page: Page = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.page, self.lines = page, list[Strip]()

    def show(self, page: Page) -> None:
        """Only the lines that differ are sent to the terminal."""
        self.page, (width, height) = page, self.scrollable_content_region.size
        if not width:
            return
        console, encoding = self.app.console, "ascii" if self.app.has_class("ascii") else "utf-8"
        options = replace(console.options.update(width=width), encoding=encoding)
        lines = laid_out(page, console, options, height)
        before, self.lines = self.lines, [Strip(line, width if line else 0) for line in lines]
        if len(before) != len(self.lines) or self.virtual_size.width != width:
            self.virtual_size = Size(width, len(self.lines))
            self.refresh()
            return
        for index, (old, new) in enumerate(zip(before, self.lines, strict=True)):
            if old != new:
                self.refresh_line(index)

    def on_resize(self) -> None:
        if self.is_attached:
            self.show(self.page)

    def render_line(self, y: int) -> Strip:
        row, width = y + self.scroll_offset.y, self.size.width
        line = self.lines[row] if row < len(self.lines) else Strip([], 0)
        return line.adjust_cell_length(width).apply_style(self.rich_style)
