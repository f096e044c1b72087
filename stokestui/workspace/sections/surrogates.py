"""[surrogates]: networks that stand in for a table of synchrotron coefficients."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from stokestui import residuals, synchrotron  # which load each of their names on first use
from stokestui.base.errors import InputError
from stokestui.base.files import Paths, write_toml
from stokestui.settings.synchrotron import ORIGIN, Convention, SurrogateSettings
from stokestui.synchrotron.surrogate.folders import surrogate_files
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

if TYPE_CHECKING:
    from stokestui.synchrotron.surrogate.approximator import Approximator
    from stokestui.synchrotron.surrogate.scoring import Errors

    Tested = tuple[Approximator, Errors]


class SurrogateItem(SurrogateSettings, Item):
    section = "surrogates"
    algorithm = 2
    unit = "rows"
    summarised = True
    live = True
    typed = TypedKeys(text=("table",))

    table: str | None = None
    path: Annotated[str, Field(min_length=1)] | None = None
    rho_q: Convention | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.table or self.path):
            raise ValueError("give a `table` to train on, or the `path` of a trained surrogate")
        if self.path and self.part(SurrogateSettings) != SurrogateSettings().part(
            SurrogateSettings
        ):
            raise ValueError(
                "a surrogate from a `path` is not trained, and takes only `table` and `rho_q`"
            )
        if self.rho_q and not self.path:
            raise ValueError("`rho_q` is the sign that the networks of a `path` were trained on")
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        settings = {"table": basis.latest("tables")}
        return Offer("A surrogate: a network trained on a table", "surrogate", settings)

    def needs(self) -> list[Need]:
        return named_after_sections(table=self.table)

    def paths(self) -> tuple[str, ...]:
        return (self.path,) if self.path else ()

    @classmethod
    def files_at(cls, path: Paths, root: Path) -> list[Path]:
        return surrogate_files(str(path), root)

    def inputs(self, root: Path) -> list[Path]:
        return self.files_at(self.path, root) if self.path else []

    def make(self, task: Task) -> Made:
        table = task.workspace.table(self.table) if self.table else None
        surrogate, errors = self._copy(task, table) if self.path else self._train(task, table)
        fits, distribution = {}, table.origin.distribution if table else None
        for name, own in errors.items():
            with suppress(InputError):  # a small table has too few held-out rows for a fit
                fits[name] = residuals.fit(100 * own) | {"unit": "%", "simulated": False}
        task.write_json("fit.json", fits)
        with suppress(InputError):  # only a known distribution has exact values to set against it
            task.write_json("ray.json", synchrotron.ray_test(surrogate, distribution=distribution))
        return Made(simulated=False)

    def _train(self, task: Task, table: "synchrotron.Table | None") -> "Tested":
        from stokestui.synchrotron.surrogate.training import held_out_errors, train

        assert table
        surrogate = train(
            table,
            checkpoint=task.checkpoint,
            progress=task.progress,
            **self.part(SurrogateSettings),
        )
        surrogate.save(task.folder)
        return surrogate, held_out_errors(surrogate, table, self)

    def _copy(self, task: Task, table: "synchrotron.Table | None") -> "Tested":
        """The output is a whole copy, so that it loads as any other surrogate's does."""
        from stokestui.synchrotron.surrogate.scoring import errors_within_range, scores_of

        files = self.inputs(task.workspace.root)
        surrogate = synchrotron.load(files[0], self.rho_q)
        for file in files:
            shutil.copyfile(file, task.folder / file.name)
        if isinstance(surrogate, synchrotron.Neurosynchro):
            write_toml(task.folder / ORIGIN, surrogate.description.origin)
        if not table:
            return surrogate, {}
        errors = errors_within_range(surrogate, table)
        scores = {name: score.model_dump() for name, score in scores_of(errors).items()}
        task.write_json("errors.json", {"table": self.table, "errors": scores})
        return surrogate, errors
