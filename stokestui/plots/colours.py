"""Colour scales, each with a ramp of characters for terminals with few colours or none."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from rich.console import Console

LEVELS = 41  # odd, so that a diverging scale has a level for zero


class Palette(NamedTuple):
    anchors: tuple[str, ...]  # evenly spaced RGB
    ramp: str
    ramp_colours: Sequence[str] = ("",)


_INK = ".:-=+*#%@"
PALETTES = {
    "grey": Palette(("000000", "ffffff"), _INK),
    "sequential": Palette(("0b0724", "4a1170", "a52c60", "ea6428", "fbb81c", "fcffa4"), _INK),
    "density": Palette(("5a5ad2", "2a9d8f", "8ac926", "ffca3a"), _INK),
    "diverging": Palette(
        ("12306b", "3a83c0", "a6cde3", "f5f5f5", "f6b595", "cf5246", "73001f"),
        "@%=-.:+*#",
        ("blue",) * 4 + ("",) + ("red",) * 4,
    ),
    # The characters lie along the azimuth that they stand for.
    "cyclic": Palette(("e2d9e2", "6287bd", "32143c", "b45a4e", "e2d9e2"), "-//||\\\\-"),
}
# What matplotlib calls the scales that these stand for.
COLORMAPS = {
    "grey": "gray",
    "sequential": "inferno",
    "density": "viridis",
    "diverging": "RdBu_r",
    "cyclic": "twilight",
}


def has_few_colours(console: Console) -> bool:
    """Whether a scale must be drawn with its ramp of characters."""
    return console.no_color or console.color_system not in ("256", "truecolor")


@cache
def colours(palette: str) -> list[str]:
    """A palette's colours as #rrggbb, one for each of the LEVELS."""
    anchors = np.array([list(bytes.fromhex(anchor)) for anchor in PALETTES[palette].anchors])
    places = np.linspace(0, len(anchors) - 1, LEVELS)
    channels = [np.interp(places, range(len(anchors)), channel) for channel in anchors.T]
    return [f"#{bytes(rgb).hex()}" for rgb in np.round(channels).astype(np.uint8).T.tolist()]
