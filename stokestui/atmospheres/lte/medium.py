"""All that the transfer needs to know of the lines and the wavelengths."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.grid import Grid, grid_of
from stokestui.atmospheres.lte.opacity import mass_of
from stokestui.atmospheres.lte.tables import continuum_table, line_tables, mass_opacity_table
from stokestui.atmospheres.zeeman import BLUE, PI, RED, components
from stokestui.base.errors import InputError
from stokestui.settings.lines import LIGHT_SPEED, ZEEMAN, Line

BAND = 1e-3  # of its wavelength: a stretch over which the continuum is taken to be flat
MAX_BANDS = 64
RADIATION = 1.438776877e8  # hc/k in Å·K
THERMAL = 0.016628925  # 2k/u in (km/s)² per K
# From a line, in km/s and on top of the splitting of so many G. Beyond the first, each Zeeman
# group acts as one component. Beyond the second the line has no effect.
WINGS, WINGS_FIELD, OUT_OF_REACH = 14, 4000, 3000


class Medium(NamedTuple):
    grid: Grid
    mass_opacity: np.ndarray  # a table
    # By band.
    continuum: np.ndarray  # a table
    photon: np.ndarray  # hc/λk in K
    source: np.ndarray  # the Planck function is this over exp(photon / T) − 1
    # By line.
    lines: np.ndarray  # (line, 2): tables of its strength and damping
    thermal: np.ndarray  # the square of its thermal speed in km/s, for each K
    doppler: np.ndarray  # Å per km/s
    # By wavelength.
    band: np.ndarray
    offset: np.ndarray  # (wavelength, line): Å from it
    groups: np.ndarray  # (wavelength, line, 4): where its blue, π and red components start and end
    components: np.ndarray  # as in `zeeman.Spectrum`

    def without_field(self) -> "Medium":
        """The same lines with no Zeeman splitting."""
        rows = [(0, doppler, 0, 1) for doppler in self.doppler for _ in range(3)]
        edges = 3 * np.arange(len(self.doppler))[:, None] + np.arange(4)
        groups = np.where(self.groups[..., -1:], edges, 0)
        return self._replace(groups=groups, components=np.array(rows, np.float32))


def bands_of(wavelength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each band, and the band of each wavelength."""
    starts: list[float] = []
    for value in np.sort(wavelength).tolist():
        if not starts or value > starts[-1] * (1 + BAND):
            starts.append(value)
    if len(starts) > MAX_BANDS:
        raise InputError(
            f"the wavelengths cover {len(starts)} stretches of {BAND:.1%}, and LTE takes at most"
            f" {MAX_BANDS}; keep those around the lines"
        )
    band = np.searchsorted(starts, wavelength, "right") - 1
    return np.bincount(band, wavelength) / np.bincount(band), band


def medium_of(log_tau: np.ndarray, wavelength: np.ndarray, lines: Sequence[Line]) -> Medium:
    """Its spectra are in units of 2hc²/λ⁵."""
    middles, band = bands_of(wavelength)
    centres = np.array([line.wavelength for line in lines])
    offset, rows = wavelength[:, None] - centres, list[tuple[float, ...]]()
    groups = np.zeros((*offset.shape, 4), np.int64)
    for index, line in enumerate(lines):
        doppler, per_gauss = line.wavelength / LIGHT_SPEED, ZEEMAN * line.wavelength**2
        whole = [components(line, change) for change in (BLUE, PI, RED)]
        merged = [{sum(g * share for g, share in group.items()): 1.0} for group in whole]
        core = WINGS * doppler + WINGS_FIELD * per_gauss * max(map(abs, whole[0]))
        for pattern, reach in (merged, OUT_OF_REACH * doppler), (whole, core):
            edges = len(rows) + np.cumsum([0, *map(len, pattern)])
            groups[abs(offset[:, index]) < reach, index] = edges
            rows += [(0, doppler, per_gauss * g, s) for group in pattern for g, s in group.items()]
    return Medium(
        grid=grid_of(log_tau),
        mass_opacity=mass_opacity_table(),
        continuum=np.array([continuum_table(middle) for middle in middles.tolist()]),
        photon=np.array(RADIATION / middles, np.float32),
        source=np.ones(len(middles), np.float32),
        lines=np.array([line_tables(line) for line in lines]),
        thermal=np.array([THERMAL / mass_of(line) for line in lines], np.float32),
        doppler=np.array(centres / LIGHT_SPEED, np.float32),
        band=band,
        offset=offset.astype(np.float32),
        groups=groups,
        components=np.array(rows, np.float32),
    )
