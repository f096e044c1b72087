"""The whole analysis of one sample, as it stands in fit.json."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.units import in_unit
from stokestui.residuals.distributions import LognormalMixture
from stokestui.residuals.estimators import by_moments
from stokestui.residuals.fitting import Fitted, fit_and_test
from stokestui.residuals.splitting import Split, split_of
from stokestui.residuals.verdict import KsTest, verdict
from stokestui.residuals.windows import WindowEstimate, by_windows
from stokestui.settings import MixtureSettings

Numbers = dict[str, float]
Columns = dict[str, list[float]]
Subsample = dict[str, int | dict[str, KsTest]]  # its size `n`, and its tests `ks`
BINS = 60
LEVELS = (68, 95, 99)
SMALLEST_SUBSAMPLE, SUBSAMPLE_RATIO = 250, 4
WILD_SHOWN = 10


class SampleFit(TypedDict):
    """One sample's entry in fit.json. Widths and values are in the sample's unit."""

    unit: NotRequired[str]
    n: int
    gaps: int
    centre: float
    rounding: float  # the step, or 0
    wild: dict[str, int | list[float]]  # their number `n`, and the largest `values`
    moments: Numbers  # σ and s of the lognormal mixture
    likelihood: Numbers  # the same, by maximum likelihood
    windows: list[WindowEstimate]
    em: Columns  # the finite mixture's weights, sigmas and means
    gaussian: Numbers
    laplace: Numbers
    ks: dict[str, KsTest]  # by law
    verdict: str
    by_size: list[Subsample]
    intervals: dict[str, Numbers]
    sensor: Numbers | None
    histograms: dict[str, Columns]
    quantiles: Columns
    split: NotRequired[Split]
    simulated: NotRequired[bool]
    left_out: NotRequired[Mapping[str, int]]  # pixels that a comparison does not score, by reason
    sampled_share: NotRequired[float]  # of all the values, if only some were fitted


@checked_keywords
def fit(
    values: ArrayLike,
    time: ArrayLike | None = None,
    *,
    split: ArrayLike | None = None,
    components: int | None = None,
    free_means: bool = False,
    windows: float | Sequence[float] | None = None,
    sensor_noise: float | None = None,
    seed: int = 0,
) -> SampleFit:
    """Fit and test all four laws on a series (1-D) or a map (2-D), in which NaN is a gap.

    `time` has the shape of the values, in seconds or datetime64. `components` is the size of the
    finite mixture, by default chosen by BIC, and `free_means` lets their means leave the centre.
    `windows` are sizes: in days where there is a `time`, or else in rows or pixels.
    `sensor_noise`, in the unit of the values, is set against the fitted σ. `split` is a quantity
    of the values' shape, in bins of which the lognormal mixture is fitted too.
    """
    own_unit = str(getattr(values, "unit", None) or "")
    sensor_noise = in_unit(sensor_noise, own_unit, "sensor_noise")
    checked = MixtureSettings.from_arguments(locals())
    sample = _as_sample(in_unit(values, own_unit, "values"))
    found = fit_sample(sample, time, checked)
    if split is not None:
        split_unit = str(getattr(split, "unit", None) or "")
        if (by := _as_sample(in_unit(split, split_unit, "split"))).shape != sample.shape:
            raise InputError(f"`split` has shape {by.shape}, and the values {sample.shape}")
        found["split"] = split_of(sample, by, "split value", split_unit)
    return {"unit": own_unit, **found} if own_unit else found


def fit_sample(
    values: np.ndarray,
    time: ArrayLike | None,
    settings: MixtureSettings,
    places: np.ndarray | None = None,
    share: float = 1,
) -> SampleFit:
    """Of a series, a map, or a `share` of a map at `places`: rows and columns as (2, value)."""
    sample = _as_sample(values)
    fitted = fit_and_test(sample, settings, places)
    known, unit = sample[np.isfinite(sample)], fitted.unit
    wild = sample[fitted.wild]
    mixture, finite = fitted.laws.lognormal_mixture, fitted.laws.finite_mixture
    moments = by_moments(known - np.median(known))
    return {
        "n": len(known),
        "gaps": sample.size - len(known),
        "centre": fitted.centre,
        "rounding": fitted.step * unit,
        "wild": {
            "n": len(wild),
            "values": sorted(wild.tolist(), key=abs, reverse=True)[:WILD_SHOWN],
        },
        "moments": {"sigma": moments.sigma, "s": moments.s},
        "likelihood": {"sigma": mixture.sigma * unit, "s": mixture.s},
        "windows": by_windows(
            np.where(fitted.wild, np.nan, sample),
            _as_seconds(time, sample),
            settings.windows,
            places,
            share,
        ),
        "em": {
            "weights": finite.weights.tolist(),
            "sigmas": (finite.sigmas * unit).tolist(),
            "means": (
                unit * (0 * finite.sigmas if finite.means is None else finite.means)
            ).tolist(),
        },
        "gaussian": {"sigma": fitted.laws.gaussian.sigma * unit},
        "laplace": {"scale": fitted.laws.laplace.scale * unit},
        "ks": fitted.tests,
        "verdict": verdict(fitted.tests),
        "by_size": _by_size(sample, fitted, settings, places),
        "intervals": _intervals(fitted),
        "sensor": _sensor(LognormalMixture(mixture.sigma * unit, mixture.s), settings.sensor_noise),
        "histograms": {"core": _histogram(fitted, 0.01), "tails": _histogram(fitted, 1e-4)},
        "quantiles": _quantiles(fitted),
    }


def _as_sample(values: ArrayLike) -> np.ndarray:
    try:
        sample: np.ndarray = np.squeeze(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"the values are not all numbers: {error}") from None
    if sample.ndim > 2:
        raise InputError(f"values of shape {sample.shape} are neither a series nor a map")
    return np.atleast_1d(np.where(np.isfinite(sample), sample, np.nan))


def _as_seconds(time: ArrayLike | None, sample: np.ndarray) -> np.ndarray | None:
    if time is None:
        return None
    given = np.asarray(in_unit(time, "s", "time"))
    if given.shape != sample.shape:
        raise InputError(f"`time` has shape {given.shape}, and the values {sample.shape}")
    if given.dtype.kind == "M":
        return (given - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return given / np.timedelta64(1, "s") if given.dtype.kind == "m" else given.astype(float)


def _by_size(
    sample: np.ndarray, fitted: Fitted, settings: MixtureSettings, places: np.ndarray | None
) -> list[Subsample]:
    """The tests on subsamples that are spread over the whole series or map."""
    usable, random = np.where(fitted.wild, np.nan, sample), np.random.default_rng(settings.seed)
    count, size, rows = len(fitted.ordered), SMALLEST_SUBSAMPLE, list[Subsample]()
    while 2 * size < count:
        if usable.ndim == 2:
            share = math.sqrt(size / count)
            kept = (np.linspace(0, n - 1, math.ceil(share * n)).astype(int) for n in usable.shape)
            subsample, at = usable[np.ix_(*kept)], None
        else:  # at random, since a stride could beat against an orbit or a day
            chosen = np.sort(random.choice(len(usable), size * len(usable) // count, False))
            subsample, at = usable[chosen], None if places is None else places[:, chosen]
        with suppress(InputError):  # a few values of a nearly constant sample
            part = fit_and_test(subsample, settings, at)
            rows.append({"n": len(part.ordered), "ks": part.tests})
        size *= SUBSAMPLE_RATIO
    return [*rows, {"n": count, "ks": fitted.tests}]


def _intervals(fitted: Fitted) -> dict[str, Numbers]:
    """Half-widths that hold each percentage of the errors."""
    shares = np.divide(LEVELS, 100)
    widths = {
        "mixture": fitted.laws.lognormal_mixture.ppf((1 + shares) / 2),
        "gaussian": fitted.laws.gaussian.ppf((1 + shares) / 2),
        "observed": np.quantile(abs(fitted.ordered), shares),
    }
    return {
        str(level): {name: float(width[i] * fitted.unit) for name, width in widths.items()}
        for i, level in enumerate(LEVELS)
    }


def _sensor(mixture: LognormalMixture, noise: float | None) -> Numbers | None:
    """Split σ into the sensor's part and an independent outside part."""
    if noise is None:
        return None
    ratio = mixture.sigma / noise
    return {
        "noise": noise,
        "ratio": ratio,
        "outside": noise * math.sqrt(max(ratio**2 - 1, 0)),
        "variance_share": min((noise / mixture.std()) ** 2, 1),
        "time_below": float(ndtr(-math.log(ratio) / mixture.s) if mixture.s else ratio < 1),
    }


def _histogram(fitted: Fitted, beyond: float) -> Columns:
    """Densities about the centre, out to where only that share of the values is left."""
    ordered, step, unit = fitted.ordered, fitted.step, fitted.unit
    ends = ordered[[int(beyond / 2 * len(ordered)), -1 - int(beyond / 2 * len(ordered))]]
    reach = max(1.02 * abs(ends).max(), 2)
    width, middle = 2 * reach / min(BINS, 2 * math.sqrt(len(ordered))), 0
    if step:  # an odd number of whole steps, or the bins would beat against the rounding
        width, middle = step * (2 * (width // (2 * step)) + 1), ordered[len(ordered) // 2]
    half = math.ceil(reach / width - 0.5)
    edges = middle + width * (np.arange(-half, half + 2) - 0.5)
    per_density = width * unit
    return {
        "edges": (edges * unit).tolist(),
        "observed": (
            np.diff(np.searchsorted(ordered, edges)) / len(ordered) / per_density
        ).tolist(),
        **{
            name: (law.between(edges)[1:-1] / per_density).tolist()
            for name, law in fitted.laws._asdict().items()
        },
    }


def _quantiles(fitted: Fitted) -> Columns:
    """The sample's quantiles and each law's, for a Q-Q plot."""
    count = len(fitted.ordered)
    ranks = np.unique((ndtr(np.linspace(-4.5, 4.5, 61)) * count).astype(int))
    values = {name: law.ppf((ranks + 0.5) / count) for name, law in fitted.laws._asdict().items()}
    values["observed"] = fitted.ordered[ranks]
    return {name: (value * fitted.unit).tolist() for name, value in values.items()}
