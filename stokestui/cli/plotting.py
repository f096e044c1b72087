"""The command that draws a figure to publish."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stokestui.base.errors import InputError
from stokestui.base.finding import WORKSPACE_FILE, matching
from stokestui.cli import options
from stokestui.cli.output import tell
from stokestui.cli.reading import Text, Texts, reads_spectra
from stokestui.cli.workspaces import Limits, limits_of, tell_if_stale
from stokestui.settings.figures import FigureSettings
from stokestui.workspace import Workspace

app = Typer()


@app.command("plot")
@reads_spectra
def plot_maps(
    reading: options.Keys,
    maps: Annotated[
        list[str], Argument(metavar="MAPS", help="A file of maps, or [DIR] NAME of a result.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FIGURE", help="A .pdf, .svg or .png.")
    ],
    name: Annotated[
        Text, Option("--of", "--map", metavar="MAP", help="Default: a vector magnetogram.")
    ] = None,
    depth: options.Depth = None,
    box: Annotated[Text, Option(metavar="X0:X1,Y0:Y1", help="In the units of the axes.")] = None,
    limits: Limits = None,
    colours: Annotated[
        Text, Option("--colours", "--colors", metavar="NAME", help="A matplotlib colormap.")
    ] = None,
    arrows: Annotated[
        Text, Option(metavar="COUNT", help="Along the longer side; or true or false.")
    ] = None,
    key_gauss: Annotated[float | None, Option(help="The field of a long arrow.")] = None,
    least_gauss: Annotated[float | None, Option(help="The field of the shortest.")] = None,
    contours: Annotated[Text, Option(metavar="MAP", help="Of this map; or true or false.")] = None,
    levels: Annotated[Text, Option(metavar="LEVEL,...", help="Of the contours.")] = None,
    size: Annotated[Text, Option(metavar="WIDTH[,HEIGHT]", help="In inches. Default: 7.")] = None,
    dpi: Annotated[int | None, Option(help="Default: 300.")] = None,
    title: Annotated[Text, Option(help="In place of the instrument's name.")] = None,
    note: Annotated[Text, Option(help="A line at the foot, such as a credit.")] = None,
    pixel: Annotated[Text, Option(metavar="X,Y", help="Draw this pixel's fit instead.")] = None,
    spectra: Annotated[
        Texts,
        Option(
            metavar="FILES", help="For --pixel of a file. The options below say how to read it."
        ),
    ] = None,
) -> None:
    """Draw a vector magnetogram, another map or one pixel's fit, as PDF, SVG or PNG."""
    from stokestui.plots.paper import format_of, save

    format_of(output)
    ends = _numbers(box, "--box")
    if ends and len(ends) != 4:
        raise InputError(f"--box: {box!r} is not X0:X1,Y0:Y1")
    given = options.given(
        FigureSettings,
        locals(),
        box=ends and (ends[:2], ends[2:]),
        limits=limits_of(limits),
        levels=_numbers(levels, "--levels"),
        size=_numbers(size and size.replace("x", ","), "--size"),
        pixel=_numbers(pixel, "--pixel"),
        arrows=options.as_values(arrows=arrows).get("arrows"),
        contours={"true": True, "false": False}.get(contours or "", contours),
    )
    settings = FigureSettings.parse(given)
    if spectra and Path(maps[0]).is_file():  # a shell leaves all but the first of a glob here
        maps, spectra = maps[:1], [*spectra, *maps[1:]]
    if item := _item(maps):
        from stokestui.views.drawings import figure_of_view
        from stokestui.views.opening import view_of

        if spectra:
            raise InputError("--spectra is for a file of maps; a result has its own observation")
        view = view_of(*item)
        figure = figure_of_view(view, settings, tell_if_stale(view.workspace, view.name))
    else:
        from stokestui.instruments import read
        from stokestui.views.plotting import plot

        if bool(pixel) != bool(spectra):
            raise InputError("for a pixel of a file of maps, give both --pixel and --spectra")
        observation = read(spectra, **reading) if spectra else None
        figure = plot(maps[0] if len(maps) == 1 else maps, observation=observation, **given)
    save(figure, output)
    tell(f"Wrote {output}.")


def _numbers(text: str | None, option: str) -> list[float] | None:
    return None if text is None else options.numbers(text, option)


def _item(words: list[str]) -> tuple[Workspace, str] | None:
    """The item that the words name, unless they are files. A folder yields to its namesake."""
    *folders, name = words
    folder, path = Workspace.folder_of(folders[0] if folders else "."), Path(name).expanduser()
    if len(folders) > 1 or not (folder / WORKSPACE_FILE).is_file():
        return None
    if not folders and path.is_file():
        return None
    workspace = Workspace(folder).quiet()
    is_item = folders or name.partition("/")[0] in workspace.config.items
    is_like_files = path.suffix or matching(str(path), Path())
    return (workspace, name) if is_item or not is_like_files else None
