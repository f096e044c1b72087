"""The header of one map, which maps.fits and `Maps.to_sunpy` share."""

from collections.abc import Container

from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.quantities import FLAG_NAMES, meaning_of, unit_of

_FLAG_CARDS = {f"FLAG{flag.value}": meaning for flag, meaning in FLAG_NAMES.items()}


def map_header(name: str, maps: Container[str], cards: Cards) -> NewCards:
    """The cards that all the maps have, with this one's unit, meaning and name."""
    header = {"BUNIT": unit_of(name), **cards}
    if name == "FLAGS":
        header |= _FLAG_CARDS
    if meaning := meaning_of(name, maps):
        header["BTYPE"] = meaning
    instrument = str(cards.get("INSTRUME", ""))
    if instrument.startswith("SOT/"):
        # SunPy would take it for one of SOT's intensity images, all of which it names alike.
        header["INSTRUME"] = instrument = f"Hinode {instrument}"
    # SunPy makes a map's name and its plot's title of this card and the date.
    return header | {"DETECTOR": f"{instrument} {name}".strip()}
