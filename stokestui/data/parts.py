"""The atmospheres that share a pixel, from maps whose field is the pixel's average."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from stokestui.data.quantities import SECOND, SHARE, Images, of_component


def intrinsic(maps: Mapping[str, Any]) -> dict[str, Any]:
    """With a FILLING_FACTOR in place of a share, and so with the field of the filled part."""
    if SHARE not in maps:
        return dict(maps)
    strong = {
        name: values / maps[SHARE] if name.partition("@")[0] == "B" else values
        for name, values in maps.items()
        if name != SHARE
    }
    return strong | {"FILLING_FACTOR": maps[SHARE]}


def component(maps: Mapping[str, np.ndarray], number: int) -> Images:
    """The atmosphere of one of two components. Where there is no second, that is the first."""
    own = {
        name: np.where(maps[SECOND] > 0, maps[of_component(name, number)], maps[first])
        for name in maps
        if (first := of_component(name, 1)) in maps
    }
    return intrinsic(maps) | own


def mixed(maps: Mapping[str, np.ndarray], light_of: Callable[[Images], np.ndarray]) -> np.ndarray:
    """The light (..., pixel) of one component, or the sum of two."""
    if SECOND not in maps:
        return light_of(dict(maps))
    first, second = (light_of(component(maps, number)) for number in (1, 2))
    return first + maps[SECOND].astype(np.float32) * (second - first)
