"""What share of a pixel's light comes from its magnetic atmosphere."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from stokestui.base.validation import Model, either
from stokestui.settings.merging import merged

MIN_FILLING = 0.01
_CARDS = {"stray_light": "STRAYLGT", "filling_factor": "FILLFACT"}


class Light(Model):
    """`true` fits a share in each pixel, a number fixes it, and None is the instrument's."""

    # The share that has the quiet Sun's mean profile.
    stray_light: (
        Annotated[
            StrictBool | Annotated[float, Field(ge=0, le=0.9, strict=True)],
            either("true, false or a share from 0 to 0.9"),
        ]
        | None
    ) = None
    # The share that holds the field. The rest is the same atmosphere with none.
    filling_factor: (
        Annotated[
            StrictBool | Annotated[float, Field(ge=MIN_FILLING, le=1, strict=True)],
            either(f"true, false or a share from {MIN_FILLING} to 1"),
        ]
        | None
    ) = None

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if self.stray_light is True and self.filling_factor:
            raise ValueError(
                "a fitted `stray_light` is itself a filling factor; give it as a number, or set"
                " `filling_factor` to false"
            )
        return self

    @property
    def veil(self) -> float:
        """The stray light that is the same in every pixel."""
        return 0 if self.stray_light is True else float(self.stray_light or 0)

    @property
    def is_partly_filled(self) -> bool:
        return self.stray_light is True or bool(self.filling_factor)

    def over(self, defaults: "Light") -> "Light":
        return Light.parse(merged(defaults.part(Light), self.part(Light)))

    def cards(self) -> dict[str, float | bool]:
        return {card: getattr(self, key) or False for key, card in _CARDS.items()}

    @staticmethod
    def of_cards(cards: Mapping[str, object]) -> "Light":
        return Light.parse({key: cards.get(card) for key, card in _CARDS.items()})
