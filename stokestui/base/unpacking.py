"""Opening a file that may be compressed."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO
from zlib import error as ZlibError

from stokestui.base.files import named_errors

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What is not UTF-8 was saved by Windows, which has bytes of its own for Å and µ.
codecs.register_error(
    "as-cp1252",
    lambda bad: (bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end),  # type: ignore[union-attr]
)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A name that ends in .gz, .bz2 or .xz is unpacked as it is read."""
    damage = "it is damaged, cut short, or not compressed as its name says"
    with (
        named_errors(path, damage, (OSError, EOFError, lzma.LZMAError, ZlibError)),
        COMPRESSED.get(path.suffix, open)(path, "rb") as file,
    ):
        yield file


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "as-cp1252", "") as text:
        yield text
