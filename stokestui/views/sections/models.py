"""A model: what it was trained on, and its losses."""

from functools import cached_property

from rich.table import Table

from stokestui.data.quantities import shown_unit
from stokestui.learning.history import History, read_history
from stokestui.networks.description import Description, read_description
from stokestui.plots.chart import Chart, Series
from stokestui.views.page import Page
from stokestui.views.text import facts, figure, plain, table
from stokestui.views.view import View
from stokestui.workspace.records import Json

NO_EPOCH = "The first epoch has not finished yet."
PUBLISHED_EPOCHS = 50


class ModelView(View):
    @cached_property
    def content(self) -> Json:
        return read_description(self.folder).model_dump(mode="json")

    @cached_property
    def _history(self) -> History:
        return read_history(self.folder)

    def brief(self) -> Page:
        about = (
            plain(f"Epoch {len(self._history)}")
            if self.live
            else model_facts(read_description(self.folder))
        )
        return [[about], [loss_chart(self._history)]] if self._history else [[plain(NO_EPOCH)]]

    def pages(self, choice: str) -> dict[str, Page]:
        pages = {"Losses": self.brief()}
        if self._history:
            about = plain("Losses, and the MAE on the held-out blocks")
            pages["Epochs"] = [[about], [epochs_table(self._history)]]
        return pages | {"Settings": self.settings_page()}


def epochs_table(history: History) -> Table:
    rows = (
        [figure(value, 4) if key != "epoch" else int(value) for key, value in row.items()]
        for row in history
    )
    headings = "Epoch", "Loss", "Validation", "B (G)", "Inclination (deg)", "Azimuth (deg)"
    return table(headings, rows, left=0)


def model_facts(description: Description) -> Table:
    grid, training = description.grid, description.training
    pixels = f"{training.pixels:,} pixels and {training.variants:,} variants"
    errors = (f"{n} {figure(e)} {shown_unit(n)}" for n, e in training.validation_mae.items())
    return facts(
        [
            ("Kind", description.kind),
            ("For", f"{' and '.join(grid.lines)}, at {len(grid.wavelength)} wavelengths"),
            ("Trained on", f"{pixels}, for {epochs_text(description.kind, training.epochs)}"),
            ("Fields seen", " to ".join(map(figure, training.ranges["B"])) + " G"),
            ("Held-out MAE", ", ".join(errors)),
        ]
    )


def epochs_text(kind: str, epochs: int) -> str:
    published = f", where Liu et al. (2020) took {PUBLISHED_EPOCHS}" if kind == "paper-cnn" else ""
    return f"{epochs} epoch{'' if epochs == 1 else 's'}{published}"


def loss_chart(history: History) -> Chart:
    epoch, loss, validation = (
        [row[key] for row in history] for key in ("epoch", "loss", "validation_loss")
    )
    series = [
        Series(epoch, loss, "training", colour="cyan"),
        Series(epoch, validation, "validation", "points", "o", "magenta"),
    ]
    return Chart(series, "epoch", "Loss", height=12, log_y=True)
