"""The `stokestui` command.

A command imports the science that it needs inside its function, so that `--help` and `status`
load no numerical library.
"""

import sys
from typing import Annotated

import typer

from stokestui.base.errors import InputError, describe, is_expected
from stokestui.base.version import PROGRAM
from stokestui.cli import (
    editing,
    files,
    options,
    plotting,
    regions,
    running,
    synchrotron,
    workspaces,
)
from stokestui.cli.output import Exit, set_up_streams, tell

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
for group in editing, workspaces, running, files, regions, plotting:
    app.add_typer(group.app)
app.add_typer(synchrotron.app, name="synchrotron")


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ascii_only: options.Ascii = False,
) -> None:
    """Turn Stokes spectra into vector magnetic fields."""
    set_up_streams(ascii_only)
    if version:
        print(PROGRAM)
        raise typer.Exit
    if context.invoked_subcommand is None:
        open_application(options.HERE, ascii_only)


@app.command("open")
def open_application(
    folder: options.Folder = options.HERE, ascii_only: options.Ascii = False
) -> None:
    """Open the terminal application. `stokestui` alone opens it here."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):  # Textual draws on stderr
        raise InputError("the application needs a terminal; see `stokestui --help` for commands")
    from stokestui.tui import open_workspace  # Textual is slow to load

    set_up_streams(ascii_only)
    open_workspace(folder, ascii_only=sys.stdout.encoding == "ascii")


def main() -> None:
    try:
        app(prog_name="stokestui")
    except Exception as error:
        if not is_expected(error):
            raise
        tell(f"Error: {describe(error)}", "red")
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
