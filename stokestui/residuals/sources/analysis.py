"""From a source to its fits: open it as a table, select the samples, and fit each."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import Paths
from stokestui.base.parallel import Progress, silent
from stokestui.residuals.report import SampleFit, fit_sample
from stokestui.residuals.sources.files import open_table
from stokestui.residuals.sources.selection import ResidualSample, samples_of
from stokestui.residuals.sources.table import ColumnSource
from stokestui.residuals.splitting import split_of
from stokestui.settings import CompareSettings, MixtureSettings, ResidualSettings

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation


@checked_keywords
def fit_file(
    path: Paths,
    *,
    column: str | Sequence[str] | None = None,
    minus: str | None = None,
    differences: bool = False,
    error: str | None = None,
    select: Mapping[str, tuple[float, float]] | None = None,
    group: str | None = None,
    split: str | None = None,
    time: str | None = None,
    fill: float | Sequence[float] | None = None,
    decimal: Literal[".", ","] | None = None,
    components: int | None = None,
    free_means: bool = False,
    windows: float | Sequence[float] | None = None,
    sensor_noise: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, SampleFit]:
    """The content of fit.json, for a FITS, CSV, text, IAGA-2002 or CDF file.

    There is a fit for each `column`, and for each value of the column `group`. A column has the
    column `minus` taken from it, is divided by the column `error`, and with `differences` gives
    way to its first differences. `select` keeps the rows whose columns lie in (low, high). `time`
    names the column of times, `fill` the values that stand for gaps, and `decimal` the decimal
    mark; each is found out by default. The lognormal mixture is also fitted in bins of the column
    `split`. The other settings are those of `fit`.
    """
    checked = ResidualSettings.from_arguments(locals())
    return fit_table(open_table(path, checked), checked, progress)


@checked_keywords
def fit_comparison(
    result: "Maps",
    reference: "Maps",
    *,
    mask: Mapping[str, float | Sequence[float]] | None = None,
    include_trained: bool = False,
    depth: float | None = None,
    normalise: bool = False,
    column: str | Sequence[str] | None = None,
    minus: str | None = None,
    differences: bool = False,
    error: str | None = None,
    select: Mapping[str, tuple[float, float]] | None = None,
    group: str | None = None,
    split: str | None = None,
    time: str | None = None,
    fill: float | Sequence[float] | None = None,
    decimal: Literal[".", ","] | None = None,
    components: int | None = None,
    free_means: bool = False,
    windows: float | Sequence[float] | None = None,
    sensor_noise: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, SampleFit]:
    """The content of fit.json for result minus reference, with a column for each quantity.

    `mask`, `include_trained` and `depth` choose the pixels, as in `compare`. `normalise` divides by
    the maps' errors. `split` may be "field", "continuum" or "error", the predicted one. The other
    settings are those of `fit_file`.
    """
    checked = ResidualSettings.from_arguments(locals())
    from stokestui.residuals.sources.images import comparison_table  # astropy is slow to load

    scored = CompareSettings.from_arguments(locals())
    return fit_table(comparison_table(result, reference, normalise, scored), checked, progress)


@checked_keywords
def fit_spectra(
    observation: "Observation",
    maps: "Maps",
    *,
    normalise: bool = False,
    column: str | Sequence[str] | None = None,
    minus: str | None = None,
    differences: bool = False,
    error: str | None = None,
    select: Mapping[str, tuple[float, float]] | None = None,
    group: str | None = None,
    split: str | None = None,
    time: str | None = None,
    fill: float | Sequence[float] | None = None,
    decimal: Literal[".", ","] | None = None,
    components: int | None = None,
    free_means: bool = False,
    windows: float | Sequence[float] | None = None,
    sensor_noise: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, SampleFit]:
    """The content of fit.json for observed minus fitted spectra.

    `normalise` divides by the noise. The other settings are those of `fit_file`.
    """
    checked = ResidualSettings.from_arguments(locals())
    from stokestui.residuals.sources.images import spectra_table  # astropy is slow to load

    return fit_table(spectra_table(observation, maps, normalise), checked, progress)


def fit_table(
    table: ColumnSource, settings: ResidualSettings, progress: Progress = silent
) -> dict[str, SampleFit]:
    makers, fits = list(samples_of(table, settings, settings.seed)), {}
    for done, make in enumerate(makers, 1):
        fits.update(_fit_of(table, make(), settings))
        progress(done, len(makers))
    return fits


def _fit_of(
    table: ColumnSource, sample: ResidualSample, settings: MixtureSettings
) -> dict[str, SampleFit]:
    try:
        found = fit_sample(
            sample.values, sample.time, settings, sample.places, sample.sampled_share
        )
    except InputError as error:
        raise InputError(f"{table.name}, {sample.name}: {error}") from None
    if sample.split:
        found["split"] = split_of(sample.values, *sample.split)
    if table.left_out:
        found["left_out"] = table.left_out
    if sample.sampled_share < 1:
        found["sampled_share"] = sample.sampled_share
    told = found | {"gaps": sample.gaps, "unit": sample.unit, "simulated": table.simulated}
    return {sample.name: told}
