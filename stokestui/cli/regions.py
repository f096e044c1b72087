"""The command for a region's indices."""

import csv
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stokestui.base.errors import InputError
from stokestui.cli import options
from stokestui.cli.output import show, show_json, tell, watching
from stokestui.settings.regions import RegionSettings

app = Typer()


@app.command()
def indices(
    maps: Annotated[
        list[str],
        Argument(metavar="MAPS...", help="Resolved maps or a SHARP; several are a series."),
    ],
    box: Annotated[str | None, Option(metavar="X0:X1,Y0:Y1", help="In the maps' pixels.")] = None,
    longitude: Annotated[
        str | None, Option(metavar="EAST:WEST", help="Degrees from the central meridian.")
    ] = None,
    latitude: Annotated[str | None, Option(metavar="SOUTH:NORTH", help="Degrees.")] = None,
    mask: Annotated[str | None, Option(metavar="FILE", help="An image that is 0 outside.")] = None,
    threshold: Annotated[
        float | None, Option(metavar="G", help="The weakest field that counts.")
    ] = None,
    pixel: Annotated[
        float | None, Option(metavar="DEG", help="Of the grid. Default: 0.03.")
    ] = None,
    scale: Annotated[
        float | None, Option(metavar="ARCSEC", help="A pixel of maps with no pointing.")
    ] = None,
    depth: options.Depth = None,
    follow: Annotated[bool, Option(help="Turn a series' region with the Sun.")] = True,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the maps on the CEA grid.")
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Plot a series against time, as PNG, PDF or SVG.")
    ] = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    threads: options.Threads = None,
) -> None:
    """Compute a region's SHARP indices, or follow them over a series."""
    from stokestui.regions.measuring import index_series, scans_of, to_cea
    from stokestui.regions.summary import summary_of
    from stokestui.views.page import stacked
    from stokestui.views.sections import regions as views

    settings = options.given(
        RegionSettings,
        locals(),
        box=box and _box(box),
        longitude=longitude and options.numbers(longitude, "--longitude"),
        latitude=latitude and options.numbers(latitude, "--latitude"),
    )
    scans = scans_of(maps)
    is_series = len(scans) > 1
    if output and is_series:
        raise InputError(f"--output takes one set of maps, and these are {len(scans)}")
    if figure and not is_series:
        raise InputError("--figure plots a series against time, so it needs several maps")
    with watching("Measuring", "scans" if is_series else "pixels") as progress:
        if is_series:
            rows = index_series(
                scans, **settings, follow=follow, threads=threads, progress=progress
            )
        else:
            cea = to_cea(scans[0], **settings, output=output, threads=threads, progress=progress)
            rows = [summary_of(cea)]
    course = {f"scan {number}": row for number, row in enumerate(rows)}
    if figure:
        from stokestui.plots.figures import figure_of
        from stokestui.plots.paper import save

        save(
            figure_of(views.course_charts(course), ["Simulated"] if rows[0]["simulated"] else []),
            figure,
        )
    for path in filter(None, (output, figure)):
        tell(f"Wrote {path}.")
    if as_json:
        show_json(rows if is_series else rows[0])
    elif as_csv:
        columns = ["date", *(key for key in rows[0] if key not in ("date", "notes"))]
        writer = csv.DictWriter(sys.stdout, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    else:
        show(stacked(views.course_page(course) if is_series else views.indices_page(rows[0])))
    for note in views.course_notes(course) if as_json or as_csv else ():
        tell(note, "yellow")


def _box(text: str) -> options.Keys:
    ends = options.numbers(text, "--box")
    if len(ends) != 4:
        raise InputError(f"--box: {text!r} is not X0:X1,Y0:Y1")
    return {"x": ends[:2], "y": ends[2:]}
