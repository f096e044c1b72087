"""Pages saved as files: tables as CSV, and plots as PNG."""

import csv
import re
from itertools import count
from pathlib import Path

from stokestui.display.text import Sheet
from stokestui.files import replacing
from stokestui.views.page import Page, is_plot


def export(page: Page, folder: Path, title: str) -> list[Path]:
    """Returns the new files. Earlier ones are never replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    stem, written = re.sub(r"[^\w.+-]+", "_", title).strip("_.")[:100], []
    for sheet in (part for row in page for part in row if isinstance(part, Sheet)):
        written.append(_unused(folder, stem, ".csv"))
        with (
            replacing(written[-1]) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file).writerows([_inert(cell) for cell in row] for row in sheet.values)
    if plots := [kept for row in page if (kept := list(filter(is_plot, row)))]:
        from stokestui.plots.figures import figure_of, save

        written.append(_unused(folder, stem, ".png"))
        save(figure_of(plots, [title]), written[-1])
    return written


def _unused(folder: Path, stem: str, suffix: str) -> Path:
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in names if not path.exists())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-].", cell) else cell
