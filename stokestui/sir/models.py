"""An atmosphere as a .mod file, with the pressures, density and heights that go with it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from stokestui.atmospheres.lte.columns import hydrostatic_pressure
from stokestui.atmospheres.lte.gas import gas_at
from stokestui.atmospheres.lte.opacity import continuum_opacity
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, write_text
from stokestui.base.units import in_unit
from stokestui.instruments.sir.models import CM_PER_KM, COLUMNS
from stokestui.instruments.sir.records import as_text
from stokestui.lte.given import columns_of
from stokestui.settings.files import expanded

# Of the first line: the unit, the default and the most.
_FIRST = {"VMAC": ("km/s", 0, 100), "FILLING_FACTOR": ("", 1, 1), "STRAY_LIGHT": ("", 0, 1)}


@checked_keywords
def write_model(path: PathLike, atmosphere: Mapping[str, ArrayLike], mu: float = 1) -> None:
    """Write one atmosphere, as `lte.synthesize` takes it or `read_model` gives it.

    The file has all eleven columns. Its log τ is along the line of sight, as SIR's is, so that it
    is LOG_TAU less log `mu`.
    """
    log_tau, given, cosines, _ = columns_of(atmosphere, mu)
    if len(cosines) != 1:
        raise InputError(f"a model file holds one atmosphere, and these are {len(cosines)}")
    order = np.argsort(log_tau)
    log_tau, model = log_tau[order], {name: values[0, order] for name, values in given.items()}
    if lacking := [name for name, values in model.items() if not np.isfinite(values).all()]:
        raise InputError(f"the atmosphere has gaps in {', '.join(lacking)}")
    if (pressure := model.get("GAS_PRESSURE")) is None:
        pressure = hydrostatic_pressure(log_tau, model["TEMPERATURE"])
    gas, slant = gas_at(model["TEMPERATURE"], pressure), log_tau - np.log10(cosines[0])
    per_decade = np.log(10) * 10**log_tau / continuum_opacity(gas, 5000) / CM_PER_KM
    depth = CubicSpline(slant, per_decade).antiderivative()

    model |= {"LOG_TAU": slant, "ELECTRON_PRESSURE": gas.electron_pressure}
    model |= {name: model[name] * CM_PER_KM for name in ("VMIC", "VLOS")}
    model["AZIMUTH"] = np.unwrap(model["AZIMUTH"], period=180)
    columns = [*(model[name] for name in COLUMNS), depth(0) - depth(slant), pressure, gas.density]
    table = as_text(np.column_stack(columns)[::-1], ("8.5f", "8.2f", *["12.5e"] * 9))
    write_text(expanded(str(path)), _first_line(atmosphere) + table)


def _first_line(atmosphere: Mapping[str, ArrayLike]) -> str:
    named, numbers = {name.upper(): name for name in atmosphere}, []
    for name, (unit, default, most) in _FIRST.items():
        value = np.ravel(in_unit(atmosphere[named[name]], unit, name) if name in named else default)
        if value.size != 1 or value.dtype.kind not in "iuf" or not 0 <= value[0] <= most:
            raise InputError(f"{name} must be one number from 0 to {most}")
        numbers.append(value[0])
    return as_text(np.multiply([numbers], [1, 1, 100]), ("10.6f",) * 3)
