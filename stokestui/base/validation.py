"""The base of all validated settings, and plain messages for what it refuses."""

import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from stokestui.base.errors import InputError, suggestion
from stokestui.base.units import has_unit, in_unit

LARGEST = 1e30  # nothing measured is larger, and float32 has room for it
MAX_COUNT = 10**12
_SHORT = reprlib.Repr()  # a value may be a whole image
_SHORT.maxstring = _SHORT.maxother = 80


def within(low: float, high: float) -> AfterValidator:
    """Pydantic's own bounds would spell 1e30 with all its zeros."""

    def validate(value: float) -> float:
        if not low <= value <= high:
            raise ValueError(f"should be from {low:g} to {high:g} (got {value!r})")
        return value

    return AfterValidator(validate)


Real = Annotated[float, within(-LARGEST, LARGEST)]
Positive = Annotated[float, Field(gt=0, strict=True), within(1 / LARGEST, LARGEST)]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT, strict=True)]


def either(choices: str) -> WrapValidator:
    """For a union: one message, where pydantic would give one for each of its types."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            inner = [
                _describe({**fault, "loc": fault["loc"][1:]})
                for fault in error.errors()
                if isinstance(value, Mapping)
                and (fault["loc"][1:] or fault["type"] == "value_error")
            ]
            raise ValueError(
                "; ".join(inner) or f"should be {choices} (got {_SHORT.repr(value)})"
            ) from None

    return WrapValidator(validate)


Keys = dict[str, Any]  # settings by their keys, as a TOML table or keyword arguments hold them
Units = Mapping[str, str | Mapping[str, str]]  # by key; a table of numbers has one for each entry


class Model(BaseModel):
    """A subclass names the units of its keys, as in `class Grid(Model, units={"start": "nm"})`.

    A Quantity is converted to its key's unit. Any other key takes only plain numbers.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
    _units: ClassVar[Units] = {}

    def __init_subclass__(cls, units: Units | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        layers = [*(getattr(base, "_units", {}) for base in cls.__bases__), units or {}]
        cls._units = {key: unit for layer in layers for key, unit in layer.items()}

    @model_validator(mode="before")
    @classmethod
    def _check_keys_and_convert_units(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key, value in given.items():
            if isinstance(value, str) and "\0" in value:  # no file's name can hold one
                raise ValueError(f"{key}: holds a NUL character")
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggestion(key, cls.model_fields)}")
        return _without_units(given, cls._units)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """Validate, and report each fault on a line that starts with its key."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError("\n".join(_describe(fault) for fault in error.errors())) from None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, object]) -> Self:
        """Validate those of a function's `locals()` that are its keys. None is the default."""
        given = {key: arguments.get(key) for key in cls.model_fields}
        return cls.parse({key: value for key, value in given.items() if value is not None})

    def part(self, base: type["Model"]) -> Keys:
        """The settings that a base class has, as keyword arguments."""
        return {key: getattr(self, key) for key in base.model_fields}


def _without_units(given: Mapping[str, object], units: Units) -> Keys:
    plain = dict(given)
    for key, value in given.items():
        unit = units.get(str(key).lower(), "")
        if isinstance(unit, str):
            if has_unit(value):
                plain[key] = _as_lists(in_unit(value, unit, key))
        elif isinstance(value, Mapping):
            plain[key] = _without_units(value, unit)
    return plain


def _as_lists(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_lists(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _describe(fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "is missing"
    else:
        message = f"{fault['msg'].removeprefix('Input ')} (got {fault['input']!r})"
    return f"{key[1:]}: {message}" if key else message
