"""IAGA-2002 files of observatories, CDF files of satellites, and a simulated satellite."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from stokestui.errors import InputError
from stokestui.series.table import DAY, Table, from_arrays, residual_columns, without_fills
from stokestui.series.text import open_text
from stokestui.settings import SatelliteSettings


def read_iaga(path: Path) -> Table:
    with open_text(path) as file:
        lines = [line.split() for line in file]
    start = next((n for n, words in enumerate(lines) if words[:2] == ["DATE", "TIME"]), None)
    if start is None:
        raise InputError(f"{path}: is IAGA-2002, but has no DATE TIME line")
    # Columns are the station's code and then the element, as in BOUX.
    elements = [name[3:] for name in " ".join(lines[start][3:]).replace("|", "").split()]
    days, rows = [], []
    for number, words in enumerate(lines[start + 1 :], start + 2):
        if not words:
            continue
        try:
            date, clock, _, *values = words
            hour, minute, second = map(float, clock.split(":"))  # hour 24 is legal
            if len(values) != len(elements):
                raise ValueError
            days.append(np.datetime64(date, "D"))
            rows.append([3600 * hour + 60 * minute + second, *map(float, values)])
        except ValueError:
            raise InputError(
                f"{path}, line {number}: is not a date, a time, a day and {len(elements)} values"
            ) from None
    seconds, *columns = np.reshape(rows, (-1, 1 + len(elements))).T
    arrays = {
        e: np.where(np.isin(np.floor(c), (99999, 88888)), np.nan, c)
        for e, c in zip(elements, columns, strict=True)
    }
    return from_arrays(
        str(path),
        arrays | {"time": np.array(days, "datetime64[D]").astype(float) * DAY + seconds},
        usual=[element for element in elements if np.isfinite(arrays[element]).any()],
        time="time",
        units={element: "arcmin" if element in ("D", "I") else "nT" for element in elements},
        aliases=dict(zip(lines[start][3:], elements, strict=False)),
    )


def read_cdf(path: Path) -> Table:
    try:
        import cdflib
    except ImportError:
        raise InputError(f"{path}: CDF files need cdflib: pip install cdflib") from None
    try:
        file = cdflib.CDF(path)
        listing = file.cdf_info()
        variables = {
            name: (file.varinq(name), file.varattsget(name), np.asarray(file.varget(name)))
            for name in listing.zVariables + listing.rVariables
            if file.varinq(name).Rec_Vary and file.varinq(name).Last_Rec >= 0
        }
    except Exception as error:  # cdflib raises whatever its parsing runs into
        raise InputError(f"{path}: is damaged or cut short: {error}") from error
    arrays, units, times = {}, {}, []
    for name, (kind, attributes, values) in variables.items():
        if "EPOCH" in kind.Data_Type_Description or "TT2000" in kind.Data_Type_Description:
            moments = cdflib.cdfepoch.to_datetime(values)
            values = (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            times.append(name)
        elif values.dtype.kind in "fiu":
            with suppress(KeyError, ValueError):
                fill = np.ravel(attributes["FILLVAL"]).astype(values.dtype).astype(float)
                values = without_fills(values.astype(float), fill.tolist())
        flat = np.atleast_1d(values).reshape(kind.Last_Rec + 1, -1)
        for part, column in enumerate(flat.T):
            label = f"{name}[{part}]" if flat.shape[1] > 1 else name
            arrays[label], units[label] = column, str(attributes.get("UNITS", "")).strip("- ")
    time = next(iter(times), None)
    return from_arrays(
        str(path), arrays, usual=residual_columns(list(arrays)), time=time, units=units
    )


def simulate_satellite(settings: SatelliteSettings) -> Table:
    """A polar orbit sampled each minute. The noise has a lognormal scale that drifts over a day,
    and is doubled by day and tripled toward the poles."""
    from scipy.signal import lfilter

    random, time = np.random.default_rng(settings.seed), np.arange(0, settings.days * DAY, 60)
    memory = np.exp(-60 / (0.75 * DAY))
    start = [memory * random.standard_normal()]
    activity, _ = lfilter(
        [np.sqrt(1 - memory**2)], [1, -memory], random.standard_normal(len(time)), zi=start
    )
    phase = 2 * np.pi * time / 5640
    latitude = np.degrees(np.arcsin(0.999 * np.sin(phase)))
    local_time = (12 * (np.cos(phase) < 0) + 2 - 0.09 * time / DAY) % 24
    surroundings = np.where(abs(local_time - 12) < 6, 2, 1) * np.where(abs(latitude) > 55, 3, 1)
    scale = settings.sigma * np.exp(settings.s * activity) * surroundings
    columns = {
        "time": time,
        "Latitude": latitude,
        "Longitude": (15 * (local_time - time / 3600) + 180) % 360 - 180,
        "Kp": np.round(3 * (2 + activity).clip(0, 9)) / 3,
        "F_res": scale * random.standard_normal(len(time)),
    }
    return from_arrays(
        "the simulated satellite",
        columns,
        usual=["F_res"],
        time="time",
        units={"F_res": "nT"},
        simulated=True,
    )
