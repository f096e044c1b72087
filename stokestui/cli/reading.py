"""An observation's keys as options, for every command that opens spectra."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from stokestui.base.errors import InputError
from stokestui.cli.options import Keys, as_values, given, numbers, words
from stokestui.settings import ReadSettings
from stokestui.settings.files import FORMATS

Text = str | None
Texts = list[str] | None


def read_settings(
    instrument: Annotated[
        Text, Option(help=f"{', '.join(FORMATS)}, or a .toml file. Default: recognised.")
    ] = None,
    lines: Annotated[Texts, Option(metavar="NAME,...", help="Such as FeI-6301,FeI-6302.")] = None,
    continuum: Annotated[float | None, Option(help="Quiet-Sun counts. Default: measured.")] = None,
    noise: Annotated[
        Text, Option(metavar="I,Q,U,V", help="In continuum units. Default: measured.")
    ] = None,
    psf: Annotated[
        Text, Option(help="false, a FWHM in Å, or a file. Default: the instrument's.")
    ] = None,
    calibrate: Annotated[
        Text, Option(help="false, or such as slope=true,plus_q=90. Default: the instrument's.")
    ] = None,
    axes: Annotated[Text, Option(metavar="A,B,C,D", help="Default: stokes,wavelength,y,x.")] = None,
    wavelength: Annotated[
        Text, Option(help="A file, a list in Å, or start=...,stop=...,points=...")
    ] = None,
    scan: Annotated[int | None, Option(help="Of a file that holds several, from 0.")] = None,
    crop: Annotated[
        Text, Option(metavar="X0:X1,Y0:Y1", help="Pixels from 0, without the end.")
    ] = None,
    binning: Annotated[int, Option(help="Average n × n pixels.")] = 1,
    stride: Annotated[int, Option(help="Take every n-th pixel.")] = 1,
    window: Annotated[float | None, Option(help="Fit only this many km/s around a line.")] = None,
    exclude: Annotated[Texts, Option(metavar="LOW:HIGH", help="Wavelengths to leave out.")] = None,
    weights: Annotated[
        Texts, Option(metavar="LOW:HIGH:WEIGHT", help="One weight, or four for I, Q, U, V.")
    ] = None,
) -> Keys:
    levels = numbers(noise, "--noise") if noise else None
    box = numbers(crop, "--crop") if crop else None
    if box and len(box) != 4:
        raise InputError(f"--crop: {crop!r} is not X0:X1,Y0:Y1")
    return given(
        ReadSettings,
        locals(),
        lines=words(lines),
        noise=levels[0] if levels and len(levels) == 1 else levels,
        axes=words(axes),
        crop=box and {"x": box[:2], "y": box[2:]},
        exclude=exclude and [numbers(text, "--exclude") for text in exclude],
        weights=weights and [numbers(text, "--weights") for text in weights],
        **as_values(psf=psf, calibrate=calibrate, wavelength=wavelength),
    )


def reads_spectra(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command those options, and hand it their values as its first argument."""
    shared, signature = inspect.signature(read_settings).parameters, inspect.signature(command)

    @functools.wraps(command)
    def wrapped(**options: Any) -> None:
        command(read_settings(**{key: options.pop(key) for key in shared}), **options)

    parameters = [*signature.parameters.values(), *shared.values()][1:]
    vars(wrapped)["__signature__"] = signature.replace(parameters=parameters)
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped
