"""All that SIR needs beside a model to invert a pixel: its control file, and what that names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.elements import ELEMENTS
from stokestui.base.files import write_text
from stokestui.instruments.sir.grids import MILLI, Placed, write_grid
from stokestui.instruments.sir.lines import write_lines
from stokestui.instruments.sir.profiles import write_profiles
from stokestui.instruments.sir.records import as_text
from stokestui.settings.lines import Line

CONTROL, OBSERVED, MODEL = "sir.trol", "observed.per", "model.mod"
LINES, GRID, PSF, ABUNDANCES = "LINES", "wavelengths.grid", "instrument.psf", "ABUNDANCES"
FIELD_FREE, STRAY = "fieldfree.mod", "stray.light"  # not .per, or it would pass for a pixel
PSF_POINTS = 399  # SIR reads fewer than 400
SIGNAL_TO_NOISE = 1000
# In each of three cycles.
NODES = {
    "temperature": "2,3,5",
    "electr. press.": "",
    "microturb.": "1",
    "magnetic field": "1,2,3",
    "LOS velocity": "1,2,3",
    "gamma": "1,2,2",
    "phi": "1,1,2",
}
# By atomic number. SIR wants an abundance for each of 92, and those that we lack hardly matter.
SYMBOLS = (
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br"
    " Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba"
)


class Run(NamedTuple):
    lines: Mapping[int, Line]
    wavelengths: Placed
    stokes: np.ndarray  # (4, wavelength), over the quiet Sun's continuum at disc centre
    noise: np.ndarray  # of I, Q, U and V, in the same unit
    psf: tuple[np.ndarray, np.ndarray] | None  # where a sharp line lands: offsets in Å, and values
    mu: float
    top_pressure: float  # of the gas, in dyn/cm²
    stray: np.ndarray | None = None  # I of the stray light, by wavelength
    field_free: bool = False  # whether the model `FIELD_FREE` fills the rest of the pixel


def write_run(folder: Path, run: Run) -> list[Path]:
    """SIR then inverts the spectra from the file `MODEL`, if it is started in the folder."""
    regions, indices, offsets = run.wavelengths
    write_profiles(folder / OBSERVED, indices, offsets, run.stokes)
    write_lines(folder / LINES, run.lines)
    write_grid(folder / GRID, regions)
    write_text(folder / ABUNDANCES, _abundances())
    names = [OBSERVED, LINES, GRID, ABUNDANCES, CONTROL]
    if run.stray is not None:
        names.append(STRAY)
        _write_stray(folder / STRAY, run.wavelengths, run.stray)
    if run.psf:
        names.append(PSF)
        table = np.column_stack([run.psf[0] * MILLI, run.psf[1]])
        write_text(folder / PSF, as_text(table, ("11.4f", "14.6e")))
    write_text(folder / CONTROL, "".join(f"{key:29}:{value}\n" for key, value in _control(run)))
    return [folder / name for name in names]


def _write_stray(path: Path, wavelengths: Placed, intensity: np.ndarray) -> None:
    """SIR wants it at every point of the grid."""
    parts = []
    for region in wavelengths.regions:
        own, grid = wavelengths.indices == region.indices[0], region.offsets()
        values = np.interp(grid, wavelengths.offsets[own], intensity[own])
        parts.append([np.full(len(grid), region.indices[0]), grid, values, *[0 * grid] * 3])
    indices, offsets, *stokes = np.hstack(parts)
    write_profiles(path, indices, offsets, np.array(stokes))


def _abundances() -> str:
    known = {SYMBOLS.split().index(symbol) + 1: e.abundance for symbol, e in ELEMENTS.items()}
    rows = (f"{number:2} {known.get(number, 0):5.2f}\n" for number in range(1, 93))
    return f"Asplund et al. (2009), with 0 for rare elements\n{'-' * 47}\n{''.join(rows)}"


def _weights(run: Run) -> np.ndarray:
    """SIR's variance is the amplitude of a parameter, over its weight times (S/N)²."""
    continuum = np.fmax.reduce(run.stokes[0])
    signals = abs(run.stokes - np.reshape([continuum, 0, 0, 0], (4, 1)))
    amplitudes = np.fmax(np.fmax.reduce(signals, axis=1), 1 / SIGNAL_TO_NOISE)
    return amplitudes / continuum / np.square(SIGNAL_TO_NOISE * run.noise)


def _control(run: Run) -> Sequence[tuple[str, object]]:
    """SIR knows the keys only by their order."""
    weights = zip("IQUV", _weights(run), strict=True)
    return [
        ("Number of cycles", 3),
        ("Observed profiles", OBSERVED),
        ("Stray light file", "" if run.stray is None else STRAY),
        ("PSF file", PSF if run.psf else ""),
        ("Wavelength grid file", GRID),
        ("Atomic parameters file", LINES),
        ("Abundances file", ABUNDANCES),
        ("Initial guess model 1", MODEL),
        ("Initial guess model 2", FIELD_FREE if run.field_free else ""),
        *((f"Weight for Stokes {name}", f"{weight:.4e}") for name, weight in weights),
        ("Automatic selection of nodes", ""),
        *((f"Nodes for {name} 1", counts) for name, counts in NODES.items()),
        ("Invert macroturbulence 1", ""),
        *((f"Nodes for {name} 2", "") for name in NODES),
        ("Invert macroturbulence 2", ""),
        ("Invert filling factor", ""),
        ("Invert stray light factor", ""),
        ("mu", f"{run.mu:.4f}"),
        ("Estimated S/N for I", SIGNAL_TO_NOISE),
        ("Continuum contrast", ""),
        ("Tolerance for SVD", ""),
        ("Initial diagonal element", ""),
        ("Linear interpolation", ""),
        ("Gas pressure at surface 1", f"{run.top_pressure:.4e}"),
        ("Gas pressure at surface 2", ""),
        ("Magnetic pressure term", ""),
        ("NLTE departures file", ""),
    ]
