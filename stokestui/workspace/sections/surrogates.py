"""[surrogates]: networks that stand in for a table of synchrotron coefficients."""

from contextlib import suppress

from stokestui import residuals, synchrotron  # which load each of their names on first use
from stokestui.base.errors import InputError
from stokestui.settings.synchrotron import SurrogateSettings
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


class SurrogateItem(SurrogateSettings, Item):
    section = "surrogates"
    algorithm = 2
    unit = "rows"
    summarised = True
    live = True
    typed = TypedKeys(text=("table",))

    table: str

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        settings = {"table": basis.latest("tables")}
        return Offer("A surrogate: a network trained on a table", "surrogate", settings)

    def needs(self) -> list[Need]:
        return named_after_sections(table=self.table)

    def make(self, task: Task) -> Made:
        from stokestui.synchrotron.surrogate.training import held_out_errors, train

        table, fits = task.workspace.table(self.table), {}
        surrogate = train(
            table,
            checkpoint=task.checkpoint,
            progress=task.progress,
            **self.part(SurrogateSettings),
        )
        surrogate.save(task.folder)
        for name, errors in held_out_errors(surrogate, table, self).items():
            with suppress(InputError):  # a small table has too few held-out rows for a fit
                fits[name] = residuals.fit(100 * errors) | {"unit": "%", "simulated": False}
        task.write_json("fit.json", fits)
        with suppress(InputError):  # only a known distribution has exact values to set against it
            task.write_json("ray.json", synchrotron.ray_test(surrogate))
        return Made(simulated=False)
