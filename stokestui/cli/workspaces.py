"""Commands that read a workspace."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from stokestui.base.errors import InputError, suggestion
from stokestui.cli import options
from stokestui.cli.output import show, show_entries, show_json, tell, watching
from stokestui.jobs import Board, entries
from stokestui.views.states import entry_facts
from stokestui.workspace import Workspace

app = Typer()
FolderAndName = Annotated[list[str], Argument(metavar="[DIR] NAME")]
Limits = Annotated[
    str | None, Option(metavar="LOW:HIGH", help="Of a map's colour bar; one number is ± that.")
]


@app.command()
def status(
    folder: options.Folder = options.HERE,
    names: options.Names = None,
    as_json: options.Json = False,
) -> None:
    """Show which items are done, and why any is stale."""
    workspace = options.open_workspace(folder, "status")
    statuses = workspace.status(*names or [])
    current = entries(workspace, statuses, Board(workspace).jobs())
    chosen = [current[name] for name in statuses]
    show_entries(chosen, as_json, "The workspace is empty; see `stokestui add`.")


@app.command("show")
def show_item(
    words: FolderAndName, depth: options.Depth = None, as_json: options.Json = False
) -> None:
    """Show an item's state and what it holds."""
    from stokestui.views.opening import view_of, whole_view

    workspace, name = _item(words)
    view = (
        whole_view(workspace, name) if depth is None else view_of(workspace, name).at_depth(depth)
    )
    if as_json:
        show_json(view.content)
        tell_if_stale(workspace, name)
        return
    current = workspace.status(name)[name]
    show(entry_facts(entries(workspace, {name: current}, Board(workspace).jobs())[name]))
    if current.record:
        show("", view.summary())


@app.command()
def models(folder: options.Folder = options.HERE) -> None:
    """Rank the models by their held-out error, with the settings in which they differ."""
    from stokestui.views.leaderboard import leaderboard

    workspace = Workspace(folder).quiet()  # the table has each model's state
    show(leaderboard(workspace, workspace.status()))


@app.command("report")
def write_report(
    folder: options.Folder = options.HERE,
    names: options.Names = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: DIR/exports/report.html.")
    ] = None,
) -> None:
    """Write one HTML page with the tables, figures and provenance."""
    from stokestui.views.report import report

    workspace = options.open_workspace(folder, "report")
    with watching("Drawing", "items") as progress:
        path = report(workspace, *names or [], output=output, progress=progress)
    show(str(path))
    for name in names or workspace.config.items:
        tell_if_stale(workspace, name)


@app.command("export")
def export_item(
    words: FolderAndName,
    choice: Annotated[
        str | None, Option("--of", help="The map or series. Default: the first.")
    ] = None,
    pixel: Annotated[str | None, Option(metavar="X,Y", help="Also this pixel's spectra.")] = None,
    depth: options.Depth = None,
    limits: Limits = None,
    folder: Annotated[Path | None, Option("--output", "-o", help="Default: DIR/exports.")] = None,
    form: Annotated[
        Literal["pages", "png", "pdf", "svg", "sir"],
        Option("--format", help="Of the plots; pages is png. sir: an LTE pixel as SIR's files."),
    ] = "pages",
) -> None:
    """Save an item's tables as CSV and LaTeX, and its plots as PNG, PDF or SVG."""
    from stokestui.views.drawings import map_drawing, pixel_drawing
    from stokestui.views.export import export, export_for_sir
    from stokestui.views.maps import MapView
    from stokestui.views.opening import view_of

    workspace, name = _item(words)
    view = view_of(workspace, name) if depth is None else view_of(workspace, name).at_depth(depth)
    choice = view.choices[0] if choice is None else choice
    if choice not in view.choices:
        raise InputError(f"{name} has no {choice!r}; {suggestion(choice, view.choices)}")
    place = [int(number) for number in options.numbers(pixel, "--pixel")][::-1] if pixel else []
    if pixel and (
        not isinstance(view, MapView)
        or len(place) != 2
        or not all(0 <= p < n for p, n in zip(place, view.maps.shape, strict=True))
    ):
        raise InputError(f"--pixel: {pixel} is not a pixel of {name}")
    if form == "sir":
        if not (pixel and isinstance(view, MapView)):
            raise InputError("--format sir: give a result, and one of its pixels with --pixel X,Y")
        tell_if_stale(workspace, name)
        paths = export_for_sir(view, place[0], place[1], folder or workspace.root / "exports")
        show(*map(str, paths))
        return
    pages = view.pages(choice)
    if isinstance(view, MapView):
        pages["Map"] = [[map_drawing(view, choice, limits_of(limits))]]
    if pixel and isinstance(view, MapView):
        values, spectra = view.pixel(place[0], place[1], choice)
        pages[f"pixel {pixel}"] = [*values, *pixel_drawing(view, place[0], place[1], spectra)]
        if view.maps.depths:
            pages[f"pixel {pixel} stratification"] = view.stratification(
                place[0], place[1], tabled=True
            )
    folder, caveat = folder or workspace.root / "exports", tell_if_stale(workspace, name)
    subject = f"{name} {choice}" if depth is None else f"{name} {choice} at {depth:g}"
    kind = "png" if form == "pages" else form
    for title, page in pages.items():
        show(*map(str, export(page, folder, f"{subject} {title}", caveat, kind)))


def limits_of(text: str | None) -> tuple[float, float] | float | None:
    match None if text is None else options.numbers(text, "--limits"):
        case None:
            return None
        case [reach]:
            return reach
        case [low, high]:
            return low, high
    raise InputError(f"--limits: {text!r} is not LOW:HIGH")


def tell_if_stale(workspace: Workspace, name: str) -> str:
    if why := workspace.staleness(name):
        tell(f"Warning: {why}", "yellow")
    return why


def _item(words: list[str]) -> tuple[Workspace, str]:
    if len(words) > 2:
        raise InputError("give one name, after the folder")
    return Workspace(*words[:-1]).quiet(), words[-1]
