"""The four laws fitted to one sample, and tested against it."""

import math
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.residuals.cells import Cells, cells_of, median_of, rounding_step
from stokestui.residuals.distributions import (
    FiniteMixture,
    Gaussian,
    Laplace,
    Law,
    LognormalMixture,
)
from stokestui.residuals.estimators import by_em, by_likelihood
from stokestui.residuals.ks import ks_test, scales_of
from stokestui.residuals.verdict import KsTest
from stokestui.settings import MixtureSettings

MIN_VALUES = 30
MIN_DISTINCT = 3
IMPOSSIBLE = 1e-4  # the chance that the fitted law gives even one such value in the whole sample


class Laws(NamedTuple):
    gaussian: Gaussian
    laplace: Laplace
    lognormal_mixture: LognormalMixture
    finite_mixture: FiniteMixture


class Fitted(NamedTuple):
    """A sample with its laws. Values, steps and laws are in terms of (value − centre) / unit."""

    centre: float
    unit: float
    step: float  # of rounding, or 0
    ordered: np.ndarray  # without the wild values
    wild: np.ndarray  # where those are
    laws: Laws
    tests: dict[str, KsTest]  # by the law's name


class Mixture(NamedTuple):
    """The lognormal mixture of a sample. Its cells and law are as in `Fitted`."""

    centre: float
    unit: float
    step: float  # of rounding, in the sample's own unit
    kept: np.ndarray  # the values that are not wild, in order
    cells: Cells
    law: LognormalMixture


def fit_mixture(values: np.ndarray) -> Mixture:
    """Of a series or a map with NaN for gaps, without the values that the law rules out."""
    everything = np.sort(values[np.isfinite(values)])
    if len(everything) < MIN_VALUES:
        gaps = (
            f" and {values.size - len(everything):,} gaps" if values.size > len(everything) else ""
        )
        raise InputError(
            f"too few values: there are {len(everything)}{gaps}, and a fit needs {MIN_VALUES}"
        )
    if everything[0] == everything[-1]:
        raise InputError(f"the values are constant: all are {everything[0]:g}")

    step, kept = rounding_step(everything), everything
    while True:
        centre, unit, cells, mixture = _fit_mixture(kept, step)
        ordered = (kept - centre) / unit
        low, high = _plausible(mixture, ordered, step / unit)
        if (low, high) == (0, len(kept)) or high - low < max(MIN_VALUES, 0.9 * len(everything)):
            return Mixture(centre, unit, step, kept, cells, mixture)
        kept = kept[low:high]


def fit_and_test(
    values: np.ndarray, settings: MixtureSettings, places: np.ndarray | None = None
) -> Fitted:
    """Fit and test the laws on a series, a map or some `places` of one, with NaN for gaps."""
    centre, unit, step, kept, cells, mixture = fit_mixture(values)
    ordered = (kept - centre) / unit
    wild = (values < kept[0]) | (values > kept[-1])
    gaussian = Gaussian(math.sqrt(np.mean(ordered**2)))
    laplace = Laplace(float(np.mean(abs(ordered))))
    if step:  # rounding biases those two formulae
        gaussian, laplace = by_likelihood(cells, gaussian), by_likelihood(cells, laplace)
    laws = Laws(gaussian, laplace, mixture, by_em(cells, settings.components, settings.free_means))
    scales = scales_of(np.where(wild, np.nan, (values - centre) / unit), cells, places)
    tests = {
        name: ks_test(law, ordered, step / unit, cells, scales, settings.seed)
        for name, law in laws._asdict().items()
    }
    return Fitted(centre, unit, step / unit, ordered, wild, laws, tests)


def _fit_mixture(ordered: np.ndarray, step: float) -> tuple[float, float, Cells, LognormalMixture]:
    """The centre, a unit that makes the values about 1, and the cells and law in those terms."""
    size = abs(ordered - ordered[len(ordered) // 2])
    unit = float(np.median(size[size > step / 2])) if size.any() else 1
    law = LognormalMixture(1.4, 0.5)
    for _ in range(4 if step > 0.1 * unit else 1):  # coarse rounding ties the centre to the shape
        centre = median_of(ordered, step, LognormalMixture(law.sigma * unit, law.s).cdf)
        cells = cells_of((ordered - centre) / unit, step / unit)
        if len(cells.counts) < MIN_DISTINCT:
            raise InputError("the values are nearly constant: too few differ to show a shape")
        law = by_likelihood(cells, LognormalMixture(law.sigma, max(law.s, 0.1)))
    return centre, unit, cells, law


def _plausible(law: Law, ordered: np.ndarray, step: float) -> tuple[int, int]:
    """The span of the values that the law does not rule out."""
    if 2 * len(ordered) * law.sf(abs(ordered[[0, -1]]).max() - step / 2) > IMPOSSIBLE:
        return 0, len(ordered)
    limit = step / 2 - law.ppf(IMPOSSIBLE / (2 * len(ordered)))
    low, high = np.searchsorted(ordered, [-limit, limit]).tolist()
    return low, high
