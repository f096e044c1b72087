"""The residuals command."""

from typing import Annotated

from typer import Option, Typer

import stokestui
from stokestui.cli import options
from stokestui.cli.output import save_figure, show, show_json
from stokestui.cli.progress import watching

app = Typer()


@app.command()
def residuals(
    files: options.Files,
    column: Annotated[
        list[str] | None, Option(help="A column or FITS extension; repeatable.")
    ] = None,
    minus: Annotated[str | None, Option(help="A column to subtract.")] = None,
    differences: Annotated[bool, Option("--differences", help="Take first differences.")] = False,
    error: Annotated[str | None, Option(help="A column to divide by.")] = None,
    select: Annotated[
        list[str] | None, Option(metavar="COLUMN=LOW:HIGH", help="As Kp=0:2.")
    ] = None,
    group: Annotated[
        str | None, Option(help="Fit each value of this column, or of daylight.")
    ] = None,
    time: Annotated[str | None, Option(help="The column of times. Default: recognised.")] = None,
    fill: Annotated[list[float] | None, Option(help="A value that marks gaps; repeatable.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, where it is ambiguous.")] = None,
    components: Annotated[
        int | None, Option(help="Of the finite mixture. Default: by BIC.")
    ] = None,
    free_means: Annotated[bool, Option("--free-means", help="Of the finite mixture.")] = False,
    windows: Annotated[
        str | None, Option(metavar="SIZE,...", help="In days, rows or pixels.")
    ] = None,
    sensor_noise: Annotated[float | None, Option(help="To set sigma against.")] = None,
    seed: int = 0,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Fit mixtures of Gaussians to a series or a map, and test them."""
    from stokestui.views.sections.residuals import details

    ranges = options.assignments(select, "--select").items()
    settings = options.given(
        column=column or None,
        minus=minus,
        differences=differences,
        error=error,
        select={name: options.numbers(text, "--select") for name, text in ranges},
        group=group,
        time=time,
        fill=fill or None,
        decimal=decimal,
        components=components,
        free_means=free_means,
        windows=windows and options.numbers(windows, "--windows"),
        sensor_noise=sensor_noise,
        seed=seed,
    )
    with watching("Fitting", "series") as progress:
        fits = stokestui.residuals.fit_file(files, progress=progress, **settings)
    if figure:
        save_figure(fits, figure)
    if as_json:
        show_json(fits)
    else:
        show(details(fits))
