"""What is known of an instrument before a file is opened."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    StrictBool,
    model_validator,
)

from stokestui.base.errors import InputError, suggestion
from stokestui.base.files import read_toml
from stokestui.base.validation import Model, Positive, Real, either, within
from stokestui.settings.arrays import Noise, psf_rows
from stokestui.settings.files import FORMATS, PRESETS, FileSettings, Grid, expanded
from stokestui.settings.kinds import Names, Range
from stokestui.settings.light import Light
from stokestui.settings.lines import CATALOGUE, Line, find_lines
from stokestui.settings.merging import Layer, merged

Reflectivity = Annotated[float, Field(gt=0, le=0.999)]
Number = Annotated[float, Field(strict=True), within(-1e4, 1e4)]  # Å or degrees
Scale = Annotated[Positive, within(1e-6, 1e6)]
Share = Annotated[float, within(-1, 1)]
Coating = Annotated[
    Reflectivity | Annotated[tuple[tuple[Scale, Reflectivity], ...], Field(min_length=1)],
    either("a reflectivity from 0 to 0.999, or a list of [Å, reflectivity]"),
]
MAX_WEIGHT, MAX_STAGES, MAX_SAMPLES = 1e6, 32, 100_000
_FILTER_UNITS = {"etalons": "um"} | dict.fromkeys(("tuned", "fixed", "centre"), "Angstrom")
_SPECTRAL_UNITS = {"window": "km/s"} | dict.fromkeys(("psf", "exclude", "weights"), "Angstrom")


def _as_weight(row: tuple[float, ...]) -> tuple[float, ...]:
    if len(row) not in (3, 6) or row[0] > row[1] or min(row[2:]) < 0:
        raise ValueError(
            f"{list(row)} must be [from Å, to Å, weight], or have four weights, for I, Q, U and V"
        )
    if any(weight and not 1 / MAX_WEIGHT <= weight <= MAX_WEIGHT for weight in row[2:]):
        raise ValueError(f"a weight is 0, or from {1 / MAX_WEIGHT:g} to {MAX_WEIGHT:g}")
    return row


class Filters(Model, units=_FILTER_UNITS):
    """The stages of a tunable filter, whose transmissions multiply."""

    # The optical gap in µm, and the reflectivity, or pairs of Å and the reflectivity there.
    etalons: tuple[tuple[Scale, Coating], ...] = ()
    tuned: tuple[Scale, ...] = ()  # free spectral ranges of Lyot and Michelson stages, in Å
    fixed: tuple[Scale, ...] = ()  # the same, of those that are not tuned
    centre: Scale | None = None  # of the fixed stages, in Å; the first line by default

    @model_validator(mode="after")
    def _can_be_tuned(self) -> Self:
        if not (self.etalons or self.tuned):
            raise ValueError("give `etalons` or `tuned` stages")
        if len(self.etalons + self.tuned + self.fixed) > MAX_STAGES:
            raise ValueError(f"give at most {MAX_STAGES} stages")
        return self

    def etalons_at(self, wavelength: float) -> list[tuple[float, float]]:
        """Each gap with its reflectivity, which is the one listed nearest to the wavelength."""

        def nearest(pairs: tuple[tuple[float, float], ...]) -> float:
            return min(pairs, key=lambda pair: abs(pair[0] - wavelength))[1]

        return [(gap, nearest(r) if isinstance(r, tuple) else r) for gap, r in self.etalons]


class Calibration(Model, units={"wavelength": "Angstrom", "plus_q": "deg"}):
    """Corrections. `true` measures one or takes it from the file, and None is the instrument's."""

    slope: StrictBool | None = None
    wavelength: Annotated[StrictBool | Number, either("true, false or a shift in Å")] | None = None
    crosstalk: (
        Annotated[
            StrictBool | tuple[Share, Share, Share],
            either("true, false or [Q, U, V], each from -1 to 1"),
        ]
        | None
    ) = None
    cavity: Annotated[StrictBool | str, either("true, false or a file")] | None = None
    plus_q: Annotated[StrictBool | Number, either("true, false or degrees")] | None = None
    mirrored: StrictBool | None = None
    observer: StrictBool | None = None


Samples = Annotated[tuple[Real, ...], Field(min_length=3, max_length=MAX_SAMPLES)]
# One list is a kernel on the wavelengths' own step. Two are offsets in Å, and the values there.
Psf = Annotated[
    StrictBool | Scale | Filters | str | Samples | tuple[Samples, Samples],
    either("false, a FWHM in Å, a table of stages, a file, a kernel, or offsets and their values"),
    BeforeValidator(psf_rows),
]


class SpectralSettings(FileSettings, units=_SPECTRAL_UNITS):
    """The keys for which an instrument gives an observation its defaults."""

    noise: Noise | None = None
    psf: Psf = True
    calibrate: Annotated[StrictBool | Calibration, either("true, false or a table")] = True
    window: Positive | None = None  # km/s around each line
    exclude: tuple[Range, ...] | None = None
    weights: tuple[Annotated[tuple[float, ...], AfterValidator(_as_weight)], ...] | None = None

    def layer(self, base: type["SpectralSettings"]) -> Layer:
        """The keys of a base class, to be merged. A grid and a filter are whole values."""
        if isinstance(self.calibrate, Calibration):
            return self.part(base) | {"calibrate": self.calibrate.model_dump()}
        return self.part(base)

    def files(self) -> tuple[str, ...]:
        named = self.wavelength, self.psf, getattr(self.calibrate, "cavity", None)
        return tuple(name for name in named if isinstance(name, str))

    def anchored(self, folder: Path) -> Self:
        """With the names of its files taken from a folder."""

        def moved(model: Any, *keys: str) -> Any:
            names = {key: name for key in keys if isinstance(name := getattr(model, key), str)}
            paths = {key: str(folder / expanded(name)) for key, name in names.items()}
            return model.model_copy(update=paths)

        own: Self = moved(self, "wavelength", "psf")
        if isinstance(self.calibrate, Calibration):
            return own.model_copy(update={"calibrate": moved(self.calibrate, "cavity")})
        return own


class QuietSun(Model, units={"width": "km/s"}):
    """Typical parameters of the first line."""

    width: Annotated[Positive, within(0.01, 100)] = 1.427  # km/s
    eta0: Scale = 20
    damping: Scale = 0.3
    s1: Scale = 0.7


class Aperture(Model, units={"diameter": "m"}):
    """Of a telescope whose blur is that of diffraction."""

    diameter: Annotated[Positive, within(0.001, 100)]
    obscuration: Annotated[float, Field(ge=0, le=0.9)] = 0  # of that diameter


class Instrument(SpectralSettings, Light, units={"grid": "Angstrom"}):
    like: str | None = None  # the built-in instrument that supplies the keys left out
    lines: Names | None = None  # those within a scan's range are fitted
    # Real I profiles have asymmetries and blends that the model cannot fit. Left at its photon
    # noise, I would bend the field to explain them, so its noise is at least this many times V's.
    intensity_noise: Annotated[float, Field(ge=0, le=1000)] = 0
    grid: Annotated[Grid | tuple[Positive, ...], either("a table or a list")] | None = None
    quiet_sun: QuietSun = QuietSun()
    aperture: Aperture | None = None

    @model_validator(mode="before")
    @classmethod
    def _inherits(cls, given: Any) -> Any:
        like = given.get("like") if isinstance(given, Mapping) else None
        if not isinstance(like, str):
            return given
        if like not in FORMATS:
            raise ValueError(f"like: unknown instrument {like!r}; {suggestion(like, FORMATS)}")
        return merged(PRESETS[like], given)

    def own_layer(self) -> Layer:
        """The keys in which it departs from the built-in one that it is like."""
        usual = Instrument.parse({"like": self.like}).layer(Instrument)
        return {key: value for key, value in self.layer(Instrument).items() if value != usual[key]}


class Described(Model):
    """An instrument with its name, and the lines that it may name."""

    name: str = ""  # with none, it is recognised from the files
    instrument: Instrument = Field(default_factory=Instrument)
    lines: dict[str, Line] = Field(default_factory=dict)  # the user's own

    def with_lines(self, lines: Mapping[str, Line]) -> Self:
        """These take the place of its own of the same names."""
        return self.model_copy(update={"lines": merged(self.lines, lines)})

    def usual_lines(self) -> dict[str, Line]:
        names = self.instrument.lines
        return find_lines(names, CATALOGUE | self.lines) if names else {}


InstrumentChoice = Annotated[str | InstanceOf[Described], either("a name or a .toml file")]


class InstrumentFile(Model):
    instruments: Annotated[dict[str, Instrument], Field(min_length=1, max_length=1)]
    lines: dict[str, Line] = Field(default_factory=dict)


def is_file_name(instrument: Any) -> bool:
    return isinstance(instrument, str) and instrument.lower().endswith(".toml")


def find_instrument(choice: str | Described) -> Described:
    """A built-in instrument, or the one that a TOML file describes."""
    if isinstance(choice, Described):
        return choice
    if is_file_name(choice):
        path = expanded(choice)
        content = read_toml(path, InstrumentFile)
        ((name, instrument),) = content.instruments.items()
        instrument = instrument.anchored(path.parent)
        return Described(name=name, instrument=instrument, lines=content.lines)
    if choice not in FORMATS:
        raise InputError(f"unknown instrument {choice!r}; {suggestion(choice, FORMATS)}")
    return Described(name=choice, instrument=Instrument.parse({"like": choice}))
