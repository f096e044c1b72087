"""The pages of a coefficient table and of a surrogate."""

from collections.abc import Sequence

from stokestui.learning.history import read_history
from stokestui.synchrotron.surrogate.description import read_description
from stokestui.views.items import ResidualView
from stokestui.views.page import Page
from stokestui.views.summaries import synchrotron
from stokestui.views.summaries.items import loss_chart
from stokestui.views.summaries.settings import settings_facts
from stokestui.views.summaries.text import plain
from stokestui.workspace import Workspace
from stokestui.workspace.staging import Stage


class TableView:
    choices: Sequence[str] = [""]

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._summary = workspace.read_json(name, "table.json")

    def pages(self, choice: str) -> dict[str, Page]:
        summary = self._summary
        pages: dict[str, Page] = {
            "Summary": [[synchrotron.table_facts(summary)], [synchrotron.ranges_table(summary)]]
        }
        if slowest := synchrotron.slowest_table(summary):
            pages["Time"] = [[slowest], synchrotron.time_charts(summary)]
        return pages


class SurrogateView:
    def __init__(self, workspace: Workspace, name: str, live: bool = False) -> None:
        folder = Stage(workspace.outputs, name).checkpoint if live else workspace.output(name)
        self._item, self._history = workspace.item(name), read_history(folder)
        self._description = None if live else read_description(folder)
        self._mixtures = None if live else ResidualView(workspace, name)
        self._ray = (
            workspace.read_json(name, "ray.json") if (folder / "ray.json").exists() else None
        )
        self.choices: Sequence[str] = (self._mixtures and self._mixtures.choices) or [""]

    def pages(self, choice: str) -> dict[str, Page]:
        pages: dict[str, Page] = {}
        if own := self._description:
            pages["Errors"] = [[synchrotron.surrogate_facts(own)], [synchrotron.errors_table(own)]]
        waiting = plain("The first epoch has not finished yet.")
        pages["Losses"] = [[loss_chart(self._history) if self._history else waiting]]
        if self._mixtures and choice:
            fitted = self._mixtures.pages(choice)
            pages |= {title: fitted[title] for title in ("Histograms", "KS tests", "Fits")}
        if self._ray:
            pages["Ray"] = [[part] for part in synchrotron.ray_table(self._ray).renderables]
        return pages | {"Settings": [[settings_facts(self._item, defaults=True)]]}
