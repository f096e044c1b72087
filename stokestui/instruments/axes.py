"""What the cards of a FITS header say of an array's axes."""

from pathlib import Path

import numpy as np

from stokestui.data.fits.images import Cards, number
from stokestui.instruments.layout import Axes
from stokestui.instruments.wavelengths import angstroms

_CTYPES = {
    "stokes": ("STOKES",),
    "wavelength": ("WAVE", "AWAV"),
    "y": ("HPLT", "SOLAR-Y", "SOLAR_Y", "SOLARY"),
    "x": ("HPLN", "SOLAR-X", "SOLAR_X", "SOLARX"),
    "scan": ("TIME", "UTC", "TAI"),
}


def named_axes(cards: Cards, count: int) -> Axes:
    """The names of so many axes, in NumPy order."""
    ctypes = [str(cards.get(f"CTYPE{i}", "")).upper() for i in range(count, 0, -1)]
    named = [next((n for n, starts in _CTYPES.items() if c.startswith(starts)), "") for c in ctypes]
    return [name if named.count(name) == 1 else "" for name in named]


def linear_wavelengths(path: Path, cards: Cards, axis: int, points: int) -> np.ndarray | None:
    """In Å, along a FITS axis, which counts from 1. None unless they are evenly spaced."""
    step = next((key for key in (f"CD{axis}_{axis}", f"CDELT{axis}") if key in cards), None)
    if not step or str(cards.get(f"CTYPE{axis}"))[4:5] == "-":  # as in WAVE-LOG and WAVE-TAB
        return None
    factor = f"PC{axis}_{axis}"
    scale = number(cards, factor, path) if step.startswith("CDELT") and factor in cards else 1
    start, reference = (number(cards, f"{key}{axis}", path) for key in ("CRVAL", "CRPIX"))
    offsets = (np.arange(points) + 1 - reference) * number(cards, step, path) * scale
    return angstroms(path, start + offsets, cards.get(f"CUNIT{axis}"))
