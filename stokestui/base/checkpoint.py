"""Work in progress, kept so that a second attempt can resume it."""

import dataclasses
import hashlib
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stokestui.base.files import PathLike, creating
from stokestui.base.version import __version__


class Checkpoint:
    """A folder of parts. Each is given back only whole, and only under the label it was saved with.

    The `label` stands for all that the work is made from. Without one, as for a view that only
    watches the work, a part of any label is given back.
    """

    def __init__(self, folder: PathLike, label: str = "") -> None:
        self.folder, self._label = Path(folder), label.encode()
        if label:  # here and not at each save, which would bring back a moved workspace's old path
            self.folder.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, content: bytes) -> None:
        with creating(self.folder / name) as file:
            file.write(b"%s %d\n%s" % (self._label, zlib.crc32(content), content))

    def load(self, name: str) -> bytes | None:
        with suppress(OSError, ValueError):
            heading, content = (self.folder / name).read_bytes().split(b"\n", 1)
            label, checksum = heading.split()
            if self._label in (label, b"") and int(checksum) == zlib.crc32(content):
                return content
        return None


def label_of(*parts: object) -> str:
    """A hash of settings, arrays and CPU tensors, which may be nested."""
    return hashlib.sha256(json.dumps([__version__, parts], default=_plain).encode()).hexdigest()


def _plain(part: Any) -> object:
    if isinstance(part, BaseModel):
        return part.model_dump()
    if isinstance(part, Mapping):
        return dict(part)
    if dataclasses.is_dataclass(part):
        return vars(part)
    if hasattr(part, "shape"):
        import numpy as np  # already loaded, since here is an array

        values = np.asarray(part, order="C")
        return values.dtype.str, values.shape, hashlib.sha256(values.data).hexdigest()
    return repr(part)
