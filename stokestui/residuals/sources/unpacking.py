"""Opening a file that may be compressed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import IO, TextIO
from zlib import error as ZlibError

from numpy.lib.npyio import DataSource

from stokestui.base.files import named_errors

COMPRESSED = (".gz", ".bz2", ".xz")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A name that ends in .gz, .bz2 or .xz is unpacked as it is read."""
    damage = "it is damaged, cut short, or not compressed as its name says"
    with (
        named_errors(path, damage, (OSError, EOFError, LZMAError, ZlibError)),
        DataSource().open(str(path.absolute()), "rb") as file,
    ):
        yield file


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    # Numbers are ASCII in every 8-bit encoding, so a title in another one does no harm.
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace", "") as text:
        yield text
