"""The `stokestui synchrotron` commands, which need no workspace."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stokestui import synchrotron  # which loads each of its names on first use
from stokestui.cli import options
from stokestui.cli.output import show, show_json, tell, watching
from stokestui.settings.synchrotron import (
    DISTRIBUTIONS,
    SurrogateSettings,
    TableSettings,
    check_names,
    parameters_of,
)

app = Typer(
    help="Polarised synchrotron coefficients: tables, surrogates and rays.", no_args_is_help=True
)
Tables = Annotated[list[str], Argument(metavar="TABLES...", help="A folder of *.txt, or files.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR")]
Sign = Annotated[
    str | None, Option(help="Whose sign of rho_Q the files have: rimphony (default) or symphony.")
]
TrainedSign = Annotated[
    str | None,
    Option(help="Whose sign of rho_Q neurosynchro trained on: rimphony (default) or symphony."),
]
Seed = Annotated[int | None, Option(help="Default: 0.")]


@app.command("table")
def compute_table(
    distribution: Annotated[str, Argument(help=", ".join(DISTRIBUTIONS))],
    output: Folder,
    rows: Annotated[int | None, Option(help="Default: 100000.")] = None,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="NAME=LOW:HIGH", help="As s=5:5e7.")
    ] = None,
    shared: Annotated[int | None, Option(help="Rows with one s and theta. Default: 5.")] = None,
    seed: Seed = None,
    threads: options.Threads = None,
) -> None:
    """Compute a training set."""
    settings = options.given(
        TableSettings, locals(), ranges=options.named_numbers(ranges, "--range")
    )
    with watching("Computing", "rows") as progress:
        table = synchrotron.make_table(
            output=output, threads=threads, progress=progress, **settings
        )
    tell(f"Wrote {len(table):,} rows to {output / 'table.txt'}.")


@app.command("summarize", hidden=True)
@app.command("summarise")
def summarise_table(tables: Tables, rho_q: Sign = None, as_json: options.Json = False) -> None:
    """Show a training set's ranges, NaNs and signs, and where it took longest."""
    from stokestui.views.sections.tables import table_summary

    summary = synchrotron.summarise(synchrotron.read_table(tables, rho_q))
    show_json(summary) if as_json else show(table_summary(summary))


@app.command("train")
def train_surrogate(
    tables: Tables,
    output: Folder,
    mappings: Annotated[
        list[str] | None, Option("--mapping", metavar="NAME=KIND", help="As rho_Q=asinh.")
    ] = None,
    width: Annotated[int | None, Option(help="Of the layers. Default: 64.")] = None,
    layers: Annotated[int | None, Option(help="Default: 3.")] = None,
    epochs: Annotated[int | None, Option(help="Default: by the table's size.")] = None,
    validation: Annotated[float | None, Option(help="The share held out. Default: 0.05.")] = None,
    seed: Seed = None,
    rho_q: Sign = None,
) -> None:
    """Train a surrogate on a training set."""
    from stokestui.views.sections.surrogates import surrogate_summary

    chosen = options.assignments(mappings, "--mapping")
    settings = options.given(SurrogateSettings, locals(), mappings=chosen)
    table = synchrotron.read_table(tables, rho_q)
    output.mkdir(parents=True, exist_ok=True)  # now, and not after minutes of work
    for note in table.notes:
        tell(note, "yellow")
    with watching("Training", "rows") as progress:
        surrogate = synchrotron.train(table, progress=progress, **settings)
    surrogate.save(output)
    show(surrogate_summary(surrogate.description))


@app.command()
def evaluate(
    source: Annotated[
        str, Argument(help=f"A surrogate's folder, or for exact values {', '.join(DISTRIBUTIONS)}.")
    ],
    values: Annotated[
        list[str], Argument(metavar="NAME=VALUE...", help="nu (Hz), B (G), n_e, theta (rad), p...")
    ],
    psi: Annotated[float | None, Option(help="Rotate to the observer's basis, in rad.")] = None,
    surrogate_rho_q: TrainedSign = None,
    as_json: options.Json = False,
) -> None:
    """Print the coefficients at a point, or at several, as in nu=1e10,1e11."""
    from stokestui.synchrotron.transfer import ROTATED
    from stokestui.views.sections.tables import coefficient_table

    given: options.Keys = {
        name: options.numbers(text, name)
        for name, text in options.assignments(values, "values").items()
    }
    if source in DISTRIBUTIONS or not Path(source).exists():
        check_names(given, ["nu", "B", "n_e", "theta", *parameters_of(source)])
        found = synchrotron.exact(source, **given)
    else:
        found = synchrotron.load(source, surrogate_rho_q).coefficients(outside="raise", **given)
    names = synchrotron.COEFFICIENTS if psi is None else ROTATED
    found = found if psi is None else synchrotron.rotate(found, psi)
    columns = {
        n: [None if v != v else v for v in own]
        for n, own in zip(names, found.T.tolist(), strict=True)
    }
    if as_json:
        show_json({name: own if len(own) > 1 else own[0] for name, own in columns.items()})
    else:
        show(coefficient_table(columns))


@app.command()
def ray(
    surrogate: Annotated[Path, Argument(help="A surrogate's folder, or one of neurosynchro's.")],
    file: Annotated[
        Path | None, Argument(help="A table with d, psi and n_e. Default: a drawn ray.")
    ] = None,
    nu: Annotated[float, Option(help="In Hz.")] = 1e10,
    seed: Annotated[int, Option(min=0, help="Of the drawn ray.")] = 0,
    distribution: Annotated[
        str | None, Option(help="Of the drawn ray, if the surrogate does not state it.")
    ] = None,
    rho_q: Sign = None,
    surrogate_rho_q: TrainedSign = None,
    as_json: options.Json = False,
) -> None:
    """Integrate a ray through a surrogate and through exact coefficients."""
    from stokestui.views.sections.surrogates import ray_table

    found = synchrotron.ray_test(
        synchrotron.load(surrogate, surrogate_rho_q),
        file,
        nu=nu,
        seed=seed,
        rho_q=rho_q,
        distribution=distribution,
    )
    show_json(found) if as_json else show(ray_table(found))
