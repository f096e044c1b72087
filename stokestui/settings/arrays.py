"""Settings that may be arrays, in either orientation: the noise and the PSF."""

from typing import Annotated, Any

from pydantic import TypeAdapter, WrapValidator

from stokestui.settings.kinds import Level

NoiseRows = tuple[tuple[Level, ...], ...]


def _as_lists(value: Any) -> Any:
    """Of a NumPy array, or of a list of them."""
    if isinstance(value, list | tuple):
        return [_as_lists(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _dimensions(value: Any) -> int:
    return 1 + min(map(_dimensions, value), default=0) if isinstance(value, list) else 0


def _in_rows(table: list[list], count: int) -> list[list]:
    """Turned, if it has `count` columns and not as many rows."""
    if len(table) != count and {len(row) for row in table} == {count}:
        return [list(row) for row in zip(*table, strict=True)]
    return table


def psf_rows(given: Any) -> Any:
    """A table as a row of offsets and a row of values."""
    value = _as_lists(given)
    if (dimensions := _dimensions(value)) < 2:
        return value
    if dimensions > 2 or len(rows := _in_rows(value, 2)) != 2:
        raise ValueError("an array should be one kernel, or two columns: offsets in Å, and values")
    return rows


def _as_noise(given: Any, _: Any) -> Any:
    """Each form is checked by itself, so that a message names the one bad value."""
    value = _as_lists(given)
    levels, dimensions = TypeAdapter(tuple[Level, ...]), _dimensions(value)
    if dimensions == 0 and isinstance(value, int | float):
        return levels.validate_python([value] * 4)
    if dimensions == 1 and len(value) >= 4:
        return levels.validate_python(value)
    rows = _in_rows(value, 4) if dimensions == 2 else []
    if len(rows) in (1, 4) and len({len(row) for row in rows}) == 1:
        return TypeAdapter(NoiseRows).validate_python(rows)
    raise ValueError(
        "should be one number, four for I, Q, U and V, one for each wavelength, or four such lists"
    )


Noise = Annotated[tuple[Level, ...] | NoiseRows, WrapValidator(_as_noise)]
