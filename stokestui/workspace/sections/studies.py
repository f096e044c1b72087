"""[studies]: cross-validation of networks, or their transfer between sets of results."""

from typing import Self

from pydantic import Field, model_validator

from stokestui.base.files import write_text
from stokestui.kernels import devices
from stokestui.settings import StudySettings
from stokestui.settings.kinds import Names
from stokestui.workspace.sections.base import (
    WITH_MAPS,
    Item,
    Made,
    Need,
    Offer,
    OfferBasis,
    Outputs,
    Sources,
    Task,
    TypedKeys,
    Worker,
)


class StudyItem(StudySettings, Item):
    section = "studies"
    algorithm = 4
    unit = ""
    by_scan = False
    summarised = True
    live = True
    typed = TypedKeys(lists=("models", "never_alone"))

    train: dict[str, Names]
    test: dict[str, Names] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_sets(self) -> Self:
        self.check_sets(list(self.train), list(self.test))
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        result = basis.latest("results")
        settings = {"train": {"first": [result]} if result else None}
        return Offer("A study: cross-validation or transfer", "folds", settings)

    def needs(self) -> list[Need]:
        return [
            Need(f"{key}.{label}", name, WITH_MAPS, spectra=True)
            for key, sets in (("train", self.train), ("test", self.test))
            for label, names in sets.items()
            for name in names
        ]

    def processor(self, device: str) -> devices.Device | None:
        return devices.foreseen(device, for_network=True)

    def make(self, task: Task) -> Made:
        from stokestui.evaluation.studies import runs_csv, study

        found = study(
            _opened(self.train, task.workspace),
            _opened(self.test, task.workspace),
            checkpoint=task.checkpoint,
            threads=task.threads,
            device=task.device,
            progress=task.progress,
            spread=task.spread,
            **self.part(StudySettings),
        )
        task.write_json("study.json", found)
        write_text(task.folder / "study.csv", runs_csv(found["runs"]))
        return Made(found["simulated"])

    @property
    def parts_a_message(self) -> int:
        return 1

    def worker(self, workspace: Outputs, device: str) -> Worker:
        from stokestui.evaluation.studies import run_experiment

        # The sets are opened for each model, so that an idle worker holds no maps.
        return lambda experiment: run_experiment(
            experiment,
            _opened(self.train, workspace),
            _opened(self.test, workspace),
            self,
            threads=1,
            device=device,
        )


def _opened(sets: dict[str, Names], workspace: Outputs) -> dict[str, Sources]:
    return {label: workspace.sources(names) for label, names in sets.items()}
