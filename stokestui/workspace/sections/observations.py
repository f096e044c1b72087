"""[observations]: Stokes spectra, from files or from the simulator."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from stokestui.base.validation import Keys
from stokestui.settings import ReadSettings, SimulateSettings
from stokestui.settings.files import expanded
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

if TYPE_CHECKING:
    from stokestui.simulation.simulator import Simulation


class ObservationItem(ReadSettings, Item):
    section = "observations"
    algorithm = 2
    typed = TypedKeys(
        text=("series", "instrument"),
        lists=("lines", "axes"),
        files=("series", "psf", "wavelength", "cavity"),
    )

    path: Names | None = None
    series: Annotated[str, Field(min_length=1)] | None = None
    simulate: SimulateSettings | None = None
    lines: Names | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.path, self.series, self.simulate].count(None) != 2:
            raise ValueError("give one of `path`, `series` and `simulate`")
        if self.simulate and (self.instrument or self.axes or self.wavelength or self.scan):
            raise ValueError(
                "`instrument`, `axes`, `wavelength` and `scan` are for files; see the keys of"
                " `simulate`"
            )
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        return Offer("An observation: Stokes spectra", "scan", {}, then="results")

    def cannot_meet(self, need: Need) -> str | None:
        fault = "is an observation, and only a simulated one has maps; name a result"
        return fault if need.sections == WITH_MAPS and not self.simulate else None

    def paths(self) -> tuple[str, ...]:
        return (
            *(self.path or ()),
            *self.files(),
            *(self.simulate.files() if self.simulate else ()),
        )

    def instrument_name(self) -> str | None:
        choice = self.simulate.instrument if self.simulate else self.instrument
        return str(choice) if choice else None

    def line_names(self) -> tuple[str, ...] | None:
        return self.lines

    def make(self, task: Task) -> Made:
        from stokestui.instruments.formats.generic import write_generic

        if self.simulate:
            simulated, truth = simulation(task, self.simulate, self)
            write_generic(simulated.cube, task.folder / "spectra.fits", task.threads, task.progress)
            observation = task.workspace.observation(task.name, task.folder)
            observation.aligned(truth, task.name).write(task.folder / "maps.fits")
        else:
            observation = task.workspace.observation(task.name)
        task.write_json("observation.json", observation.summary(), end="")
        return Made(observation.simulated, observation.calibration())


def simulation(task: Task, settings: SimulateSettings, item: Item) -> "Simulation":
    """What a `simulate` table describes, with the workspace's instruments, lines and files."""
    from stokestui.simulation.simulator import simulate

    lines = item.anchored_lines(task.workspace.root, task.instrument.lines)
    given: Keys = settings.model_dump() | {"instrument": task.instrument, "lines": lines}
    if isinstance(settings.psf, str):
        given["psf"] = str(task.workspace.root / expanded(settings.psf))
    return simulate(**given)
