"""[comparisons]: how well a result agrees with a reference."""

from stokestui.base.finding import find_files
from stokestui.data.quantities import TRAINED
from stokestui.settings import CompareSettings
from stokestui.workspace.sections.base import (
    WITH_MAPS,
    Item,
    Made,
    Need,
    Offer,
    OfferBasis,
    Outputs,
    Task,
    TypedKeys,
)
from stokestui.workspace.sections.models import ModelItem
from stokestui.workspace.sections.observations import ObservationItem
from stokestui.workspace.sections.results import ResultItem


class ComparisonItem(CompareSettings, Item):
    section = "comparisons"
    algorithm = 4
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
        metrics = compare(result, reference, **self.part(CompareSettings))
        if self.hides_training(task.workspace):
            metrics = {name: row | {"scored_trained": None} for name, row in metrics.items()}
        write_metrics(metrics, task.folder)
        return Made(result.simulated or reference.simulated)

    def hides_training(self, workspace: Outputs) -> bool:
        """Whether a side is a network on its training scan, whose maps do not mark its pixels."""
        return any(
            _is_on_training_scan(workspace, name) and TRAINED not in workspace.maps(name)
            for name in (self.result, self.reference)
        )


def _is_on_training_scan(workspace: Outputs, name: str) -> bool:
    result = workspace.item(name)
    if not isinstance(result, ResultItem) or not result.model or result.refine is True:
        return False
    model = workspace.item(result.model)
    labels = model.train or () if isinstance(model, ModelItem) else ()
    scans = (scan for label in labels for scan in workspace.scans(label))
    sources = _sources_of(workspace, name)
    return any(sources & _sources_of(workspace, scan) for scan in scans)


def _sources_of(workspace: Outputs, name: str) -> set[object]:
    """What an observation, or that of a result, is read from, however it is cut and calibrated."""
    item = workspace.item(name)
    if isinstance(item, ResultItem) and item.observation:
        item = workspace.item(item.observation)
    if not isinstance(item, ObservationItem):
        return set()
    if item.simulate:
        return {item.simulate.model_dump_json()}
    return {
        (file.resolve(), item.scan or 0) for file in find_files(item.path or (), workspace.root)
    }
