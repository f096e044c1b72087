"""One self-contained HTML page with a workspace's tables, figures and provenance."""

import base64
import hashlib
import re
from collections import Counter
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
from stokestui.views.digests import HEADINGS, Digest, digest_of, digest_style
from stokestui.views.opening import report_of, view_of, whole_view
from stokestui.views.page import Drawing, Page, is_plot
from stokestui.views.states import entry_facts, settings_facts
from stokestui.views.text import facts
from stokestui.workspace import State, Workspace
from stokestui.workspace.records import Record

MOST_IN_FULL = 20  # items of one section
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
    the page that is replaced, and not drawn again. Over 20 items of one section get their tables
    alone, and if they are results, small maps and one table that compares them.
    """
    path = Path(output or workspace.root / "exports" / "report.html")
    if path.suffix not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    path.parent.mkdir(exist_ok=True)
    workspace = workspace.quiet()  # the page says of each item whether it is stale, and why
    statuses = workspace.status(*names)
    current, title = entries(workspace, statuses, []), escape(workspace.root.resolve().name)
    sizes = Counter(current[name].section for name in statuses)
    crowded = [section for section, size in sizes.items() if size > MOST_IN_FULL]
    links = {name: f'<a href="#i{i}">{escape(name)}</a>' for i, name in enumerate(statuses)}
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}{digest_style() if crowded else ''}</style>",
        f"<h1>{title}</h1><p>Made by stokestui {__version__}.",
    ]
    if crowded:
        parts.append(
            f"<p>The {' and '.join(crowded)} are too many to draw in full. For full figures, name"
            f" up to {MOST_IN_FULL}: <code>stokestui report DIR NAME...</code>"
        )
    if stale := [name for name, status in statuses.items() if status.state == State.STALE]:
        parts.append(
            f"<p><strong>Stale, and shown as last made: {escape(', '.join(stale))}.</strong>"
        )
    earlier = dict(_PICTURE.findall(path.read_text("latin-1"))) if path.is_file() else {}
    progress(0, len(statuses))
    bodies, compared = [], {}
    for index, (name, status) in enumerate(statuses.items()):
        shown = (
            _shown(workspace, name, current[name].section in crowded)
            if status.record
            else Digest([])
        )
        if shown.cells:
            compared[name] = links[name], current[name].state, *shown.cells
        bodies += [
            f'<h2 id="i{index}">{escape(name)}</h2>',
            *_html([[entry_facts(current[name])], *shown.page], earlier),
            shown.pictures,
            _provenance(workspace, name, status.record) if status.record else "",
        ]
        progress(index + 1, len(statuses))
    parts.append(f"<p>{' · '.join(link for name, link in links.items() if name not in compared)}")
    if compared:
        parts.append(_comparing_table(compared.values()))
    write_text(path, "\n".join([*parts, *bodies]) + "\n")
    return path


def _shown(workspace: Workspace, name: str, briefly: bool) -> Digest:
    try:
        if not briefly:
            return Digest(report_of(workspace, name))
        view = view_of(workspace, name)
        digest = digest_of(view)
        if view.name == name:
            return digest
        series = digest_of(whole_view(workspace, name)).page
        return digest._replace(page=[*series, [Text(view.name)], *digest.page])
    except InputError as error:
        return Digest([[Text(f"It cannot be shown: {error}")]])


def _provenance(workspace: Workspace, name: str, record: Record) -> str:
    inputs = list(record.recipe.inputs.items())[:MAX_INPUTS]
    hashes = [(file, f"SHA-256 {digest}") for file, digest in [*inputs, *record.outputs.items()]]
    # The recorded settings: those of a stale item are no longer the file's.
    made_from = settings_facts(workspace.item(name).parse(record.recipe.settings), defaults=True)
    page = [[made_from], [facts([("Program", record.program), *hashes])]]
    return f"<details><summary>Provenance</summary>{''.join(_html(page, {}))}</details>"


def _comparing_table(rows: Iterable[tuple[str, ...]]) -> str:
    """Of cells that are HTML already."""
    head = "<tr><th>Result<th>State" + "".join(f'<th class="right">{text}' for text in HEADINGS)
    body = (
        f"<tr><td>{link}<td>{state}" + "".join(f'<td class="right">{cell}' for cell in cells)
        for link, state, *cells in rows
    )
    return f"<table>{head}{''.join(body)}</table>"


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
