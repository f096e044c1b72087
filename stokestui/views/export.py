"""Pages saved as files: tables as CSV and LaTeX, and plots as figures."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from stokestui.base.files import write_text
from stokestui.views.page import Drawing, Page, is_plot
from stokestui.views.text import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stokestui.views.maps import MapView

CAVEAT_WIDTH = 60  # characters, which fit above a single plot
_GREEK = (
    "alpha", "beta", "gamma", "delta", "eta", "theta", "kappa", "lambda", "mu", "nu", "pi", "rho",
    "sigma", "tau", "phi", "chi", "psi",
)  # fmt: skip
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {
        "<": "$<$",
        ">": "$>$",
        "±": r"$\pm$",
        "²": "$^2$",
        "×": r"$\times$",
        "−": "$-$",
        "|": r"\textbar{}",
        "▲": "",
        "▼": "",
    }
    # pdfLaTeX stops at a Greek letter in text.
    | {letter: f"$\\{name}$" for letter, name in zip("αβγδηθκλμνπρστφχψ", _GREEK, strict=True)}
)


def export(page: Page, folder: Path, title: str, caveat: str = "", kind: str = "png") -> list[Path]:
    """Save a page in a folder, and return the new files. Earlier ones are never replaced.

    A `caveat` and the page's sentences head the figure and, as a comment, the LaTeX. CSV has no
    place for them, and a `Drawing` takes only the caveat.
    """
    told = [caveat, *(part.plain for row in page for part in row if isinstance(part, Text))]
    notes = [line for text in told for line in textwrap.wrap(text, CAVEAT_WIDTH, max_lines=4)]
    folder.mkdir(parents=True, exist_ok=True)
    stem, written = _stem(title), []
    for sheet in (part for row in page for part in row if isinstance(part, Sheet)):
        written.append(_unused(folder, stem, ".csv"))
        text = io.StringIO()
        csv.writer(text).writerows([_inert(cell) for cell in row] for row in sheet.values)
        write_text(written[-1], text.getvalue())
        written.append(_unused(folder, stem, ".tex"))
        write_text(written[-1], "".join(f"% {note}\n" for note in notes) + _latex(sheet))
    for index, (subject, figure) in enumerate(_figures(page, title, caveat, notes)):
        from stokestui.plots.paper import save

        written.append(_unused(folder, f"{stem}_{subject}" if index else stem, f".{kind}"))
        save(figure, written[-1])
    return written


def _figures(
    page: Page, title: str, caveat: str, notes: list[str]
) -> Iterator[tuple[str, "Figure"]]:
    """Each drawing, and then all the other plots together."""
    for drawing in (part for row in page for part in row if isinstance(part, Drawing)):
        yield drawing.subject, drawing.figure(caveat)
    if plots := [kept for row in page if (kept := list(filter(is_plot, row)))]:
        from stokestui.plots.figures import figure_of

        is_titled = len(plots) == len(plots[0]) == 1 and hasattr(plots[0][0], "title")
        heading = "\n".join(notes if is_titled else [title, *notes])
        yield "plots", figure_of(plots, [heading] if heading else [])


def export_for_sir(view: "MapView", y: int, x: int, folder: Path) -> list[Path]:
    """Save a pixel of an LTE result as SIR's files, in a new folder within this one."""
    from stokestui.sir.pixels import write_pixel

    target = _unused(folder, _stem(f"{view.name} {x} {y} sir"), "")
    return write_pixel(target, view.observation, view.workspace.maps(view.name), x=x, y=y)


def _stem(title: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", title).strip("_.")[:100]


def _latex(sheet: Sheet) -> str:
    """A tabular of the cells as they are shown."""

    def line(cells: Iterable[object]) -> str:
        # The braces keep a leading [ or * from being read as part of the row above.
        return " & ".join(f"{{{str(cell).translate(_LATEX)}}}" for cell in cells) + r" \\"

    head = [line(column.header for column in sheet.columns), r"\hline"] if sheet.show_header else []
    body = map(line, zip(*(column.cells for column in sheet.columns), strict=True))
    columns = "".join(column.justify[0] for column in sheet.columns)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", *head, *body, r"\hline", "\\end{tabular}\n"]
    )


def _unused(folder: Path, stem: str, suffix: str) -> Path:
    names = chain([stem + suffix], (f"{stem}-{number}{suffix}" for number in count(2)))
    return next(folder / name for name in names if not (folder / name).exists())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-].", cell, re.S) else cell
