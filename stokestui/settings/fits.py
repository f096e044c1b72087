"""The settings of a fit, and of the methods that build on it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    SerializeAsAny,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from stokestui.base.errors import InputError
from stokestui.base.units import in_unit
from stokestui.base.validation import Keys, either
from stokestui.settings.atmospheres import (
    LTE,
    MILNE_EDDINGTON,
    MOST_VMAC,
    Bounds,
    bounds_model,
    known_atmosphere,
)
from stokestui.settings.depths import LEAST_MU, Nodes
from stokestui.settings.files import Loaded, Source, expanded
from stokestui.settings.light import AUTO, Light

AtmosphereName = Annotated[str, AfterValidator(known_atmosphere)]
Mu = Annotated[float, Field(ge=LEAST_MU, le=1, strict=True)]
Macroturbulence = Annotated[
    StrictBool | Annotated[float, Field(ge=0, le=MOST_VMAC, strict=True)],
    either(f"true, false or a speed from 0 to {MOST_VMAC} km/s"),
]
Strength = Annotated[
    StrictBool | Annotated[float, Field(ge=0, le=1000, strict=True)],
    either("true, false or a factor from 0 to 1000"),
]
FILE_KEYS = "start", "mask", "stray_profile", "spatial_psf"


class FitSettings(Light, units={"macroturbulence": "km/s"}):
    atmosphere: AtmosphereName = MILNE_EDDINGTON
    bounds: SerializeAsAny[Bounds] = Field(default=Bounds(), validate_default=True)
    fixed: dict[str, float | Source] = Field(default_factory=dict)  # a value, or a map
    nodes: Nodes = Nodes()
    mu: Mu | None = None
    macroturbulence: Macroturbulence | None = None  # by default that of `start`, or none
    start: Source | None = None  # maps, or one of SIR's models
    mask: Source | None = None
    stray_profile: Source | None = None

    @property
    def fixed_values(self) -> dict[str, float]:
        """Those that are the same in every pixel."""
        return {key: value for key, value in self.fixed.items() if isinstance(value, float)}

    def limits(self) -> dict[str, tuple[float, float]]:
        """The bounds, which are equal for a fixed value."""
        return dict(self.bounds) | {key: (held, held) for key, held in self.fixed_values.items()}

    def light(self, instrument: Light, can_be_partial: bool) -> Light:
        """With the usual value for each key that neither the user nor the instrument gave."""
        chosen = self.over(Light(stray_light=True) if self.stray_profile else Light())
        chosen = chosen.over(instrument)
        # A share would take the map B away from where the user holds it.
        is_held = "b" in self.fixed or self.limits()["b"][0] > 0
        finds = can_be_partial and not is_held and chosen.stray_light is not True
        return chosen.over(Light(stray_light=False, filling_factor=finds and AUTO))

    @model_validator(mode="after")
    def _suits_its_atmosphere(self) -> Self:
        if self.stray_profile and self.stray_light is not None and not self.stray_light:
            raise ValueError("`stray_profile` needs a `stray_light`: true, or a share")
        for key in "nodes", "mu", "macroturbulence":
            if (
                self.atmosphere != LTE
                and getattr(self, key) != FitSettings.model_fields[key].default
            ):
                raise ValueError(f'`{key}` needs atmosphere = "lte"')
        for key in self.fixed:
            if (getattr(self.nodes, key, None) or 1) > 1:
                raise ValueError(f"`fixed` holds {key} at every depth, so it takes no `nodes`")
        return self

    @field_validator("bounds", mode="before")
    @classmethod
    def _bounds_its_parameters(cls, given: Any, info: ValidationInfo) -> Bounds:
        keys = dict(given) if isinstance(given, Bounds) else given
        return bounds_model(info.data.get("atmosphere", MILNE_EDDINGTON)).model_validate(keys)

    @field_validator("fixed", mode="before")
    @classmethod
    def _names_parameters(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {key.lower(): _as_number(value) for key, value in given.items()}
        maps = {key: value for key, value in given.items() if isinstance(value, str | Loaded)}
        pairs = {key: (1, 1) if key in maps else (value, value) for key, value in given.items()}
        if "filling_factor" in pairs:
            raise ValueError("give the key `filling_factor` a number instead")
        if "vmac" in pairs:
            raise ValueError("give the key `macroturbulence` a number instead")
        azimuth = pairs.pop("azimuth", None)
        model = bounds_model(info.data.get("atmosphere", MILNE_EDDINGTON))
        bounds = model.parse(
            pairs | {k: getattr(model(), k) for k in maps if k in model.model_fields}
        )
        fixed = {key: getattr(bounds, key)[0] for key in pairs}
        turn = (
            {"azimuth": in_unit(azimuth[0], "deg", "azimuth")}
            if azimuth and "azimuth" not in maps
            else {}
        )
        return fixed | turn | maps


def _as_number(value: Any) -> Any:
    """A number in quotes names no file."""
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


class InvertSettings(FitSettings):
    quick: bool = False
    disambiguate: Literal[False, True, "potential"] = False
    trust_frame: bool = False
    refine: Literal[False, True, "flagged"] = False
    warm_start: bool | None = None  # by default, where it is faster
    components: Literal[1, 2] = 1
    regularise: Strength | None = None  # by default, only with a `spatial_psf`
    spatial_psf: Annotated[StrictBool | Source, either("true, false or a FITS image")] = False

    @property
    def strength(self) -> float:
        """Of the regularisation, over that which the data choose."""
        return float(bool(self.spatial_psf) if self.regularise is None else self.regularise)

    @property
    def uses_neighbours(self) -> bool:
        return bool(self.strength or self.spatial_psf)

    @property
    def is_plain(self) -> bool:
        """Whether it is the whole fit of one component, pixel by pixel."""
        return not (self.quick or self.uses_neighbours or self.components == 2)

    def files(self) -> tuple[str, ...]:
        named = *(getattr(self, key) for key in FILE_KEYS), *self.fixed.values()
        return tuple(name for name in named if isinstance(name, str))

    def anchored(self, folder: Path) -> Self:
        """With the names of its files taken from a folder."""

        def moved(keys: Keys) -> Keys:
            return {
                k: str(folder / expanded(v)) if isinstance(v, str) else v for k, v in keys.items()
            }

        named = moved({key: getattr(self, key) for key in FILE_KEYS})
        return self.model_copy(update=named | {"fixed": moved(self.fixed)})

    @model_validator(mode="after")
    def _asks_for_one_method(self) -> Self:
        if self.components == 2 and self.uses_neighbours:
            raise ValueError("two `components` take no `regularise` or `spatial_psf`")
        if self.components == 2 and self.filling_factor not in (None, False, AUTO):
            raise ValueError("the second of two `components` takes the place of a `filling_factor`")
        if self.quick and (self.components == 2 or self.uses_neighbours):
            raise ValueError("`quick` takes no `components`, `regularise` or `spatial_psf`")
        return self

    @property
    def method(self) -> Literal["energy", "potential"]:
        """Of resolving the ambiguity."""
        return "potential" if self.disambiguate == "potential" else "energy"

    def check_model(self, model: object) -> None:
        if self.refine and model is None:
            raise InputError("`refine` polishes a network's answer, so it needs a `model`")
        if self.warm_start and (model is not None or not self.is_plain or self.atmosphere != LTE):
            raise InputError(
                '`warm_start` is for a whole fit with atmosphere = "lte" and no `model`, of one'
                " component and pixel by pixel"
            )
        if model is not None and (self.uses_neighbours or self.components == 2):
            raise InputError("a `model` takes no `components`, `regularise` or `spatial_psf`")
        if model is not None and self.stray_profile and self.refine is not True:
            raise InputError("with a `model`, a `stray_profile` needs `refine`")
        if self.quick and model is not None:
            raise InputError("`quick` takes the fit's first guess, so it takes no `model`")
