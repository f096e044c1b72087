"""[residuals]: mixture fits and KS tests of a table, a comparison or a result's spectra."""

from typing import Self, cast

from pydantic import model_validator

from stokestui.base.finding import find_files
from stokestui.settings import ResidualSettings, SatelliteSettings
from stokestui.settings.kinds import Names
from stokestui.workspace.sections.base import (
    Item,
    Made,
    Need,
    Offer,
    OfferBasis,
    Task,
    TypedKeys,
    named_after_sections,
)
from stokestui.workspace.sections.comparisons import ComparisonItem


class ResidualItem(ResidualSettings, Item):
    section = "residuals"
    algorithm = 4
    unit = "series"
    summarised = True
    typed = TypedKeys(
        text=(
            "comparison",
            "result",
            "column",
            "minus",
            "error",
            "group",
            "split",
            "time",
            "decimal",
        ),
    )

    path: Names | None = None
    comparison: str | None = None
    result: str | None = None
    simulate: SatelliteSettings | None = None
    normalise: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.path, self.comparison, self.result, self.simulate].count(None) != 3:
            raise ValueError("give one of `path`, `comparison`, `result` and `simulate`")
        if self.normalise and not self.needs():
            raise ValueError("`normalise` is for a comparison or a result; name an `error` column")
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        comparison = basis.latest("comparisons")
        settings = {"comparison": comparison, "split": "field" if comparison else None}
        return Offer("Residuals: mixture fits and KS tests", "errors", settings)

    def needs(self) -> list[Need]:
        needs = named_after_sections(comparison=self.comparison, result=self.result)
        return [need._replace(spectra=True) for need in needs]

    def paths(self) -> tuple[str, ...]:
        return self.path or ()

    def make(self, task: Task) -> Made:
        from stokestui.residuals.sources.analysis import fit_table
        from stokestui.residuals.sources.files import open_table
        from stokestui.residuals.sources.geomagnetic import simulate_satellite
        from stokestui.residuals.sources.images import comparison_table, spectra_table

        workspace = task.workspace
        if self.path:
            table = open_table(find_files(self.path, workspace.root), self)
        elif self.simulate:
            table = simulate_satellite(self.simulate)
        elif self.result:
            observation, maps = workspace.observation(self.result), workspace.maps(self.result)
            table = spectra_table(observation, maps, self.normalise)
        else:
            compared = cast(ComparisonItem, workspace.item(str(self.comparison)))
            result, reference = map(workspace.maps, (compared.result, compared.reference))
            table = comparison_table(result, reference, self.normalise, compared)
        fits = fit_table(table, self, task.progress)
        task.write_json("fit.json", fits)
        return Made(any(fit["simulated"] for fit in fits.values()))
