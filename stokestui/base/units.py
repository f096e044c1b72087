"""From the unit of a file or of an astropy Quantity to ours.

Settings load through this module, so astropy and NumPy are imported only once a unit turns up.
"""

import math
import re
import unicodedata
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import Any

from stokestui.base.errors import InputError

_PREFIXES = {"k": "kilo", "c": "centi", "m": "milli", "u": "micro|μ", "n": "nano", "p": "pico"}
# What headers and headings write for each symbol, in any case, and the prefixes that it may then
# have. With any prefix, counts (ct) would pass for centitesla.
_SPELLINGS = {
    "Angstrom": ("aa?|å|[aå]ng(str(o|ö|oe)m)?s?", "m"),
    "G": ("(?-i:G|Gs)|gauss(es)?", "km"),  # a small g stays a gram
    "T": ("t|teslas?", "mn"),
    "Mx": ("mx|maxwells?", ""),
    "deg": ("(arc)?deg(ree)?s?", ""),
    "rad": ("rad(ian)?s?", "m"),
    "m": ("m|met(er|re)s?", "kcmunp"),
    "micron": ("microns?", ""),
    "m s": ("ms", "kc"),  # as in kms-1
    "s": ("s|sec(ond)?s?", ""),
    "percent": ("percent", ""),
    "1": ("none|unitless|dimensionless|adimensional|fraction|ratio", ""),
}


def in_unit(values: Any, ours: str, name: str) -> Any:
    """Plain numbers in our unit ("" for none), of a Quantity, a table's column or lists of them.

    Whatever has no unit is returned as it is. A masked value of a Quantity becomes NaN.
    """
    if not has_unit(values):
        return values
    if isinstance(values, list | tuple):
        return [in_unit(value, ours, name) for value in values]
    import numpy as np

    numbers = np.asarray(values) * factor(values.unit, ours, name)
    if np.any(mask := getattr(values, "mask", False)):
        numbers = np.where(mask, np.nan, numbers)
    return numbers if numbers.ndim else numbers.item()


def has_unit(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return any(map(has_unit, values))
    return getattr(values, "unit", None) is not None


def factor(unit: Any, ours: str, name: str) -> float:
    """What turns values in a unit into ours. No unit, or a blank one, is taken for ours."""
    if found := ratio(unit, ours):
        return found
    wanted = f"cannot be converted to {ours}" if ours else "is not that of a plain number"
    raise InputError(f"{name}: the unit {str(unit).strip()!r} {wanted}")


@lru_cache(maxsize=256, typed=True)
def ratio(unit: Any, ours: str) -> float | None:
    """How many of ours make up a unit or its name. None if it is unknown or of another kind."""
    from astropy import units

    if isinstance(unit, units.UnitBase) and not isinstance(unit, units.UnrecognizedUnit):
        readings = [unit]
    elif (text := "" if unit is None else str(unit).strip()) in ("", ours):
        return 1
    else:
        readings = [text, _respelled(text)]
    for reading in readings:
        with (
            suppress(ValueError, TypeError, ArithmeticError),
            warnings.catch_warnings(action="ignore"),
        ):
            # Logarithmic units are no UnitBase, and have no factor.
            known = units.Unit(reading)
            if isinstance(known, units.UnitBase) and 1e-60 < (found := known.to(ours)) < 1e60:
                rounded = float(f"{found:.6g}")  # so that a nanometre is 10 Å to the last bit
                return rounded if math.isclose(rounded, found, rel_tol=1e-14) else found
    return None


def _respelled(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\\mu", "u")
    return re.sub(r"[^\W\d_]+", lambda word: _symbol(word[0]), re.sub(r"[][{}$\\]", "", plain))


def _symbol(word: str) -> str:
    for symbol, (spellings, prefixes) in _SPELLINGS.items():
        for prefix in "", *prefixes:
            if re.fullmatch(f"({prefix}|{_PREFIXES.get(prefix, '')})({spellings})", word, re.I):
                return prefix + symbol
    return word
