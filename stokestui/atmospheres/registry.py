"""The atmospheres that settings can name."""

from collections.abc import Container

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.milne.atmosphere import MilneEddington
from stokestui.settings.atmospheres import PARAMETERS, atmosphere_among

ATMOSPHERES: dict[str, Atmosphere] = {kind.name: kind() for kind in (MilneEddington, Lte)}


def register(atmosphere: Atmosphere) -> None:
    """Make one known in this process."""
    ATMOSPHERES[atmosphere.name], PARAMETERS[atmosphere.name] = atmosphere, atmosphere.parameters


def atmosphere_of(maps: Container[str]) -> Atmosphere:
    return ATMOSPHERES[atmosphere_among(maps)]
