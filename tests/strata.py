"""Made-up maps of a stratified atmosphere, whose values are known at every depth."""

import numpy as np

from stokestui.data import strata
from stokestui.data.maps import Maps, components, flux_densities, folded
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH
from tests.ambiguity import fields

TWIST = 25  # degrees for each decade of τ, so the azimuth turns by more than 90° in all
CARDS = {"CREATOR": "stokestui", "ATMOS": "lte", "NODES": "B 2, TEMPERATURE 5", "MUFROM": "given"}


def vector(size=24):
    return fields.seen(fields.bipole, size)[0]


def atmosphere(field, log_tau):
    """From the vector at log τ = −1. Each quantity is straight in the form that is interpolated."""
    (bx, by, bz), down = field, log_tau - REFERENCE_DEPTH
    b = np.sqrt(bx**2 + by**2 + bz**2)
    return {
        "B": b * np.exp(0.2 * down),
        "INCLINATION": np.degrees(np.arccos(bz / b)),
        "AZIMUTH": np.degrees(np.arctan2(by, bx)) + TWIST * down,
        "VLOS": bz / 2000 + 0.3 * down,
        "TEMPERATURE": (5400 - b / 3) * np.exp(0.1 * down),
        "VMIC": np.ones_like(b),
    }


def truth(field, cards=None):
    levels = [atmosphere(field, depth) for depth in DEPTHS]
    images = {}
    for name in levels[0]:
        planes = np.array([level[name] for level in levels], np.float32)
        images |= strata.as_maps(name, folded(planes) if name == "AZIMUTH" else planes)
    images |= components(images["B"], images["INCLINATION"], images["AZIMUTH"])
    ones = np.ones_like(images["B"])
    return Maps(images | {"VMAC": ones, "MU": 0.9 * ones}, CARDS | (cards or {}))


def result(field, cards=None, filled=False):
    """The truth, with errors that leave it constrained from log τ = −2 to 0 only."""
    true = truth(field, cards)
    images, ones = dict(true), np.ones(true.shape, np.float32)
    shares = np.array([0.1 if -2 <= depth <= 0 else 1 for depth in DEPTHS], np.float32)
    for name, usual in strata.USUAL_CHANGE.items():
        stretch = strata.stretch(name, strata.planes_of(true, name))
        images |= strata.as_maps(f"{name}_ERR", usual * shares[:, None, None] * stretch)
    for name, gauss in {"BX": 300, "BY": 200, "BZ": 100}.items():
        images |= strata.as_maps(f"{name}_ERR", gauss * shares[:, None, None] * ones)
    images |= {"UNCONSTRAINED": strata.unconstrained_bits(images), "CHI2": ones}
    images["FLAGS"] = np.zeros(true.shape, np.int16)
    if filled:
        images |= flux_densities(images, ones / 2) | {"FLUX_B_ERR": 7 * ones}
    return Maps(images, true.cards)
