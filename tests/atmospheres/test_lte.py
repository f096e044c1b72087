"""The LTE synthesis against a plain float64 one, against SIR's, and against closed forms."""

import astropy.units as u
import numpy as np
import pytest
from scipy.linalg import expm

import stokestui
from stokestui import InputError, Line, lte
from stokestui.atmospheres.lte import hsra
from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.columns import hydrostatic_pressure
from stokestui.atmospheres.lte.evolution import Opacity, Vector, transmission
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.lines import CATALOGUE
from tests import lte_reference

DEPTHS = np.linspace(-4, 1.2, 53)
PAIR, VISIBLE = ["FeI-6301", "FeI-6302"], np.linspace(6301.0, 6303.0, 41)


def column(log_tau=DEPTHS, cooling=1.0):
    """With gradients as steep as a penumbra's, and an azimuth that passes 180°."""
    x = log_tau + 1
    return {
        "LOG_TAU": log_tau,
        "TEMPERATURE": cooling * (4300 + 160 * (x + 3) + 2300 * (1 + np.tanh(x / 1.2 - 1.1))),
        "B": 1800 + 350 * x,
        "INCLINATION": 60 + 15 * np.tanh(x),
        "AZIMUTH": 175 + 12 * x,
        "VLOS": 1 + 1.5 * np.tanh(x),
        "VMIC": 0.9 + 0.1 * x,
    }


def around(name, reach=12, points=21):
    return CATALOGUE[name].wavelength * (1 + np.linspace(-reach, reach, points) / 3e5)


@pytest.mark.parametrize(
    ("names", "wavelength", "cooling", "mu"),
    [
        (PAIR, VISIBLE, 1, 1),
        (PAIR, VISIBLE, 0.68, 0.4),
        (["FeI-15648", "FeI-15652"], np.linspace(15646, 15655, 31), 0.9, 0.8),
        (["FeI-5250"], around("FeI-5250"), 0.7, 1),
        (["FeI-5247"], around("FeI-5247"), 1, 1),
        (["SiI-10827"], around("SiI-10827", 40), 1, 0.6),
        (["FeI-6173", "FeI-15648"], np.r_[around("FeI-6173"), around("FeI-15648", 25)], 0.8, 1),
    ],
)
def test_it_agrees_with_a_plain_synthesis_on_a_fine_grid(names, wavelength, cooling, mu):
    atmosphere = column(cooling=cooling)
    plain = lte_reference.synthesize(atmosphere, wavelength, [CATALOGUE[n] for n in names], mu)
    np.testing.assert_allclose(lte.synthesize(atmosphere, wavelength, names, mu), plain, atol=2e-4)


def test_a_blend_of_ones_own_lines_with_a_given_pressure():
    nickel = Line(wavelength=6302.58, terms=("3D3", "3F4"), ion="Ni I", excitation=1.7, log_gf=-3)
    lines, atmosphere = [CATALOGUE["FeI-6302"], nickel], column()
    atmosphere["GAS_PRESSURE"] = 8e4 * 10 ** (0.5 * DEPTHS)
    blended = lte.synthesize(atmosphere, VISIBLE, lines)
    np.testing.assert_allclose(
        blended, lte_reference.synthesize(atmosphere, VISIBLE, lines), atol=2e-4
    )
    assert abs(blended - lte.synthesize(atmosphere, VISIBLE, lines[:1])).max() > 0.1


@pytest.mark.parametrize(
    ("region", "names"), [("6301-6302", PAIR), ("6173", "FeI-6173"), ("15648", "FeI-15648")]
)
def test_it_agrees_with_sir(shared, region, names):
    sir = np.load(shared / "lte" / "sir_synthesis.npz")
    atmospheres = {name: sir[name.lower()] for name in ("LOG_TAU", *STRATIFIED)}
    theirs = sir[f"stokes_{region}"]
    ours = lte.synthesize(atmospheres, sir[f"wavelength_{region}"], names)
    brightest = np.arange(60), 0, theirs[:, 0].argmax(axis=1)
    continuum, ratio = theirs[brightest], ours[brightest] / theirs[brightest]
    worst = abs(ours / ratio[:, None, None] - theirs).max(axis=(1, 2)) / continuum
    kind = np.arange(60) % 6  # the last two are umbrae
    assert (worst < np.where(kind == 5, 0.025, 0.015)).all()
    assert abs(ratio - 1)[kind < 4].max() < 0.015


def test_the_fits_own_depths_are_within_2e_4_of_a_fine_grid():
    _, truth = stokestui.simulate("hinode-sp", size=(12, 12), atmosphere="lte")
    atmosphere, lines = Lte(), [CATALOGUE[name] for name in PAIR]
    ours = atmosphere.spectra(atmosphere.physics(VISIBLE, lines), atmosphere.to_rows(truth), 41)
    fine = lte.synthesize(truth.stratified(np.linspace(-4, 1.2, 209)), VISIBLE, PAIR, truth["MU"])
    assert abs(np.moveaxis(ours, -1, 0) - fine.reshape(-1, 4, 41)).max() < 2e-4


def test_hsra_has_a_continuum_of_1_and_darkens_toward_the_limb():
    quiet = dict.fromkeys(STRATIFIED, 0) | {
        "LOG_TAU": hsra.LOG_TAU,
        "TEMPERATURE": hsra.TEMPERATURE,
    }
    centre, limb = lte.synthesize(quiet, [5000], "FeI-6302", [1, 0.3])[:, 0, 0]
    assert centre == pytest.approx(1, abs=1e-5)
    assert limb == pytest.approx(0.535, abs=0.03)  # as the Sun's is observed to


def test_the_hydrostatic_pressure_solves_its_equation():
    temperature = column(cooling=0.7)["TEMPERATURE"]
    plain = lte_reference.hydrostatic(DEPTHS, temperature)
    np.testing.assert_allclose(hydrostatic_pressure(DEPTHS, temperature), plain, rtol=2e-3)


@pytest.mark.parametrize("scale", [1e-6, 0.01, 1, 30])
def test_a_cell_transmits_the_exponential_of_its_matrix(scale):
    for (q, u_, v), (a, b, c) in scale * np.random.default_rng(0).normal(size=(20, 2, 3)):
        i = 1.1 * np.linalg.norm([q, u_, v])
        matrix = np.array([[i, q, u_, v], [q, i, c, -b], [u_, -c, i, a], [v, b, -a, i]])
        ours = transmission(Opacity(i, Vector(q, u_, v), Vector(a, b, c)))
        np.testing.assert_allclose(np.transpose(ours), expm(-matrix), atol=1e-6)


STEPS = {"TEMPERATURE": 20, "B": 20, "INCLINATION": 1, "AZIMUTH": 1, "VLOS": 0.05, "VMIC": 0.05}


@pytest.mark.parametrize("given_pressure", [False, True])
def test_responses_match_finite_differences(given_pressure):
    atmosphere, steps = column(DEPTHS[::-1], 0.9), dict(STEPS)
    if given_pressure:
        atmosphere["GAS_PRESSURE"] = 8e4 * 10 ** (0.5 * DEPTHS[::-1])
        steps["GAS_PRESSURE"] = 0.03 * atmosphere["GAS_PRESSURE"]
    stokes, derivatives = lte.response(atmosphere, VISIBLE, PAIR, 0.7)
    np.testing.assert_allclose(stokes, lte.synthesize(atmosphere, VISIBLE, PAIR, 0.7), atol=1e-6)
    assert derivatives.keys() == steps.keys()
    for name, step in steps.items():
        bumps = step * np.eye(len(DEPTHS))
        up, down = (
            lte.synthesize(atmosphere | {name: atmosphere[name] + bump}, VISIBLE, PAIR, 0.7)
            for bump in (bumps, -bumps)
        )
        expected = np.einsum("bd,dsw->bsw", bumps, derivatives[name])
        np.testing.assert_allclose((up - down) / 2, expected, atol=0.01 * abs(expected).max())


def test_order_units_shapes_and_gaps():
    plain = lte.synthesize(column(), VISIBLE, PAIR)
    upward = {name.lower(): values[::-1] for name, values in column().items()}
    upward |= {"b": upward["b"] / 1e4 * u.T, "azimuth": upward["azimuth"] % 180}
    upward["vlos"] = np.tile(upward["vlos"], (2, 9, 1))
    upward["vlos"][1, 4, 20] = np.nan
    many = lte.synthesize(upward, VISIBLE / 10 * u.nm, PAIR)
    assert np.isnan(many[1, 4]).all()
    many[1, 4] = plain
    np.testing.assert_allclose(many, np.broadcast_to(plain, (2, 9, 4, 41)), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"LOG_TAU": 10**DEPTHS}, "the top must be from -10 to -1"),
        ({"LOG_TAU": np.roll(DEPTHS, 1)}, "only rise or only fall"),
        ({"TEMPERATURE": 5.8}, "TEMPERATURE must be from 2000 to"),
        ({"VLOS": 1e5}, "VLOS must be from -300 to 300 km/s"),
        ({"B": np.ones((53, 3))}, "the 53 depths of LOG_TAU"),
        ({"VMIC": None}, "VMIC must be numbers"),
    ],
)
def test_a_wrong_atmosphere_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        lte.synthesize(column() | change, VISIBLE, PAIR)


def test_what_lte_lacks_is_named():
    with pytest.raises(InputError, match="lacks ion, excitation, log_gf"):
        lte.synthesize(column(), VISIBLE, Line(wavelength=6302.5, j=(1, 0), g=(2.5, 0)))
    with pytest.raises(InputError, match="wavelength must be from"):
        lte.synthesize(column(), VISIBLE / 10, PAIR)
    with pytest.raises(InputError, match=r"stokestui\.lte\.synthesize"):
        stokestui.synthesize(column(), VISIBLE, PAIR)
