"""The kinds of value that many settings share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from stokestui.base.validation import MAX_COUNT, Positive, Real, within


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"{list(pair)} must be [lowest, highest]")
    return pair


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Listed = BeforeValidator(_as_list)  # one value stands for a list of one
Range = Annotated[tuple[Real, Real], AfterValidator(_ascending)]
Index = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Span = Annotated[tuple[Index, Index], AfterValidator(_ascending)]
Names = Annotated[tuple[str, ...], Listed, Field(min_length=1)]
Level = Annotated[Positive, within(1e-12, 1e6)]  # in continuum units
Epochs = Annotated[int, Field(ge=1, le=100_000, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**63, strict=True)]
