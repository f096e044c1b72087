"""Commands that change workspace.toml."""

import shlex
from typing import Annotated

from typer import Argument, Option, Typer

from stokestui.cli import options
from stokestui.cli.output import tell
from stokestui.jobs import edits
from stokestui.workspace import Workspace
from stokestui.workspace.edit.typed import parse_typed, rebased
from stokestui.workspace.schema import SECTIONS

app = Typer()
Section = Annotated[
    str,
    Argument(help=f"One of {', '.join(SECTIONS)}, or its singular."),
]
Settings = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE...]")]


@app.command()
def init(
    folder: options.Folder = options.HERE,
    example: Annotated[
        str | None, Option(help="Start from demo, lte, paper, geomagnetic or synchrotron.")
    ] = None,
) -> None:
    """Start a workspace."""
    workspace = Workspace.create(folder, example)
    then = f"stokestui run {shlex.quote(str(folder))}" if example else "stokestui add --help"
    tell(f"Made {workspace.file}. Next: {then}")


@app.command()
def add(
    section: Section,
    name: str,
    settings: Settings = None,
    folder: options.FolderOption = options.HERE,
) -> None:
    """Add an item to workspace.toml. Values are TOML, and strings need no quotes.

    \b
    stokestui add observation spot 'path=data/SP3D*.fits'
    stokestui add observation ar1 simulate.instrument=niris simulate.seed=1
    stokestui add result spot_me observation=spot bounds.eta0=1,50
    stokestui add model net train=spot_me
    """
    workspace = Workspace(folder)
    workspace.add(section, name, **_values(workspace, settings))
    tell(f"Added {name} to {workspace.file}.")


@app.command()
def change(
    section: Section,
    name: str,
    settings: Settings = None,
    folder: options.FolderOption = options.HERE,
) -> None:
    """Replace keys of an item. KEY= with no value restores its default.

    \b
    stokestui change observation ar1 simulate.seed=2
    stokestui change result spot_me bounds.eta0=
    """
    workspace = Workspace(folder)
    workspace.change(section, name, **_values(workspace, settings))
    tell(f"Changed {name} in {workspace.file}.")


@app.command()
def remove(section: Section, name: str, folder: options.FolderOption = options.HERE) -> None:
    """Take an item out of workspace.toml. Its outputs stay on disk."""
    workspace = Workspace(folder)
    workspace.remove(section, name)
    tell(f"Removed {name} from {workspace.file}.")


@app.command()
def rename(
    section: Section, name: str, new: str, folder: options.FolderOption = options.HERE
) -> None:
    """Rename an item. The keys that name it follow, and its outputs stay up to date."""
    workspace = Workspace(folder)
    edits.rename(workspace, section, name, new)
    tell(f"Renamed {name} to {new} in {workspace.file}.")


@app.command()
def undo(folder: options.FolderOption = options.HERE) -> None:
    """Take back the last edit of workspace.toml. Repeat it to go further back."""
    tell(f"Undid {edits.undo(Workspace.folder_of(folder))}.")


def _values(workspace: Workspace, settings: list[str] | None) -> options.Keys:
    values = parse_typed(options.assignments(settings, "settings"))
    return {key: rebased(key, value, options.HERE, workspace.root) for key, value in values.items()}
