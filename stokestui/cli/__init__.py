"""The `stokestui` command."""

import sys
from typing import Annotated

import typer

import stokestui
from stokestui.cli import files, residuals, workspaces
from stokestui.cli.output import Exit, complain, exit_code, set_up_streams
from stokestui.errors import InputError

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(workspaces.app)
app.add_typer(files.app)
app.add_typer(residuals.app)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ascii_only: Annotated[bool, typer.Option("--ascii", help="Write only ASCII.")] = False,
) -> None:
    """Turn Stokes spectra into vector magnetic fields."""
    set_up_streams(ascii_only)
    if version:
        print(f"stokestui {stokestui.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    try:
        app(prog_name="stokestui")
    except (InputError, OSError) as error:
        complain(error)
        sys.exit(exit_code(error))
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
