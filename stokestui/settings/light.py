"""What share of a pixel's light comes from its magnetic atmosphere."""

from collections.abc import Mapping
from typing import Annotated, Final, Literal, Self

from pydantic import Field, StrictBool, model_validator

from stokestui.base.validation import Model, either
from stokestui.settings.merging import merged

MIN_FILLING = 0.01
AUTO: Final = "auto"
Share = Annotated[float, Field(ge=MIN_FILLING, le=1, strict=True)]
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
    # The share that holds the field. The rest is the same atmosphere with none. `AUTO` fits one
    # where the spectra call for it, and keeps the maps of the field as the pixels' averages.
    filling_factor: (
        Annotated[
            StrictBool | Share | Literal["auto"],
            either(f"auto, true, false or a share from {MIN_FILLING} to 1"),
        ]
        | None
    ) = None

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if self.stray_light is True and self.filling_factor not in (None, False, AUTO):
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
        """Whether the maps have a FILLING_FACTOR, and their field is that of the filled part."""
        return self.stray_light is True or self.filling_factor not in (None, False, AUTO)

    @property
    def finds_shares(self) -> bool:
        return self.filling_factor == AUTO and self.stray_light is not True

    @property
    def has_field_free_part(self) -> bool:
        return bool(self.filling_factor) and self.stray_light is not True

    def over(self, defaults: "Light") -> "Light":
        return Light.parse(merged(defaults.part(Light), self.part(Light)))

    def cards(self) -> dict[str, float | bool | str]:
        return {card: getattr(self, key) or False for key, card in _CARDS.items()}

    @staticmethod
    def of_cards(cards: Mapping[str, object]) -> "Light":
        return Light.parse({key: cards.get(card) for key, card in _CARDS.items()})
