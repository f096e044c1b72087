"""The command palette: every action of the screen, and every item."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.dom import DOMNode
from textual.fuzzy import FuzzySearch

from stokestui.tui.screens.workspace import WorkspaceScreen

MAX_HITS = 40
Action = tuple[str, Callable[[], object]]  # a label, and what choosing it does


class Actions(Provider):
    async def discover(self) -> Hits:
        for label, run in self._actions():
            yield DiscoveryHit(Content(label), run, text=label)

    async def search(self, query: str) -> Hits:
        home, search = cast(WorkspaceScreen, self.app.screen_stack[0]), FuzzySearch()
        wanted = query.casefold().removeprefix("go to ")
        names = [name for name in home.app.snapshot.entries if wanted in name.casefold()]
        places: list[Action] = [
            (f"Go to {name}", partial(home.go_to, name)) for name in names[:MAX_HITS]
        ]
        for label, run in [*self._actions(), *places]:
            # Not the provider's own highlighter, which reads brackets in a name as markup.
            if score := search.match(query, label)[0]:
                yield Hit(score, Content(label), run, text=label)

    def _actions(self) -> Iterator[Action]:
        described: dict[str, tuple[DOMNode, Binding]] = {}
        for node, binding, enabled, _ in self.screen.active_bindings.values():
            if enabled and binding.tooltip and binding.action != "command_palette":
                described.setdefault(binding.tooltip, (node, binding))
        for tooltip, (node, binding) in described.items():
            key = self.app.get_key_display(binding)
            yield f"{tooltip} ({key})", partial(self.app.run_action, binding.action, node)
