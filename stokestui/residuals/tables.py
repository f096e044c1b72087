"""Fits of every series that a file, a comparison or a result holds."""

from typing import TYPE_CHECKING, Any

from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.base.parallel import Progress, silent
from stokestui.residuals.report import Fit, fit
from stokestui.residuals.sources.files import open_table
from stokestui.residuals.sources.selection import samples_of
from stokestui.residuals.sources.table import ColumnSource
from stokestui.settings import MixtureSettings, ResidualSettings

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation


def fit_file(path: Paths, *, progress: Progress = silent, **settings: Any) -> dict[str, Fit]:
    """The content of fit.json, for a FITS, CSV, text, IAGA-2002 or CDF file.

    The settings are the keys of a residuals step in workspace.toml.
    """
    checked = ResidualSettings.parse(settings)
    return fit_table(open_table(path, checked), checked, progress)


def fit_comparison(
    result: "Maps",
    reference: "Maps",
    *,
    normalise: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, Fit]:
    """The same for result minus reference. `normalise` divides by their errors."""
    from stokestui.residuals.sources.images import comparison_table

    checked = ResidualSettings.parse(settings)
    return fit_table(comparison_table(result, reference, normalise), checked, progress)


def fit_spectra(
    observation: "Observation",
    maps: "Maps",
    *,
    normalise: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, Fit]:
    """The same for observed minus fitted spectra. `normalise` divides by the noise."""
    from stokestui.residuals.sources.images import spectra_table

    checked = ResidualSettings.parse(settings)
    return fit_table(spectra_table(observation, maps, normalise), checked, progress)


def fit_table(
    table: ColumnSource, settings: ResidualSettings, progress: Progress = silent
) -> dict[str, Fit]:
    samples, fits = list(samples_of(table, settings)), {}
    for done, sample in enumerate(samples, 1):
        try:
            found = fit(sample.values, sample.time, **settings.part(MixtureSettings))
        except InputError as error:
            raise InputError(f"{table.name}, {sample.name}: {error}") from None
        about = {
            "gaps": found["gaps"] - sample.left_out,
            "unit": sample.unit,
            "simulated": table.simulated,
        }
        fits[sample.name] = found | about
        progress(done, len(samples))
    return fits
