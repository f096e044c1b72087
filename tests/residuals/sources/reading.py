"""Writing small series files, and reading their samples."""

import numpy as np
from cdflib.cdfwrite import CDF

from stokestui.residuals.sources.files import open_table
from stokestui.residuals.sources.selection import samples_of
from stokestui.settings import SeriesSettings

EPOCH, EPOCH16, TT2000, DOUBLE = 31, 32, 33, 45


def samples(path, **keys):
    checked = SeriesSettings.parse(keys)
    samples = (make() for make in samples_of(open_table(path, checked), checked))
    return {sample.name: sample for sample in samples}


def iaga(names, rows, station="TST"):
    """Each row is a time and then its values."""
    head = [" Format                 IAGA-2002", f"DATE       TIME         DOY     {names}"]
    if station is not None:
        head.insert(1, f" IAGA CODE              {station}")
    body = [f"{time} 001   " + "".join(f"{v:10.2f}" for v in values) for time, *values in rows]
    return "\n".join([*(f"{line:69}|" for line in head), *body, ""])


def write_cdf(path, **variables):
    """Each is a type, values, and perhaps attributes."""
    with CDF(path) as file:
        for name, (kind, values, *attributes) in variables.items():
            values = np.asarray(values)
            about = {"Variable": name, "Data_Type": kind, "Num_Elements": 1, "Rec_Vary": True}
            file.write_var(about | {"Dim_Sizes": values.shape[1:]}, dict(*attributes), values)
    return path
