"""A surrogate: its held-out errors, its losses and its test along a ray."""

from functools import cached_property

from rich.console import Group
from rich.table import Table

from stokestui.learning.history import read_history
from stokestui.synchrotron.surrogate.description import (
    Description,
    SurrogateDescription,
    read_description,
)
from stokestui.synchrotron.surrogate.nn_config import NeurosynchroDescription
from stokestui.views.page import Page, stacked
from stokestui.views.sections.models import NO_EPOCH, loss_chart
from stokestui.views.sections.residuals import ResidualView
from stokestui.views.text import facts, figure, plain, table
from stokestui.views.view import View
from stokestui.workspace.records import Json


class SurrogateView(View):
    @cached_property
    def content(self) -> Json:
        described = read_description(self.folder).model_dump(mode="json")
        return described | {"tested": self._tested} if self._tested else described

    @cached_property
    def _tested(self) -> Json:
        """The errors of a surrogate from a path, if it was given a table."""
        exists = (self.folder / "errors.json").exists()
        return self.workspace.read_json(self.name, "errors.json") if exists else {}

    @cached_property
    def _mixtures(self) -> ResidualView:
        """The fits of its errors, of which a small table gives none."""
        return ResidualView(self.workspace, self.name)

    @cached_property
    def choices(self) -> list[str]:
        return [""] if self.live or not self._mixtures.choices else self._mixtures.choices

    def brief(self) -> Page:
        own = read_description(self.folder)
        page = _errors_page(own) if isinstance(own, SurrogateDescription) else _foreign_page(own)
        return [page[0], [_tested_table(self._tested)], *page[1:]] if self._tested else page

    def pages(self, choice: str) -> dict[str, Page]:
        return self._results(choice) | {"Settings": self.settings_page()}

    def report(self) -> Page:
        return [row for page in self._results("").values() for row in page]

    def _results(self, choice: str) -> dict[str, Page]:
        pages, history = {} if self.live else {"Errors": self.brief()}, read_history(self.folder)
        if history or self.live:
            pages["Losses"] = [[loss_chart(history) if history else plain(NO_EPOCH)]]
        if choice:
            fitted = self._mixtures.pages(choice)
            pages |= {title: fitted[title] for title in ("Histograms", "KS tests", "Fits")}
        if (self.folder / "ray.json").exists():
            ray = self.workspace.read_json(self.name, "ray.json")
            pages["Ray"] = [[part] for part in ray_table(ray).renderables]
        return pages


def surrogate_summary(description: SurrogateDescription) -> Group:
    return stacked(_errors_page(description))


def _scope(description: Description) -> list[tuple[str, str]]:
    ranges = (
        f"{name} {figure(own.range[0])} to {figure(own.range[1])}"
        for name, own in description.inputs.items()
    )
    return [("Electrons", description.distribution or "not stated"), ("For", ", ".join(ranges))]


def _foreign_page(description: NeurosynchroDescription) -> Page:
    trained = "Trained by", f"neurosynchro, on {description.origin.rho_q}'s sign of rho_Q"
    rows = ((own.name, own.maptype, own.out_of_sample) for own in description.results)
    networks = table(("Network", "Mapping", "Beyond its sample"), rows, left=3)
    return [[facts([*_scope(description), trained])], [networks]]


def _tested_table(tested: Json) -> Table:
    rows = (
        (name, *(figure(100 * share, 2) for share in score.values()))
        for name, score in tested["errors"].items()
    )
    return table((f"Error (%) on {tested['table']}", "Median", "95%", "99%", "Worst"), rows)


def _errors_page(description: SurrogateDescription) -> Page:
    rows = f"{description.rows:,} rows, {description.held_out:,} of them held out"
    trained = "Trained on", f"{rows}, for {description.epochs:,} epochs"
    about = facts([*_scope(description), trained])
    return [[about], [errors_table(description)]]


def errors_table(description: SurrogateDescription) -> Table:
    rows = []
    for name, unused in description.unused.items():
        output, score = description.outputs.get(name), description.errors.get(name)
        shares = [100 * share for share in score.model_dump().values()] if score else [None] * 4
        mapping = output.mapping if output else "absent"
        rows.append((name, mapping, *(figure(share, 2) for share in shares), unused))
    headings = "Error (%)", "Mapping", "Median", "95%", "99%", "Worst", "Rows unused"
    return table(headings, rows, left=2)


def ray_table(found: Json) -> Group:
    rows = (
        (s, figure(found["exact"][s], 5), figure(found["surrogate"][s], 5), figure(100 * error, 2))
        for s, error in found["error"].items()
    )
    about = f"{found['samples']:,} samples at {found['nu']:.4g} Hz, in erg/s/cm²/Hz/sr"
    return Group(plain(about), table(("Stokes", "Exact", "Surrogate", "Error (% of I)"), rows))
