"""A surrogate: its held-out errors, its losses and its test along a ray."""

from functools import cached_property

from rich.console import Group
from rich.table import Table

from stokestui.learning.history import read_history
from stokestui.synchrotron.surrogate.description import SurrogateDescription, read_description
from stokestui.views.page import Page, stacked
from stokestui.views.sections.models import NO_EPOCH, loss_chart
from stokestui.views.sections.residuals import ResidualView
from stokestui.views.text import facts, figure, plain, table
from stokestui.views.view import View
from stokestui.workspace.records import Json


class SurrogateView(View):
    @cached_property
    def content(self) -> Json:
        return read_description(self.folder).model_dump(mode="json")

    @cached_property
    def _mixtures(self) -> ResidualView:
        """The fits of its errors, of which a small table gives none."""
        return ResidualView(self.workspace, self.name)

    @cached_property
    def choices(self) -> list[str]:
        return [""] if self.live or not self._mixtures.choices else self._mixtures.choices

    def brief(self) -> Page:
        return _errors_page(read_description(self.folder))

    def pages(self, choice: str) -> dict[str, Page]:
        return self._results(choice) | {"Settings": self.settings_page()}

    def report(self) -> Page:
        return [row for page in self._results("").values() for row in page]

    def _results(self, choice: str) -> dict[str, Page]:
        pages, history = {} if self.live else {"Errors": self.brief()}, read_history(self.folder)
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


def _errors_page(description: SurrogateDescription) -> Page:
    ranges = (
        f"{name} {figure(own.range[0])} to {figure(own.range[1])}"
        for name, own in description.inputs.items()
    )
    rows = f"{description.rows:,} rows, {description.held_out:,} of them held out"
    about = facts(
        [
            ("Electrons", description.distribution or "not stated"),
            ("For", ", ".join(ranges)),
            ("Trained on", f"{rows}, for {description.epochs:,} epochs"),
        ]
    )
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
