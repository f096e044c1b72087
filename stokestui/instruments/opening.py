"""From files to a cube in their own counts: recognise the format, and call its reader."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.finding import ASDF, has_ending, is_fits
from stokestui.data.cube import Cube
from stokestui.data.fits.images import named_image
from stokestui.instruments.formats.table import FORMATS, TEXT, Format
from stokestui.instruments.layout import Source
from stokestui.instruments.wavelengths import given_wavelengths
from stokestui.settings.files import FileSettings
from stokestui.settings.lines import Line

_FITS_STARTS = (b"SIMPLE", b"\x1f\x8b", b"BZh")  # plain, gzip and bzip2


def open_cube(
    files: Sequence[Path],
    settings: FileSettings,
    preset: str | None = None,
    lines: Callable[[], Mapping[str, Line]] = dict,
) -> Cube:
    """`preset` chooses among the readers of FITS. Other files have one reader each."""
    files = [path for path in files if has_ending(path, ASDF)] or files
    source = Source(files, settings.axes, given_wavelengths(settings), settings.scan, lines)
    format = _format_of(source, preset)
    if len(files) > 1 and not format.several_files:
        kind = source.path.suffix if format.endings else format.preset
        raise InputError(
            f"{files[0]}, {files[1].name}{', ...' if files[2:] else ''}: a {kind} observation"
            f" is one file, and these are {len(files)}"
        )
    return format.open(source)


def _format_of(source: Source, preset: str | None) -> Format:
    path = source.path
    if by_ending := [format for format in FORMATS if has_ending(path, format.endings)]:
        return by_ending[0]
    with named_errors(path, "it is not a plain file"), path.open("rb") as file:
        if not (is_fits(path) or file.read(6).startswith(_FITS_STARTS)):
            return TEXT
    format = next(format for format in FORMATS if format.recognises and format.recognises(source))
    # Data that were prepared by hand keep their instrument, but not its format.
    if preset and not (format.preset == "generic" and named_image(path, "WAVELENGTH")):
        format = next((format for format in FORMATS if format.preset == preset), format)
    if format.endings:
        raise InputError(
            f"{path}: is FITS, and a {format.preset} observation is given as {format.given_as}"
        )
    return format
