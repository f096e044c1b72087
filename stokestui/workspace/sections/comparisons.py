"""[comparisons]: how well a result agrees with a reference."""

from stokestui.settings import CompareSettings
from stokestui.workspace.sections.base import (
    WITH_MAPS,
    Item,
    Made,
    Need,
    Offer,
    OfferBasis,
    Task,
    TypedKeys,
)
from stokestui.workspace.sections.results import ResultItem


class ComparisonItem(CompareSettings, Item):
    section = "comparisons"
    algorithm = 2
    summarised = True
    typed = TypedKeys(text=("result", "reference"))

    result: str
    reference: str

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        result = basis.latest("results")
        observed = {n: i.observation for n, i in basis.items.items() if isinstance(i, ResultItem)}
        others = (n for n in observed if result and n != result and observed[n] == observed[result])
        settings = {"result": result, "reference": next(others, None)}
        return Offer("A comparison of two results", "score", settings, then="residuals")

    def needs(self) -> list[Need]:
        return [
            Need("result", self.result, WITH_MAPS),
            Need("reference", self.reference, WITH_MAPS),
        ]

    def make(self, task: Task) -> Made:
        from stokestui.evaluation.metrics import compare, write_metrics

        result, reference = map(task.workspace.maps, (self.result, self.reference))
        write_metrics(compare(result, reference, **self.part(CompareSettings)), task.folder)
        return Made(result.simulated or reference.simulated)
