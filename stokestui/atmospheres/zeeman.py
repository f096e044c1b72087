"""Zeeman patterns, laid out for the kernels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stokestui.settings.lines import LIGHT_SPEED, ZEEMAN, Line
from stokestui.settings.strengths import relative_strengths

BLUE, PI, RED = 1, 0, -1  # M upper − M lower


class Spectrum(NamedTuple):
    """The wavelengths to compute, and the components of all lines in each Zeeman group.

    Wavelengths are offsets from the first line, which float32 can hold. A row of a group is a
    component's centre (Å), its shift per km/s, its shift per G, and its strength.
    """

    offset: np.ndarray
    doppler: np.ndarray  # Å per km/s at each wavelength
    blue: np.ndarray
    pi: np.ndarray
    red: np.ndarray
    unsplit: np.ndarray  # one component for each line


def components(line: Line, change: int) -> dict[float, float]:
    """Strength by Landé factor of the shift. Equal shifts are merged, and strengths sum to 1."""
    (j_lower, j_upper), (g_lower, g_upper) = line.j, line.g
    merged: dict[float, float] = defaultdict(float)
    for m_lower in np.arange(-j_lower, j_lower + 1).tolist():
        m_upper = m_lower + change
        strength = _relative_strength(j_lower, j_upper, m_lower, change)
        if abs(m_upper) <= j_upper and strength > 0:
            merged[round(g_lower * m_lower - g_upper * m_upper, 9)] += strength
    total = sum(merged.values())
    return {factor: strength / total for factor, strength in merged.items()}


def _relative_strength(j: float, j_upper: float, m: float, change: int) -> float:
    """The squared 3j symbol, less its factors that do not depend on M of the lower level."""
    along = m * change
    if j_upper > j:
        return (j + along + 1) * (j + along + 2) if change else (j + 1) ** 2 - m**2
    if j_upper < j:
        return (j - along) * (j - along - 1) if change else j**2 - m**2
    return (j - along) * (j + along + 1) if change else m**2


def spectrum_of(wavelength: np.ndarray, lines: Sequence[Line], dtype: DTypeLike) -> Spectrum:
    first = lines[0]

    def group(change: int | None) -> Iterator[tuple[float, ...]]:
        for line, opacity in zip(lines, relative_strengths(lines), strict=True):
            for factor, strength in (
                {0.0: 1.0} if change is None else components(line, change)
            ).items():
                yield (
                    line.wavelength - first.wavelength,
                    line.wavelength / LIGHT_SPEED,
                    ZEEMAN * line.wavelength**2 * factor,
                    strength * opacity,
                )

    groups = (list(group(change)) for change in (BLUE, PI, RED, None))
    parts = (wavelength - first.wavelength, wavelength / LIGHT_SPEED, *groups)
    return Spectrum(*(np.array(part, dtype) for part in parts))
