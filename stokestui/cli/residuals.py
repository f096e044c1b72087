"""The residuals command."""

from typing import Annotated

from typer import Option, Typer

from stokestui.cli import options
from stokestui.cli.output import show, show_json, tell
from stokestui.cli.progress import watching
from stokestui.settings import ResidualSettings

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
    from stokestui.residuals import fit_file
    from stokestui.views.sections.residuals import details

    settings = options.given(
        ResidualSettings,
        locals(),
        select=options.named_numbers(select, "--select"),
        windows=windows and options.numbers(windows, "--windows"),
    )
    with watching("Fitting", "series") as progress:
        fits = fit_file(files, progress=progress, **settings)
    if figure:
        from stokestui.plots.figures import residual_figure, save

        save(residual_figure(fits), figure)
        tell(f"Wrote {figure}.")
    if as_json:
        show_json(fits)
    else:
        show(details(fits))
