"""Commands that work on files, with no workspace."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

import stokestui
from stokestui.cli import options
from stokestui.cli.output import show, show_json, tell
from stokestui.cli.progress import watching
from stokestui.display.text import duration
from stokestui.errors import InputError

app = Typer()


@app.command()
def inspect(
    context: Context,
    files: options.Files,
    instrument: options.Instrument = None,
    lines: options.Lines = None,
    continuum: options.Continuum = None,
    noise: options.Noise = None,
    axes: options.Axes = None,
    crop: options.Crop = None,
    stride: options.Stride = 1,
    exclude: options.Exclude = None,
    as_json: options.Json = False,
) -> None:
    """Show what files hold: the instrument, grid, noise and mean profile."""
    from stokestui.display.summaries import maps_summary, observation_summary
    from stokestui.instruments.inspection import look_at

    found = look_at(files, **options.read_settings(context.params))
    if as_json:
        show_json(found.summary())
    elif isinstance(found, stokestui.Maps):
        show(maps_summary(found))
    else:
        show(observation_summary(found.summary()))


@app.command()
def invert(
    context: Context,
    files: options.Files,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: maps.fits.")] = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="Infer with this network.")] = None,
    refine: Annotated[bool, Option("--refine", help="Start the fit from the network.")] = False,
    refine_flagged: Annotated[
        bool, Option("--refine-flagged", help="Fit only where it is not trusted.")
    ] = False,
    bounds: Annotated[
        list[str] | None, Option(metavar="NAME=LOW:HIGH", help="As eta0=1:50.")
    ] = None,
    instrument: options.Instrument = None,
    lines: options.Lines = None,
    continuum: options.Continuum = None,
    noise: options.Noise = None,
    axes: options.Axes = None,
    crop: options.Crop = None,
    stride: options.Stride = 1,
    exclude: options.Exclude = None,
    threads: options.Threads = None,
) -> None:
    """Turn one observation into maps."""
    from stokestui.display.summaries import maps_summary

    started = time.monotonic()
    if output is None and (output := Path("maps.fits")).exists():
        raise InputError(f"{output}: already exists; name the output with -o")
    pairs = options.assignments(bounds, "--bounds").items()
    limits = {name: options.numbers(text, "--bounds") for name, text in pairs}
    observation = stokestui.read(files, **options.read_settings(context.params))
    with watching("Inverting") as progress:
        maps = stokestui.invert(
            observation,
            model,
            output=output,
            threads=threads,
            progress=progress,
            refine=refine or ("flagged" if refine_flagged else False),
            bounds=limits,
        )
    show(maps_summary(maps))
    tell(f"Wrote {output} in {duration(time.monotonic() - started)}.")


@app.command()
def compare(
    result: Annotated[Path, Argument(help="A maps file, or an output folder.")],
    reference: Annotated[Path, Argument(help="The maps to score it against.")],
    azimuth: Annotated[str | None, Option(help="circular (the default) or linear.")] = None,
    agreement_gauss: Annotated[float | None, Option(help="For PA. Default: 200.")] = None,
    agreement_degrees: Annotated[float | None, Option(help="For PA. Default: 10.")] = None,
    outlier_gauss: Annotated[float | None, Option(help="Default: 500.")] = None,
    outlier_degrees: Annotated[float | None, Option(help="Default: 20.")] = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Score one set of maps against another."""
    from stokestui.display.summaries import metrics_table
    from stokestui.evaluation.tables import metrics_csv

    settings = options.given(
        azimuth=azimuth,
        agreement_gauss=agreement_gauss,
        agreement_degrees=agreement_degrees,
        outlier_gauss=outlier_gauss,
        outlier_degrees=outlier_degrees,
    )
    ours, theirs = stokestui.read_maps(result), stokestui.read_maps(reference)
    metrics = stokestui.compare(ours, theirs, **settings)
    if as_json:
        show_json(metrics)
    elif as_csv:
        print(metrics_csv(metrics), end="")
    else:
        show(
            metrics_table(metrics),
            *["The data are simulated."] * (ours.simulated or theirs.simulated),
        )
