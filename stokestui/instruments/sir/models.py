"""Model atmospheres: .mod files."""

from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.instruments.columns import table_of, width_of
from stokestui.instruments.sir.records import numbered_rows, records_of
from stokestui.settings.files import expanded

# Height, gas pressure and density may follow.
COLUMNS = (
    "LOG_TAU", "TEMPERATURE", "ELECTRON_PRESSURE", "VMIC", "B", "VLOS", "INCLINATION", "AZIMUTH",
)  # fmt: skip
CM_PER_KM = 1e5


def read_model(path: PathLike) -> dict[str, np.ndarray]:
    """The atmosphere of a .mod file, as `lte.synthesize` takes it.

    LOG_TAU, TEMPERATURE (K), B (G), INCLINATION, AZIMUTH (degrees), VLOS and VMIC (km/s) are
    (depth,), in the file's order, and so is GAS_PRESSURE (dyn/cm²) if the file has it. VMAC (km/s),
    FILLING_FACTOR and STRAY_LIGHT (a fraction) are single numbers.
    """
    file = expanded(str(path))
    first, *rows = numbered_rows(file)
    if width_of(first[1]) > 3:
        raise InputError(
            f"{file}, line {first[0]}: a model starts with three numbers: the macroturbulence,"
            " filling factor and stray light"
        )
    table = records_of(file, rows, COLUMNS)
    if (gaps := np.argwhere(~np.isfinite(table[:, : len(COLUMNS)]))).size:
        row, column = gaps[0]
        raise InputError(f"{file}: depth {row + 1} has no {COLUMNS[column]}")
    model = dict(zip(COLUMNS, table.T, strict=False))
    steps = np.diff(model["LOG_TAU"])
    if not steps.size or not (np.all(steps < 0) or np.all(steps > 0)):
        raise InputError(f"{file}: log τ must fall from row to row, over two or more")
    if model["TEMPERATURE"].min() <= 0:
        raise InputError(f"{file}: the temperatures must be positive; is it a file of errors?")

    # SIR's manual has the density before the pressure, and its files have it after.
    pressure = table[:, 9:11].max(axis=1, initial=0)
    if np.all(pressure > np.maximum(model.pop("ELECTRON_PRESSURE"), 0)):
        model["GAS_PRESSURE"] = pressure
    # SIR's fits can end on a negative strength or microturbulence, and on any inclination.
    inclination = model["INCLINATION"] + np.where(model["B"] < 0, 180, 0)
    model["INCLINATION"] = np.minimum(inclination % 360, -inclination % 360)
    model["B"], model["VMIC"] = abs(model["B"]), abs(model["VMIC"]) / CM_PER_KM
    model["VLOS"] = model["VLOS"] / CM_PER_KM
    return model | _first_line(file, table_of(file, [first])[0])


def _first_line(file: Path, given: np.ndarray) -> dict[str, np.ndarray]:
    vmac, filling, percent = np.pad(given, (0, 3 - len(given)))
    if not (np.isfinite(vmac) and 0 <= filling <= 1 and 0 <= percent <= 100):
        raise InputError(
            f"{file}: its first line must hold the macroturbulence in km/s, a filling factor from"
            " 0 to 1, and the stray light in percent"
        )
    # Standard models come with a filling factor of 0, which SIR takes for 1.
    numbers = {"VMAC": abs(vmac), "FILLING_FACTOR": filling or 1.0, "STRAY_LIGHT": percent / 100}
    return {name: np.array(value) for name, value in numbers.items()}
