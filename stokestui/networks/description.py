"""What model.toml says about a trained network. Reading it needs no torch."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stokestui.base.files import read_toml
from stokestui.base.validation import Count, Model, Positive, Real, within
from stokestui.settings import Kind
from stokestui.settings.atmospheres import MILNE_EDDINGTON
from stokestui.settings.fits import AtmosphereName, Macroturbulence
from stokestui.settings.kinds import Index, Range
from stokestui.settings.light import Light
from stokestui.settings.lines import Line

LEAST_NOISE = 2e-4  # of a grid; a lower one would stretch the features without need
Limits = tuple[tuple[Positive, Positive], ...]  # pairs of a signal and the most misfit at it
Size = Annotated[int, Field(ge=1, le=4096)]


class Architecture(Model):
    kernel: Size = 8  # wavelengths that the convolution sees at once
    stride: Size = 4
    channels: Size = 16
    width: Size = 80
    blocks: Annotated[int, Field(ge=1, le=32)] = 2


STRATIFIED_SHAPE = Architecture(width=160, blocks=3)


class ModelGrid(Model):
    """The spectra that a network takes."""

    lines: Annotated[dict[str, Line], Field(min_length=1)]
    wavelength: Annotated[tuple[Positive, ...], Field(min_length=1)]
    core: Range  # the wavelengths outside it hold only continuum
    continuum_points: Annotated[tuple[Index, ...], Field(min_length=1)]
    noise: Positive  # of Q, U and V; polarisation well above it is compressed
    psf_fwhm: Annotated[float, within(0, 1000)] = 0  # Å

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if max(self.continuum_points) >= len(self.wavelength):
            raise ValueError("continuum_points lie beyond its wavelengths")
        return self


class Training(Model):
    pixels: Count
    variants: Index
    validation_pixels: Count
    epochs: Count
    seed: int
    simulated: bool
    ranges: dict[str, Range]  # of the labels, from the 0.1 to the 99.9 percentile
    validation_mae: dict[str, float] = Field(default_factory=dict)


class Description(Model):
    format: Literal[1] = 1
    kind: Kind = "cnn"
    atmosphere: AtmosphereName = MILNE_EDDINGTON  # of its labels
    light: Light = Light()  # of the fits that it learnt from
    macroturbulence: Macroturbulence = False
    trusted_chi2: Real = 0  # a pixel that the answer fits worse than this is flagged
    # The same for a stratified network, for the misfit of I and for that of Q, U and V.
    trusted_misfits: tuple[Limits, ...] = ()
    error_factors: dict[str, Annotated[float, within(0, 1e12)]] = Field(default_factory=dict)
    architecture: Architecture | None = None  # of the cnn; the other kinds have one shape
    grid: ModelGrid
    training: Training


def read_description(folder: Path) -> Description:
    return read_toml(folder / "model.toml", Description)
