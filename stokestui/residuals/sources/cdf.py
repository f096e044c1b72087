"""CDF files of satellites and observatories."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.unpacking import COMPRESSED, open_bytes
from stokestui.residuals.sources.epochs import TO_SECONDS
from stokestui.residuals.sources.table import (
    ColumnSource,
    reader_of,
    residual_columns,
    without_fills,
)

CDF_STARTS = (b"\xcd\xf3", b"\xcd\xf2")
_ELEMENT = "GeomagneticField"  # in ImagCDF, followed by X, H, S, ...


class _Variable(NamedTuple):
    values: np.ndarray  # (record, component); times are in seconds since 1970
    is_time: bool
    unit: str
    depends_on: str


def read_cdf(path: Path) -> ColumnSource:
    variables = _variables(path)
    times = {
        name: len(variable.values)
        for name, variable in variables.items()
        if variable.is_time and variable.values.shape[1] == 1
    }
    arrays, units, own_times = {}, {}, {}
    for name, variable in variables.items():
        # Without DEPEND_0, as in VirES's files, its times are the first that have as many records.
        as_many = [time for time, records in times.items() if records == len(variable.values)]
        time = variable.depends_on if variable.depends_on in times else next(iter(as_many), None)
        for part, column in enumerate(variable.values.T):
            label = f"{name}[{part}]" if variable.values.shape[1] > 1 else name
            arrays[label], units[label] = column, variable.unit
            if time:
                own_times[label] = name if name in times else time
    elements = {n.removeprefix(_ELEMENT): n for n in arrays if n[:-1] == _ELEMENT}
    return ColumnSource(
        str(path),
        list(arrays),
        reader_of(str(path), arrays),
        usual=residual_columns(list(arrays))
        or [name for name in elements.values() if np.isfinite(arrays[name]).any()],
        time=next(iter(times), None),
        units=units,
        aliases={short: name for short, name in elements.items() if short not in arrays},
        own_times=own_times,
    )


def _variables(path: Path) -> dict[str, _Variable]:
    """Those that vary from record to record."""
    try:
        import cdflib
    except ImportError:
        raise InputError(f"{path}: CDF files need cdflib: pip install cdflib") from None
    variables = {}
    with _unpacked(path) as plain:
        try:
            file = cdflib.CDF(plain)
            listing = file.cdf_info()
            for name in listing.zVariables + listing.rVariables:
                if (about := file.varinq(name)).Rec_Vary and about.Last_Rec >= 0:
                    values = np.reshape(file.varget(name), (about.Last_Rec + 1, -1))
                    kind = about.Data_Type_Description
                    variables[name] = _variable(kind, file.varattsget(name), values)
        except Exception as error:  # cdflib raises whatever its parsing runs into
            raise InputError(f"{path}: is damaged or cut short: {error}") from error
    return variables


def _variable(kind: str, attributes: dict[str, np.ndarray | str], values: np.ndarray) -> _Variable:
    if kind in TO_SECONDS:
        values = TO_SECONDS[kind](values)
    elif values.dtype.kind in "fiu":
        with suppress(KeyError, ValueError):
            fill = np.ravel(attributes["FILLVAL"]).astype(values.dtype).astype(float)
            values = without_fills(values.astype(float), fill.tolist())
    unit, depends_on = (str(attributes.get(key, "")) for key in ("UNITS", "DEPEND_0"))
    return _Variable(values, kind in TO_SECONDS, unit.strip("- "), depends_on.strip())


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """cdflib takes only a file's name."""
    if path.suffix not in COMPRESSED:
        yield path
        return
    with TemporaryDirectory() as folder:
        with (plain := Path(folder, "unpacked.cdf")).open("wb") as copy, open_bytes(path) as file:
            shutil.copyfileobj(file, copy)
        yield plain
