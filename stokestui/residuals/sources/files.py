"""A table from files of any supported format."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.base.finding import find_files
from stokestui.base.unpacking import open_bytes
from stokestui.residuals.sources.cdf import CDF_STARTS, read_cdf
from stokestui.residuals.sources.iaga import read_iaga
from stokestui.residuals.sources.table import USUAL_FILLS, ColumnSource, without_fills
from stokestui.residuals.sources.text import read_text_table
from stokestui.settings import SeriesSettings

# Not any mention of the format, which a table that was converted from it may have in its title.
_IAGA_START = re.compile(rb"(?im)^(\xef\xbb\xbf)?[ \t]*format[ \t:]+IAGA[- ]?2002")


def open_table(paths: Paths, settings: SeriesSettings) -> ColumnSource:
    """Several files, such as an observatory's days, follow one another."""
    first, *others = tables = [_open(path, settings) for path in find_files(paths)]
    fills = USUAL_FILLS if settings.fill is None else settings.fill

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        for table in others:
            for name in kinds:
                if name not in table.columns:
                    raise InputError(f"{table.name}: has no column {name!r}, as {first.name} has")
        parts = [table.read(kinds) for table in tables]
        if others and any(column.ndim > 1 for part in parts for column in part.values()):
            raise InputError(f"{first.name}: maps are fitted one file at a time")
        return unfilled({n: np.concatenate([part[n] for part in parts]) for n in kinds}, kinds)

    def read_rows(kinds: Mapping[str, type], span: slice) -> dict[str, np.ndarray]:
        assert first.read_rows
        return unfilled(first.read_rows(kinds, span), kinds)

    def unfilled(
        columns: dict[str, np.ndarray], kinds: Mapping[str, type]
    ) -> dict[str, np.ndarray]:
        return {n: without_fills(c, fills) if kinds[n] is float else c for n, c in columns.items()}

    if others:
        return replace(first, name=f"{first.name} and {len(others)} more", read=read, shapes={})
    return replace(first, read=read, read_rows=read_rows)


def _open(path: Path, settings: SeriesSettings) -> ColumnSource:
    with open_bytes(path) as file:
        start = file.read(2000)
    if start.startswith(b"SIMPLE  =") or path.name.lower().endswith((".fits.gz", ".fts.gz")):
        from stokestui.residuals.sources.images import read_images  # astropy is slow to import

        return read_images(path)
    if start.startswith(CDF_STARTS):
        return read_cdf(path)
    if _IAGA_START.search(start):
        return read_iaga(path)
    return read_text_table(path, settings.decimal, settings.column or ())
