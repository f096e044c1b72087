"""[models]: networks, trained on results or on simulated spectra."""

from typing import Self

from pydantic import model_validator

from stokestui.base.errors import InputError
from stokestui.kernels import devices
from stokestui.settings import EnsembleSettings, TrainSettings
from stokestui.settings.atmospheres import atmosphere_among
from stokestui.settings.fits import AtmosphereName
from stokestui.settings.kinds import Names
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
from stokestui.workspace.sections.observations import simulation


class ModelItem(TrainSettings, Item):
    section = "models"
    algorithm = 3
    by_scan = False
    live = True
    typed = TypedKeys(lists=("train", "lines"))

    train: Names | None = None
    simulate: EnsembleSettings | None = None
    lines: Names | None = None
    atmosphere: AtmosphereName | None = None  # by default that of its labels

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.train is None) == (self.simulate is None):
            raise ValueError("give either results to `train` on, or what to `simulate`")
        if self.lines and self.train:
            raise ValueError("`lines` is for `simulate`; results bring their own")
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        settings = {"train": basis.latest("results")}
        return Offer("A model: a network trained on results", "net", settings, then="results")

    def needs(self) -> list[Need]:
        return [Need("train", name, WITH_MAPS, spectra=True) for name in self.train or ()]

    def paths(self) -> tuple[str, ...]:
        return self.simulate.files() if self.simulate else ()

    def instrument_name(self) -> str | None:
        return str(self.simulate.instrument) if self.simulate else None

    def line_names(self) -> tuple[str, ...] | None:
        return self.lines

    def processor(self, device: str) -> devices.Device | None:
        return devices.foreseen(device, for_network=True)

    def make(self, task: Task) -> Made:
        from stokestui.networks.training import train

        sources = task.workspace.sources(self.train or ())
        if self.simulate:
            drawn = {"atmosphere": self.atmosphere or self.simulate.atmosphere}
            sources = [simulation(task, self.simulate.model_copy(update=drawn), self)]
        for name, (_, maps) in zip(self.train or (), sources, strict=False):
            if self.atmosphere not in (None, found := atmosphere_among(maps)):
                raise InputError(
                    f"{name} has the `atmosphere` {found!r}, which is what it can teach"
                )
        model = train(
            sources,
            checkpoint=task.checkpoint,
            threads=task.threads,
            device=task.device,
            progress=task.progress,
            **self.part(TrainSettings),
        )
        model.save(task.folder)
        return Made(model.description.training.simulated)
