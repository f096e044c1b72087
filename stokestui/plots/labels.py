"""The words on a figure. Only those written here are ever read as mathtext."""

import textwrap
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from stokestui.data.fits.images import Cards
from stokestui.data.quantities import shown_unit, stem_of

LETTER_WIDTH = 0.58  # in units of the font's size, a little over the mean of a sentence
_SYMBOLS = {
    "B": "$B$",
    "BX": "$B_x$",
    "BY": "$B_y$",
    "BZ": "$B_z$",
    "BR": "$B_r$",
    "BTHETA": "$B_θ$",
    "BPHI": "$B_φ$",
    "INCLINATION": "Inclination",
    "AZIMUTH": "Azimuth",
    "AZIMUTH_CONFIDENCE": "Confidence in the azimuth",
    "VLOS": r"$v_\mathrm{LOS}$",
    "DOPPLER_WIDTH": "Doppler width",
    "ETA0": "$η_0$",
    "DAMPING": "Damping",
    "S0": "$S_0$",
    "S1": "$S_1$",
    "TEMPERATURE": "Temperature",
    "VMIC": r"$v_\mathrm{mic}$",
    "VMAC": r"$v_\mathrm{mac}$",
    "MU": "μ",
    "FILLING_FACTOR": "Filling factor",
    "FILLED_SHARE": "Filled share",
    "SHARE_2": "Share of component 2",
    "COMPONENTS": "Components",
    "CHI2": "χ²",
    "CONTINUUM": "Continuum intensity",
    "POLARISATION": "Degree of polarisation",
    "CIRCULAR": "Circular polarisation",
    "BLOS": r"$B_\mathrm{LOS}$",
    "BTHETA_POTENTIAL": "Potential $B_θ$",
    "BPHI_POTENTIAL": "Potential $B_φ$",
    "JZ": "$J_z$",
    "ALPHA": "α",
    "SHEAR": "Shear angle",
}
_KINDS = {
    "_RESOLVED": ", resolved",
    "_INTRINSIC": ", intrinsic",
    "_1": " of component 1",
    "_2": " of component 2",
}


def printable(text: str) -> str:
    """Control characters are spelt out: no font has them, and an SVG may not hold them."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def literal(text: str) -> str:
    """A user's text, for a label that may also hold mathtext."""
    return printable(text).replace("$", r"\$")


def wrapped(texts: Iterable[str | None], ems: float) -> list[str]:
    """Plain lines, no wider than so many times the font's size."""
    letters = max(int(ems / LETTER_WIDTH), 10)
    paragraphs = (part for text in texts if text for part in printable(text).split("\n"))
    return [line for part in paragraphs for line in textwrap.wrap(part, letters, max_lines=8)]


def symbol_of(name: str) -> str:
    if not (symbol := _SYMBOLS.get(stem_of(name))):
        return literal(name)
    symbol = f"Flux density {symbol}" if name.startswith("FLUX_") else symbol
    own = name.removeprefix("FLUX_").removesuffix("_ERR").partition("@")[0]
    symbol += _KINDS.get(own.removeprefix(stem_of(name)), "")
    return f"Error of {uncapitalised(symbol)}" if name.endswith("_ERR") else symbol


def uncapitalised(symbol: str) -> str:
    """For the middle of a sentence."""
    is_word = symbol[1:2].islower() and not symbol.startswith("Doppler")
    return symbol[0].lower() + symbol[1:] if is_word else symbol


def label_of(name: str, cards: Cards) -> str:
    """The quantity with its unit."""
    is_ratio = name == "CONTINUUM" and cards.get("QUIETSUN")
    unit = "quiet Sun = 1" if is_ratio else shown_unit(name).replace("m2", "m²")
    return f"{symbol_of(name)} ({unit})" if unit else symbol_of(name)


def heading_of(cards: Cards, title: str | None) -> str:
    """The title, or else the instrument; then the date, the depth, and whether it is simulated."""
    parts = [*_subject(cards), _instrument(cards)] if title is None else [title]
    parts.append(_date(cards))
    if "LOGTAU" in cards:
        parts.append(f"log τ = {cards['LOGTAU']:g}".replace("-", "−"))
    heading = ", ".join(filter(None, parts))
    return f"{heading} (simulated)".strip() if cards.get("SIMULATE") else heading


def _subject(cards: Cards) -> list[str]:
    """The number of an active region, if it has one."""
    numbers = ((label, cards.get(key)) for label, key in (("NOAA", "NOAA_AR"), ("HARP", "HARPNUM")))
    return [f"{label} {int(n)}" for label, n in numbers if isinstance(n, int | float) and n > 0][:1]


def _instrument(cards: Cards) -> str:
    telescope, instrument = (str(cards.get(key, "")).strip() for key in ("TELESCOP", "INSTRUME"))
    if cards.get("SIMULATE"):
        return instrument.removeprefix("simulated").strip().upper()
    # HMI's INSTRUME is one of its cameras, and its TELESCOP is SDO/HMI.
    is_named = instrument.partition("_")[0] in telescope
    return telescope if is_named else f"{telescope} {instrument}".strip()


def _date(cards: Cards) -> str:
    date = str(cards.get("DATE-OBS") or "")
    with suppress(ValueError):
        if "T" in date:
            return f"{datetime.fromisoformat(date):%Y-%m-%d %H:%M:%S} {cards.get('TIMESYS', 'UTC')}"
    return date


def number_text(value: float) -> str:
    return f"{value:g}".replace("-", "−")
