"""One self-contained HTML page with a workspace's tables, figures and provenance."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Group
from rich.table import Table
from rich.text import Text

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, write_text
from stokestui.base.parallel import Progress, silent
from stokestui.base.version import __version__
from stokestui.jobs import entries
from stokestui.plots.figures import figure_of
from stokestui.plots.paper import png_of
from stokestui.views.opening import report_of
from stokestui.views.page import Drawing, Page, Row, is_plot
from stokestui.views.states import entry_facts, settings_facts
from stokestui.views.text import facts
from stokestui.workspace import State, Workspace

MAX_INPUTS = 10  # listed for one item; record.toml has them all
_PICTURE = re.compile(r'data-key="(\w+)" src="data:image/png;base64,([A-Za-z0-9+/=]+)">')
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .1em .7em; text-align: left; overflow-wrap: anywhere }
th { border-bottom: 1px solid } .right { text-align: right } caption { text-align: left }
p { white-space: pre-line }
img { max-width: 100%; display: block } h2 { border-top: 1px solid #bbb; padding-top: .7em }
"""


@checked_keywords
def report(
    workspace: Workspace, *names: str, output: PathLike | None = None, progress: Progress = silent
) -> Path:
    """Write one HTML page on the named items of a workspace, or on all, and return its path.

    `output` is by default exports/report.html in the workspace. `progress` is called with the
    number of items drawn and their total. The maps of a result that has not changed are taken from
    the page that is replaced, and not drawn again.
    """
    path = Path(output or workspace.root / "exports" / "report.html")
    if path.suffix not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    path.parent.mkdir(exist_ok=True)
    workspace = workspace.quiet()  # the page says of each item whether it is stale, and why
    statuses = workspace.status(*names)
    current, title = entries(workspace, statuses, []), escape(workspace.root.resolve().name)
    links = (f'<a href="#i{index}">{escape(name)}</a>' for index, name in enumerate(statuses))
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}</style><h1>{title}</h1><p>Made by stokestui {__version__}.",
        f"<p>{' · '.join(links)}",
    ]
    if stale := [name for name, status in statuses.items() if status.state == State.STALE]:
        parts.append(
            f"<p><strong>Stale, and shown as last made: {escape(', '.join(stale))}.</strong>"
        )
    earlier = dict(_PICTURE.findall(path.read_text("latin-1"))) if path.is_file() else {}
    progress(0, len(statuses))
    for index, (name, status) in enumerate(statuses.items()):
        page: list[Row] = [[entry_facts(current[name])]]
        if record := status.record:
            try:
                page += report_of(workspace, name)
            except InputError as error:
                page.append([Text(f"It cannot be shown: {error}")])
            inputs = list(record.recipe.inputs.items())[:MAX_INPUTS]
            hashes = [
                (file, f"SHA-256 {digest}") for file, digest in [*inputs, *record.outputs.items()]
            ]
            # The recorded settings: those of a stale item are no longer the file's.
            made_from = settings_facts(
                workspace.item(name).parse(record.recipe.settings), defaults=True
            )
            provenance = [[made_from], [facts([("Program", record.program), *hashes])]]
            details = (
                f"<details><summary>Provenance</summary>{''.join(_html(provenance, {}))}</details>"
            )
        else:
            details = ""
        parts += [f'<h2 id="i{index}">{escape(name)}</h2>', *_html(page, earlier), details]
        progress(index + 1, len(statuses))
    write_text(path, "\n".join(parts) + "\n")
    return path


def _html(page: Page, earlier: Mapping[str, str]) -> Iterator[str]:
    """`earlier` holds pictures by their keys."""
    for row in page:
        for part in row:
            if isinstance(part, Group):
                yield from _html([part.renderables], earlier)
            elif isinstance(part, Table):
                yield _table(part)
            elif isinstance(part, Text):
                yield f"<p>{escape(part.plain)}</p>"
            elif isinstance(part, Drawing):
                yield _drawing(part, earlier)
        if plots := list(filter(is_plot, row)):
            subject = "; ".join(getattr(plot, "title", "chart") for plot in plots)
            yield _picture(subject, _encoded(figure_of([plots], []), 80))


def _drawing(drawing: Drawing, earlier: Mapping[str, str]) -> str:
    facts = f"{__version__} {drawing.subject} {drawing.version}"
    key = hashlib.sha256(facts.encode()).hexdigest() if drawing.version else ""
    return _picture(drawing.subject, earlier.get(key) or _encoded(drawing.figure("")), key)


def _encoded(figure: Figure, dpi: int | None = None) -> str:
    return base64.b64encode(png_of(figure, dpi)).decode()


def _picture(subject: str, png: str, key: str = "") -> str:
    return f'<img alt="{escape(subject)}" data-key="{key}" src="data:image/png;base64,{png}">'


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        pairs = zip(table.columns, cells, strict=True)
        return "<tr>" + "".join(
            f'<{tag} class="{c.justify}">{escape(str(cell))}' for c, cell in pairs
        )

    caption = escape(str(table.title or table.caption or ""))
    head = row("th", [column.header for column in table.columns]) if table.show_header else ""
    body = (
        row("td", cells) for cells in zip(*(column.cells for column in table.columns), strict=True)
    )
    return f"<table><caption>{caption}</caption>{head}{''.join(body)}</table>"
