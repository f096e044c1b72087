"""The `stokestui` command."""

import sys
from typing import Annotated

import typer

import stokestui
from stokestui.base.errors import InputError, describe
from stokestui.cli import editing, files, options, residuals, running, synchrotron, workspaces
from stokestui.cli.output import Exit, set_up_streams, tell

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(editing.app)
app.add_typer(workspaces.app)
app.add_typer(running.app)
app.add_typer(files.app)
app.add_typer(residuals.app)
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
        print(f"stokestui {stokestui.__version__}")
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
    from stokestui.tui import open_workspace

    set_up_streams(ascii_only)
    open_workspace(folder, ascii_only=sys.stdout.encoding == "ascii")


def main() -> None:
    try:
        app(prog_name="stokestui")
    except (InputError, OSError) as error:
        tell(f"Error: {describe(error)}", "red")
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
