"""From a scene of one layer to one that changes with depth."""

from collections.abc import Callable, Mapping

import numpy as np

from stokestui.atmospheres.lte.guess import expected_temperatures
from stokestui.atmospheres.lte.nodes import REFERENCE, shapes_of
from stokestui.data.maps import folded
from stokestui.data.strata import as_maps, restored, straightened
from stokestui.settings.atmospheres import LTE, PARAMETERS
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH, STRATIFIED

BRIGHTNESS_AT = 6302  # Å
ROUGHNESS = 0.85  # of the random part of each shape, over that of a likely atmosphere


def stratified(
    scene: Mapping[str, np.ndarray], pattern: Callable[[], np.ndarray]
) -> dict[str, np.ndarray]:
    """The maps of an LTE atmosphere, which has the scene's field and flow at log τ = −1.

    The scene's continuum is at `BRIGHTNESS_AT`. Each `pattern` is new noise of unit variance.
    """
    brightness = scene["S0"] + scene["S1"]
    height = REFERENCE_DEPTH - np.array(DEPTHS, np.float32)[:, None, None]
    lit = np.clip((brightness - 0.75) / 0.15, 0, 1)
    plage = lit * np.tanh(np.square(scene["B"] / 900))
    granule = (lit - plage) * (brightness - 1)
    penumbra = (1 - lit) * np.clip((brightness - 0.3) / 0.2, 0, 1)
    aloft, deep = np.tanh(np.maximum(height + 1, 0) / 1.5), np.tanh(height / 2)
    cos_gamma = np.cos(np.radians(scene["INCLINATION"]))
    trends = {
        "B": -0.12 * (1 + plage) * height,  # it spreads with height
        "INCLINATION": 0.25 * penumbra * cos_gamma * deep,  # flat in the deep penumbra
        "AZIMUTH": 0,
        "VLOS": -0.7 * scene["VLOS"] * deep,  # flows fade with height
        "TEMPERATURE": (0.06 * plage - 0.25 * granule) * aloft,  # and granulation reverses
        "VMIC": 0,
    }
    levels = {**scene, "VMIC": 0.8 * np.exp(0.35 * pattern())}
    bounds = {each.name: each.bounds for each in PARAMETERS[LTE]}
    maps = {"VMAC": np.zeros_like(brightness)}
    for name in STRATIFIED:
        shapes = (ROUGHNESS * shapes_of(name, len(DEPTHS))).astype(np.float32)
        change = trends[name] + sum(shape[:, None, None] * pattern() for shape in shapes)
        if name == "TEMPERATURE":  # which keeps its value where the continuum forms
            usual = expected_temperatures(1, brightness.ravel(), np.ones(1), BRIGHTNESS_AT)
            planes = usual.reshape(change.shape) * np.exp(change - change[DEPTHS.index(0)])
        else:
            planes = restored(name, straightened(name, levels[name][None]) + change)
            planes[REFERENCE] = levels[name]
        planes = planes.clip(*bounds[name]).astype(np.float32)
        maps |= as_maps(name, folded(planes) if name == "AZIMUTH" else planes)
    return maps
