"""[tables]: synchrotron coefficients, computed or from files."""

from functools import partial
from pathlib import Path
from typing import Self

from pydantic import model_validator

from stokestui import synchrotron  # which loads each of its names on first use
from stokestui.base.files import Paths
from stokestui.base.finding import find_tables
from stokestui.settings.kinds import Names
from stokestui.settings.synchrotron import ORIGIN, Convention, TableSettings
from stokestui.workspace.sections.base import (
    Item,
    Made,
    Offer,
    OfferBasis,
    Outputs,
    Task,
    Worker,
)


class TableItem(TableSettings, Item):
    section = "tables"
    unit = "rows"

    path: Names | None = None
    rho_q: Convention | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path and self.part(TableSettings) != TableSettings().part(TableSettings):
            raise ValueError("tables from a `path` are not computed, and take only `rho_q`")
        if self.rho_q and not self.path:
            raise ValueError("`rho_q` is the sign that the files of a `path` have")
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        return Offer("A table of synchrotron coefficients", "table", {}, then="surrogates")

    @classmethod
    def files_at(cls, path: Paths, root: Path) -> list[Path]:
        return find_tables(path, root)

    def inputs(self, root: Path) -> list[Path]:
        files = find_tables(self.path, root) if self.path else []
        return [
            *files,
            *(filter(Path.is_file, [files[0].with_name(ORIGIN)]) if files else ()),
        ]

    def make(self, task: Task) -> Made:
        if self.path:
            table = task.workspace.table(task.name)
        else:
            table = synchrotron.make_table(
                output=task.folder,
                checkpoint=task.checkpoint,
                threads=task.threads,
                progress=task.progress,
                spread=task.spread,
                **self.part(TableSettings),
            )
        task.write_json("table.json", synchrotron.summarise(table), end="")
        return Made(simulated=False)

    @property
    def parts_a_message(self) -> int:
        return 1

    def worker(self, workspace: Outputs, device: str) -> Worker:
        from stokestui.synchrotron.tables.sampling import table_part

        return partial(table_part, self)
