"""Commands that work on files, with no workspace."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stokestui.base.errors import InputError
from stokestui.cli import options
from stokestui.cli.output import show, show_json, tell, watching
from stokestui.cli.reading import reads_spectra
from stokestui.kernels import devices
from stokestui.settings import CompareSettings, ResidualSettings
from stokestui.settings.atmospheres import MILNE_EDDINGTON
from stokestui.settings.fits import InvertSettings
from stokestui.views.text import duration
from stokestui.workspace.edit.typed import parse_typed

app = Typer()

TrustFrame = Annotated[
    bool, Option("--trust-frame", help="Resolve even an azimuth that seems mirrored or turned.")
]

Masks = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE", help="Score only field=500, polarisation=0.01:0.1, or no flags=2,16."
    ),
]
IncludeTrained = Annotated[
    bool, Option("--include-trained", help="Also score the pixels that a network was trained on.")
]


def _mask(texts: list[str] | None) -> options.Keys | None:
    named = options.assignments(texts, "--mask")
    return parse_typed({key: text.replace(":", ",") for key, text in named.items()}) or None


@app.command()
@reads_spectra
def inspect(reading: options.Keys, files: options.Files, as_json: options.Json = False) -> None:
    """Show what files hold: the instrument, grid, noise and mean profile."""
    from stokestui.data.maps import Maps
    from stokestui.instruments.reading import look_at
    from stokestui.views.sections.observations import observation_summary
    from stokestui.views.sections.results import maps_summary

    found = look_at(files, **reading)
    if as_json:
        show_json(found.summary())
    elif isinstance(found, Maps):
        show(maps_summary(found))
    else:
        show(observation_summary(found.summary()))


@app.command("invert")
@reads_spectra
def invert_files(
    reading: options.Keys,
    files: options.Files,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: maps.fits.")] = None,
    fitted: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the fitted spectra, as a cube.")
    ] = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="Infer with this network.")] = None,
    atmosphere: Annotated[
        str, Option(metavar="NAME", help="To fit: milne-eddington, or lte for one with depth.")
    ] = MILNE_EDDINGTON,
    nodes: Annotated[
        list[str] | None, Option(metavar="NAME=COUNT", help="Of lte, as temperature=5.")
    ] = None,
    mu: Annotated[float | None, Option(help="Of lte. Default: each pixel's own.")] = None,
    macroturbulence: Annotated[
        str | None, Option(metavar="KM/S", help="Of lte; true fits it.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="FILE", help="Maps to start from, or for lte a model of SIR's.")
    ] = None,
    mask: Annotated[
        str | None, Option(metavar="FILE", help="A FITS image that is not 0 in the pixels to fit.")
    ] = None,
    components: Annotated[int, Option(metavar="1|2", help="Each with its field and flow.")] = 1,
    regularise: Annotated[
        str | None, Option(metavar="true|FACTOR", help="Let neighbours support each pixel.")
    ] = None,
    spatial_psf: Annotated[
        str | None, Option(metavar="true|FILE", help="Undo the telescope's blur.")
    ] = None,
    refine: Annotated[bool, Option("--refine", help="Start the fit from the network.")] = False,
    refine_flagged: Annotated[
        bool, Option("--refine-flagged", help="Fit only where it is not trusted.")
    ] = False,
    bounds: Annotated[
        list[str] | None, Option(metavar="NAME=LOW:HIGH", help="As eta0=1:50.")
    ] = None,
    fixed: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="As damping=0.5, or vlos=map.fits.")
    ] = None,
    stray_light: Annotated[
        str | None, Option(metavar="SHARE", help="Of the quiet Sun's mean profile; true fits it.")
    ] = None,
    stray_profile: Annotated[
        str | None, Option(metavar="FILE", help="The stray light's own spectrum.")
    ] = None,
    filling_factor: Annotated[
        str | None,
        Option(metavar="SHARE", help="That has the field; true fits it. Default: where needed."),
    ] = None,
    warm_start: Annotated[
        bool | None, Option(help="Of lte: learn a sample, and start from that. Default: if faster.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Only the first guess.")] = False,
    disambiguate: Annotated[
        bool, Option("--disambiguate", help="Also resolve the 180° ambiguity.")
    ] = False,
    trust_frame: TrustFrame = False,
    threads: options.Threads = None,
    device: options.Device = "auto",
) -> None:
    """Turn one observation into maps."""
    from stokestui.instruments import read
    from stokestui.inversion.fitted import protect_cube, write_fitted
    from stokestui.inversion.inverting import invert
    from stokestui.views.sections.results import maps_summary

    started = time.monotonic()
    if output is None and (output := Path("maps.fits")).exists():
        raise InputError(f"{output}: already exists; name the output with -o")
    settings = options.given(
        InvertSettings,
        locals(),
        refine=refine or ("flagged" if refine_flagged else False),
        bounds=options.named_numbers(bounds, "--bounds"),
        fixed=parse_typed(options.assignments(fixed, "--fixed")),
        nodes=parse_typed(options.assignments(nodes, "--nodes")),
        **options.as_values(
            stray_light=stray_light,
            filling_factor=filling_factor,
            macroturbulence=macroturbulence,
            regularise=regularise,
            spatial_psf=spatial_psf,
        ),
    )
    if fitted:
        protect_cube(fitted)  # now, and not after the work
    observation = read(files, **reading)
    with watching("Inverting") as progress:
        maps = invert(
            observation,
            model,
            output=output,
            threads=threads,
            device=device,
            progress=progress,
            **settings,
        )
    if fitted:
        write_fitted(observation, maps, fitted)
    show(maps_summary(maps))
    used = maps.cards.get("DEVICE", devices.CPU.name)
    tell(f"Wrote {output} in {duration(time.monotonic() - started)}, on {used}.")


@app.command("disambiguate")
def resolve_azimuth(
    maps: Annotated[list[str], Argument(help="Maps of ours, or an observatory's product.")],
    output: Annotated[Path, Option("--output", "-o", help="The maps with the resolved ones.")],
    potential: Annotated[
        bool, Option("--potential", help="Only take the side of a potential field.")
    ] = False,
    trust_frame: TrustFrame = False,
    threads: options.Threads = None,
) -> None:
    """Resolve the 180° ambiguity of the azimuth."""
    from stokestui.inversion.inverting import disambiguate
    from stokestui.views.sections.results import maps_summary

    with watching("Resolving") as progress:
        resolved = disambiguate(
            maps,
            "potential" if potential else "energy",
            trust_frame=trust_frame,
            output=output,
            threads=threads,
            progress=progress,
        )
    show(maps_summary(resolved))
    tell(f"Wrote {output}.")


@app.command("compare")
def compare_maps(
    result: Annotated[Path, Argument(help="A maps file, or an output folder.")],
    reference: Annotated[Path, Argument(help="The maps to score it against.")],
    azimuth: Annotated[str | None, Option(help="circular (the default) or linear.")] = None,
    agreement_gauss: Annotated[float | None, Option(help="For PA. Default: 200.")] = None,
    agreement_degrees: Annotated[float | None, Option(help="For PA. Default: 10.")] = None,
    outlier_gauss: Annotated[float | None, Option(help="Default: 500.")] = None,
    outlier_degrees: Annotated[float | None, Option(help="Default: 20.")] = None,
    strong_gauss: Annotated[float | None, Option(help="A strong field. Default: 500.")] = None,
    mask: Masks = None,
    include_trained: IncludeTrained = False,
    depth: options.Depth = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Score one set of maps against another."""
    from stokestui.evaluation.metrics import compare, metrics_csv
    from stokestui.instruments import read_maps
    from stokestui.views.page import stacked
    from stokestui.views.scores import scores_page

    ours, theirs = read_maps(result), read_maps(reference)
    metrics = compare(ours, theirs, **options.given(CompareSettings, locals(), mask=_mask(mask)))
    if as_json:
        show_json(metrics)
    elif as_csv:
        print(metrics_csv(metrics), end="")
    else:
        notes = ["The data are simulated."] if ours.simulated or theirs.simulated else []
        show(stacked(scores_page(metrics, depth)), *notes)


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
    split: Annotated[
        str | None, Option(help="Fit in bins of a column; of maps: field, continuum or error.")
    ] = None,
    reference: Annotated[
        Path | None, Option(help="Fit the errors of maps against these, as in compare.")
    ] = None,
    mask: Masks = None,
    include_trained: IncludeTrained = False,
    depth: options.Depth = None,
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
    from stokestui.residuals import fit_comparison, fit_file
    from stokestui.views.sections.residuals import details

    settings = options.given(
        ResidualSettings,
        locals(),
        select=options.named_numbers(select, "--select"),
        windows=windows and options.numbers(windows, "--windows"),
    )
    if not reference and (mask or include_trained or depth is not None):
        raise InputError("--mask, --include-trained and --depth are for maps with a --reference")
    with watching("Fitting", "series") as progress:
        if reference:
            from stokestui.instruments import read_maps

            scored: options.Keys = {
                "mask": _mask(mask),
                "include_trained": include_trained,
                "depth": depth,
            }
            sides = read_maps(files[0] if len(files) == 1 else files), read_maps(reference)
            fits = fit_comparison(*sides, progress=progress, **scored | settings)
        else:
            fits = fit_file(files, progress=progress, **settings)
    if figure:
        from stokestui.plots.figures import residual_figure
        from stokestui.plots.paper import save

        save(residual_figure(fits), figure)
        tell(f"Wrote {figure}.")
    if as_json:
        show_json(fits)
    else:
        show(details(fits))
