"""Commands that manage, run and read a workspace."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from stokestui.cli import options
from stokestui.cli.output import complain, exit_code, save_figure, show, show_json, tell, watching
from stokestui.display.states import status_facts, status_table
from stokestui.display.text import duration
from stokestui.errors import InputError, describe
from stokestui.workspace import Outcome, Status, Workspace

app = Typer()
HERE = Path()
Names = Annotated[list[str] | None, Argument(metavar="[NAME...]", help="Default: every item.")]


@app.command()
def init(
    folder: options.Folder = HERE,
    example: Annotated[str | None, Option(help="Start from an example, such as demo.")] = None,
) -> None:
    """Start a workspace."""
    workspace = Workspace.create(folder, example)
    then = f"stokestui run {shlex.quote(str(folder))}" if example else "stokestui add --help"
    tell(f"Made {workspace.file}. Next: {then}")


@app.command()
def add(
    section: Annotated[
        str, Argument(help="observation, result, model, comparison, residuals or line.")
    ],
    name: Annotated[str, Argument(help="A name of your choice.")],
    settings: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE...]")] = None,
    folder: options.FolderOption = HERE,
) -> None:
    """Add an item to workspace.toml. Values are TOML, and strings need no quotes.

    \b
    stokestui add observation spot 'path=data/SP3D*.fits'
    stokestui add observation ar1 simulate.instrument=niris simulate.seed=1
    stokestui add result spot_me observation=spot 'bounds.eta0=[1, 50]'
    stokestui add model net train=spot_me
    """
    from stokestui.workspace.editing import parse_settings, section_named

    workspace = Workspace(folder)
    values = parse_settings(options.assignments(settings, "add"))
    if isinstance(path := values.get("path"), str) and not path.startswith(("/", "~")):
        values["path"] = os.path.relpath(path, workspace.root.resolve())  # it was typed from here
    workspace.add(section, name, **values)
    tell(f"Added {section_named(section)}.{name} to {workspace.file}.")


@app.command()
def run(
    folder: options.Folder = HERE,
    names: Names = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would run.")] = False,
    force: Annotated[bool, Option("--force", help="Remake these items even if done.")] = False,
    keep_going: Annotated[bool, Option("--keep-going", help="Go on past a failure.")] = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Make what is missing or stale."""
    workspace, chosen = _open(folder, "run"), names or []
    if dry_run:
        plan = workspace.plan(*chosen, force=force)
        _show_statuses(plan, as_json, "Everything is up to date.")
        return
    outcomes = []
    for outcome in workspace.outcomes(*chosen, force=force, threads=threads, watch=watching):
        outcomes.append(outcome)
        _report(workspace, outcome, as_json)
        if outcome.error and not keep_going:
            break
    if as_json:
        show_json({outcome.name: _outcome_json(outcome) for outcome in outcomes})
    elif not outcomes:
        tell("Everything is up to date." if workspace.config.items else "The workspace is empty.")
    if codes := [exit_code(outcome.error) for outcome in outcomes if outcome.error]:
        raise Exit(min(codes))


@app.command()
def status(
    folder: options.Folder = HERE, names: Names = None, as_json: options.Json = False
) -> None:
    """Show which items are done, and why any is stale."""
    statuses = _open(folder, "status").status(*names or [])
    _show_statuses(list(statuses.values()), as_json, "The workspace is empty; see `stokestui add`.")


@app.command("show")
def show_item(
    words: Annotated[list[str], Argument(metavar="[DIR] NAME")],
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Show an item's state and what it holds."""
    from stokestui.display.outputs import output_json, output_summary

    if len(words) > 2:
        raise InputError("`show` takes one name, after the folder")
    workspace, name = Workspace(*words[:-1]), words[-1]
    if figure:
        save_figure(workspace.fits(name), figure)
    if as_json:
        show_json(output_json(workspace, name))
        return
    current = workspace.status(name)[name]
    show(status_facts(current))
    if current.record and current.record.recipe.section == current.section:
        show("", output_summary(workspace, name))


def _open(folder: Path, command: str) -> Workspace:
    if not folder.exists() and Path("workspace.toml").exists():
        name = shlex.quote(str(folder))
        raise InputError(
            f"{folder}: no such folder; for an item, say `stokestui {command} . {name}`"
        )
    return Workspace(folder)


def _report(workspace: Workspace, outcome: Outcome, quietly: bool) -> None:
    name = outcome.name
    if outcome.error:
        complain(outcome.error, name)
    elif outcome.state != "made":
        tell(f"{name}: {outcome.state}")
    else:
        tell(f"{name}: made in {duration(outcome.seconds)}")
        if workspace.item(name).section in ("comparisons", "residuals") and not quietly:
            from stokestui.display.outputs import output_summary

            record = workspace.status(name)[name].record
            title = name + " (simulated data)" * bool(record and record.simulated)
            show("", title, output_summary(workspace, name, brief=True), "")


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    error = describe(outcome.error) if outcome.error else None
    return {"state": outcome.state, "seconds": outcome.seconds, "error": error}


def _show_statuses(statuses: list[Status], as_json: bool, if_none: str) -> None:
    if as_json:
        show_json(
            {
                s.name: {"section": s.section, "state": s.state, "reasons": s.reasons}
                for s in statuses
            }
        )
    elif statuses:
        show(status_table(statuses))
    else:
        tell(if_none)
