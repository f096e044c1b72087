import numpy as np
import pytest
from scipy import integrate, stats

from stokestui.residuals import FiniteMixture, Gaussian, Laplace, LognormalMixture

# x, σ, s, pdf and cdf, from arbitrary-precision quadrature.
EXACT = [
    (0, 1, 0.5, 0.452060827899835501, 0.5),
    (1, 1, 0.1, 0.23956432397387094, 0.841332970144673226),
    (0.5, 1, 0.5, 0.341761027894937901, 0.705292011441590568),
    (3, 1, 0.5, 0.017605429159589513, 0.982712160223582486),
    (50, 1, 0.5, 1.70227886882712766e-11, 0.999999999923646168),
    (1, 2.41, 0.33, 0.153703526766108921, 0.667490854896372418),
    (-10, 2.41, 0.33, 0.000898240616665971544, 0.00150700175965652668),
    (1, 1, 1, 0.140724202456362497, 0.824084446789579508),
    (-20, 1, 1, 0.000143921477403175583, 0.00103424465069170138),
    (0.001, 1, 2, 2.71348697746169, 0.502828207199600469),
    (1, 1, 2, 0.0867068329501290378, 0.801140119293830046),
    (1000, 1, 2, 2.24156965399434557e-7, 0.999873950403252954),
]
LAWS = [
    Gaussian(2),
    Laplace(0.01),
    LognormalMixture(3e4, 0),
    LognormalMixture(2.4, 0.33),
    LognormalMixture(1, 3),
    FiniteMixture(np.array([0.7, 0.3]), np.array([0.1, 50])),
    FiniteMixture(np.array([0.7, 0.3]), np.array([1, 0.5]), np.array([-1, 3])),
]


@pytest.mark.parametrize("others", [0, 10_000], ids=["summed", "tabulated"])
@pytest.mark.parametrize(("x", "sigma", "s", "pdf", "cdf"), EXACT)
def test_reference_values(x, sigma, s, pdf, cdf, others):
    law = LognormalMixture(sigma, s)
    points = np.r_[x, law.rvs(others, seed=0)]
    assert (law.pdf(points)[0], law.cdf(points)[0]) == pytest.approx((pdf, cdf), rel=1e-9, abs=0)


def test_far_tails_keep_their_relative_accuracy():
    def joint(z):
        return stats.norm.pdf(z) * stats.norm.pdf(500, scale=2.4 * np.exp(0.33 * z))

    expected, _ = integrate.quad(joint, 5, 25, points=[13], epsabs=0)
    assert LognormalMixture(2.4, 0.33).pdf(500) == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("law", LAWS, ids=range(len(LAWS)))
def test_quantiles_invert_the_distribution(law):
    q = np.array([1e-12, 1e-4, 0.1, 0.5, 0.51, 0.8, 0.999])
    np.testing.assert_allclose(law.cdf(law.ppf(q)), q, rtol=1e-9)
    np.testing.assert_equal(law.ppf([0, 1, np.nan]), [-np.inf, np.inf, np.nan])
    np.testing.assert_allclose(law.cdf([-np.inf, np.inf, np.nan]), [0, 1, np.nan])


def test_samples_follow_the_distribution():
    law = LognormalMixture(2, 0.7)
    values = law.rvs(50_000, seed=0)
    assert stats.kstest(values, law.cdf).pvalue > 0.01
    assert values.std() == pytest.approx(law.std(), rel=0.03)
