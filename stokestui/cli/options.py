"""Options that several commands share, and the parsing of their values."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stokestui.base.errors import InputError
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.base.validation import Keys, Model
from stokestui.workspace import Workspace
from stokestui.workspace.edit.typed import parse_typed

HERE = Path()
Names = Annotated[list[str] | None, Argument(metavar="[NAME...]", help="Default: every item.")]
Folder = Annotated[Path, Argument(metavar="[DIR]", help="The workspace.", show_default=False)]
FolderOption = Annotated[Path, Option("--workspace", "-w", metavar="DIR", help="The workspace.")]
Ascii = Annotated[bool, Option("--ascii", help="Write only ASCII.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Figure = Annotated[Path | None, Option(metavar="FILE", help="Save the plots as PNG, PDF or SVG.")]
Depth = Annotated[
    float | None, Option(metavar="LOG_TAU", help="At which to take an LTE result. Default: -1.")
]
Threads = Annotated[int | None, Option(min=1, max=1024, help="Default: every usable core.")]
Device = Annotated[str, Option(help="auto, cpu or cuda. auto takes a GPU for long work.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work with Dask.")]

Files = Annotated[list[str], Argument(metavar="FILES...", help="Files, globs or a folder.")]


def open_workspace(folder: Path, command: str) -> Workspace:
    if not folder.exists() and Path(WORKSPACE_FILE).exists():
        line = shlex.join(["stokestui", command, ".", str(folder)])
        raise InputError(f"{folder}: no such folder; for an item, say `{line}`")
    return Workspace(folder)


def given(model: type[Model], arguments: Mapping[str, object], **parsed: object) -> Keys:
    """Those of a command's `locals()` that are keys of the model, and that the user has set.

    `parsed` replaces the options whose text is not yet their value.
    """
    found = {key: arguments.get(key) for key in model.model_fields} | parsed
    return {key: value for key, value in found.items() if value is not None}


def as_values(**texts: str | None) -> Keys:
    """Options that are typed as in `stokestui add`: TOML, with less punctuation."""
    return parse_typed({key: text or "" for key, text in texts.items()})


def words(texts: Sequence[str] | str | None) -> list[str] | None:
    """The parts of an option that is repeated, or holds a list."""
    joined = texts if isinstance(texts, str) else ",".join(texts or ())
    return joined.strip("[]").replace(",", " ").split() or None


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(word) for word in words(text.replace(":", ",")) or [""]]
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a list of numbers") from None


def assignments(texts: Sequence[str] | None, option: str) -> dict[str, str]:
    """KEY=VALUE pairs."""
    pairs = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals or not key:
            raise InputError(f"{option}: {text!r} is not KEY=VALUE")
        pairs[key.strip()] = value.strip()
    return pairs


def named_numbers(texts: Sequence[str] | None, option: str) -> dict[str, list[float]]:
    """NAME=LOW:HIGH pairs."""
    return {name: numbers(text, option) for name, text in assignments(texts, option).items()}
