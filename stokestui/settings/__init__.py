"""The settings of each operation. Workspaces, commands and Python all validate through these."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import LARGEST, Count, Model, Positive, within
from stokestui.settings.atmospheres import (
    LTE,
    MILNE_EDDINGTON,
)
from stokestui.settings.depths import DEPTHS
from stokestui.settings.files import Grid
from stokestui.settings.fits import AtmosphereName
from stokestui.settings.instruments import InstrumentChoice, Psf, SpectralSettings
from stokestui.settings.kinds import Epochs, Listed, Names, Range, Seed, Span

MAX_SIDE = 4096  # pixels along one side of a simulated scene
MAX_SIMULATED = 4_000_000_000  # pixels times wavelengths, which is a file of 64 GB
MAX_STRATIFIED = 2048**2  # pixels of a simulated scene, whose true maps take 1 GB
MAX_SETS = 8  # of a study; a transfer study trains on every combination
_THRESHOLD_UNITS = {
    "agreement_gauss": "G",
    "agreement_degrees": "deg",
    "outlier_gauss": "G",
    "outlier_degrees": "deg",
    "strong_gauss": "G",
}


Kind = Literal["cnn", "paper-cnn", "mlp", "svr"]
Samples = Annotated[int, Field(ge=100, le=20_000_000, strict=True)]
Window = Annotated[Positive, within(1e-9, 1e12)]  # days, rows or pixels
Side = Annotated[int, Field(ge=1, le=MAX_SIDE, strict=True)]


class Crop(Model):
    """Pixels from the first number up to, but without, the second."""

    x: Span | None = None
    y: Span | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_its_axes(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | cls):
            raise ValueError("name the axes, as in { x = [100, 300], y = [0, 200] }")
        return given


class ReadSettings(SpectralSettings):
    instrument: InstrumentChoice | None = None
    continuum: Positive | None = None
    crop: Crop = Crop()
    binning: Count = 1
    stride: Count = 1


class SimulateSettings(Model, units={"psf": "Angstrom", "seeing": "arcsec"}):
    instrument: InstrumentChoice = "niris"
    size: tuple[Side, Side] = (256, 256)  # rows, columns
    seed: Seed = 0
    noise: Annotated[float, Field(ge=0, le=1)] = 1e-3
    scene: Literal["region", "random"] = "region"
    scan: Seed = 0  # another scan has the same spots, but other granules, plage and noise
    grid: Grid | None = None
    psf: Psf = True
    atmosphere: AtmosphereName = MILNE_EDDINGTON
    mu: Annotated[float, Field(ge=0.2, le=1, strict=True)] = 1  # of the frame's centre
    seeing: Annotated[float, Field(ge=0, le=5, strict=True)] = 0  # FWHM in arcsec

    @model_validator(mode="after")
    def _blurs_an_image(self) -> Self:
        if self.seeing and self.scene == "random":
            raise ValueError('`seeing` would mix the unrelated pixels of scene = "random"')
        return self

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.atmosphere == LTE and math.prod(self.size) > MAX_STRATIFIED:
            raise ValueError(f"size: a stratified scene has at most {MAX_STRATIFIED:,} pixels")
        return self

    @field_validator("grid")
    @classmethod
    def _fits_a_disk(cls, grid: Grid | None, info: ValidationInfo) -> Grid | None:
        if grid and grid.points * math.prod(info.data.get("size", ())) > MAX_SIMULATED:
            raise ValueError(f"its points times the pixels are at most {MAX_SIMULATED:,}")
        return grid

    def files(self) -> tuple[str, ...]:
        return (self.psf,) if isinstance(self.psf, str) else ()


class EnsembleSettings(SimulateSettings):
    """What a model with no observations is trained on."""

    size: tuple[Side, Side] = (600, 600)
    scene: Literal["region", "random"] = "random"


class TrainSettings(Model):
    kind: Kind = "cnn"
    samples: Samples = 1_000_000
    epochs: Epochs | None = None
    seed: Seed = 0
    variants: Annotated[float, Field(ge=0, le=10)] = 0.15  # synthetic pixels for each real one
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.1  # the share of blocks held out


def _open_ended(value: Any) -> Any:
    return (value, LARGEST) if isinstance(value, int | float) else value


AtLeast = Annotated[Range, BeforeValidator(_open_ended)]  # a least value, or [least, most]
FlagSum = Annotated[int, Field(ge=1, le=63, strict=True)]


class Mask(Model, units={"field": "G"}):
    """The pixels to score. They meet all that is given."""

    field: AtLeast | None = None  # the reference's B
    polarisation: AtLeast | None = None
    flags: Annotated[tuple[FlagSum, ...], Listed] = ()  # of which they have none, on either side

    @model_validator(mode="before")
    @classmethod
    def _names_its_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | cls):
            raise ValueError("say what to mask by, as in mask = { field = 500, flags = [2, 16] }")
        return given


class PixelSettings(Model):
    include_trained: bool = False
    mask: Mask = Mask()


class MetricSettings(PixelSettings, units=_THRESHOLD_UNITS):
    azimuth: Literal["circular", "linear"] = "circular"
    agreement_gauss: Positive = 200
    agreement_degrees: Positive = 10
    outlier_gauss: Positive = 500
    outlier_degrees: Positive = 20
    strong_gauss: Positive = 500


class CompareSettings(MetricSettings):
    depth: Annotated[float, Field(strict=True), within(DEPTHS[0], DEPTHS[-1])] | None = None


class StudySettings(MetricSettings):
    kind: Literal["cross-validation", "transfer"] = "cross-validation"
    models: Annotated[tuple[Kind, ...], Listed, Field(min_length=1)] = ("cnn",)
    samples: Samples = 1_000_000
    epochs: Epochs | dict[Kind, Epochs] | None = None
    folds: Annotated[int, Field(ge=2, le=100, strict=True)] = 10
    never_alone: Annotated[tuple[str, ...], Listed] = ()
    seed: Seed = 0

    def training(self, kind: Kind) -> dict[str, Any]:
        epochs = self.epochs.get(kind) if isinstance(self.epochs, dict) else self.epochs
        return {"kind": kind, "samples": self.samples, "epochs": epochs, "seed": self.seed}

    def check_sets(self, train: list[str], test: list[str]) -> None:
        if not 0 < len(train) <= MAX_SETS:
            raise InputError(f"`train` takes 1 to {MAX_SETS} named sets")
        if self.kind == "cross-validation" and not test:
            raise InputError("cross-validation needs `test` sets")
        for name in *train, *test:
            if not re.fullmatch(r"\w[\w .-]*", name):
                raise InputError(f"the set name {name!r} must be letters, digits, spaces or . - _")
        for name in set(self.never_alone) - set(train):
            raise InputError(f"never_alone: there is no set {name!r}; {suggestion(name, train)}")


class MixtureSettings(Model):
    components: Annotated[int, Field(ge=1, le=12, strict=True)] | None = None  # default: by BIC
    free_means: bool = False
    windows: Annotated[tuple[Window, ...], Listed, Field(max_length=16)] | None = None
    sensor_noise: Positive | None = None
    seed: Seed = 0


class SeriesSettings(Model, units={"select": {}}):
    """Which values of a table or of maps are the residuals."""

    column: Names | None = None
    minus: str | None = None
    differences: bool = False
    error: str | None = None
    select: dict[str, tuple[float, float]] = Field(default_factory=dict)
    group: str | None = None
    split: str | None = None
    time: str | None = None
    fill: Annotated[tuple[float, ...], Listed] | None = None
    decimal: Literal[".", ","] | None = None


class ResidualSettings(SeriesSettings, MixtureSettings):
    pass


class SatelliteSettings(Model, units={"days": "d", "sigma": "nT"}):
    """A simulated series of a satellite magnetometer."""

    days: Annotated[float, Field(ge=0.1, le=2000)] = 120
    sigma: Positive = 2.4  # nT, at night and at low latitude
    s: Annotated[float, Field(ge=0, le=3)] = 0.33
    seed: Seed = 0
