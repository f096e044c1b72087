"""The command palette: every action of the screen, and every item."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.dom import DOMNode
from textual.fuzzy import FuzzySearch

if TYPE_CHECKING:
    from stokestui.tui.app import Application

MAX_HITS = 40


class Actions(Provider):
    async def discover(self) -> Hits:
        for label, run in self._actions():
            yield DiscoveryHit(Content(label), run, text=label)

    async def search(self, query: str) -> Hits:
        app, search = cast("Application", self.app), FuzzySearch()
        names = [
            name
            for name in app.entries
            if query.casefold().removeprefix("go to ") in name.casefold()
        ]
        places: list[tuple[str, Callable[[], object]]] = [
            (f"Go to {name}", partial(app.frame.go_to, name)) for name in names[:MAX_HITS]
        ]
        for label, run in [*self._actions(), *places]:
            # Not the provider's own highlighter, which reads brackets in a name as markup.
            if score := search.match(query, label)[0]:
                yield Hit(score, Content(label), run, text=label)

    def _actions(self) -> Iterator[tuple[str, Callable[[], object]]]:
        described: dict[str, tuple[DOMNode, Binding]] = {}
        for node, binding, enabled, _ in self.screen.active_bindings.values():
            if enabled and binding.tooltip and binding.action != "command_palette":
                described.setdefault(binding.tooltip, (node, binding))
        for tooltip, (node, binding) in described.items():
            key = self.app.get_key_display(binding)
            yield f"{tooltip} ({key})", partial(self.app.run_action, binding.action, node)
