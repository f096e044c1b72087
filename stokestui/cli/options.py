"""Options that several commands share, and the parsing of their values."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from stokestui.errors import InputError
from stokestui.workspace import Workspace

HERE = Path()
Names = Annotated[list[str] | None, Argument(metavar="[NAME...]", help="Default: every item.")]
Folder = Annotated[Path, Argument(metavar="[DIR]", help="The workspace.", show_default=False)]
FolderOption = Annotated[Path, Option("--workspace", "-w", metavar="DIR", help="The workspace.")]
Ascii = Annotated[bool, Option("--ascii", help="Write only ASCII.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Figure = Annotated[Path | None, Option(metavar="FILE", help="Save the plots as PNG, PDF or SVG.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="Default: every usable core.")]

Files = Annotated[list[str], Argument(metavar="FILES...", help="Files, globs or a folder.")]
Instrument = Annotated[str | None, Option(help="hinode-sp, niris or generic. Default: recognised.")]
Lines = Annotated[list[str] | None, Option(metavar="NAME,...", help="Such as FeI-6301,FeI-6302.")]
Continuum = Annotated[float | None, Option(help="Quiet-Sun counts. Default: measured.")]
Noise = Annotated[
    str | None, Option(metavar="I,Q,U,V", help="In continuum units. Default: measured.")
]
Axes = Annotated[str | None, Option(metavar="A,B,C,D", help="Default: stokes,wavelength,y,x.")]
Crop = Annotated[str | None, Option(metavar="X0:X1,Y0:Y1", help="Pixels from 0, without the end.")]
Stride = Annotated[int, Option(help="Take every n-th pixel.")]
Exclude = Annotated[list[str] | None, Option(metavar="LOW:HIGH", help="Wavelengths to leave out.")]


def open_workspace(folder: Path, command: str) -> Workspace:
    if not folder.exists() and Path("workspace.toml").exists():
        line = shlex.join(["stokestui", command, ".", str(folder)])
        raise InputError(f"{folder}: no such folder; for an item, say `{line}`")
    return Workspace(folder)


def given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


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


def read_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The keys of an observation, from the options of the same names."""
    noise = numbers(options["noise"], "--noise") if options["noise"] else None
    box = numbers(options["crop"], "--crop") if options["crop"] else None
    if box and len(box) != 4:
        raise InputError(f"--crop: {options['crop']!r} is not X0:X1,Y0:Y1")
    return given(
        instrument=options["instrument"],
        lines=words(options["lines"]),
        continuum=options["continuum"],
        noise=noise[0] if noise and len(noise) == 1 else noise,
        axes=words(options["axes"]),
        crop=box and {"x": box[:2], "y": box[2:]},
        stride=options["stride"],
        exclude=[numbers(text, "--exclude") for text in options["exclude"] or ()],
    )
