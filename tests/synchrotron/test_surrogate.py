import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stokestui import InputError, synchrotron
from stokestui.synchrotron import Surrogate, exact
from stokestui.synchrotron.surrogate.mappings import Output
from tests.synchrotron.reference import at


def fresh(count, seed=0):
    random = np.random.default_rng(seed)
    s, nu = 20 * 1000 ** random.random(count), 10 ** random.uniform(6, 15, count)
    theta = random.uniform(0.2, 1.55, count)
    return {
        "nu": nu,
        "B": at(s, 0)["B"] * nu,
        "n_e": 10 ** random.uniform(-5, 10, count),
        "theta": np.where(random.random(count) < 0.5, theta, np.pi - theta),
        "p": random.uniform(2, 4, count),
    }


def is_physical(found):
    shares = np.hypot(found[:, 2:4] / found[:, :2], found[:, 4:6] / found[:, :2])
    return np.isfinite(found).all() and (found[:, :2] > 0).all() and (shares <= 1).all()


def test_it_matches_the_exact_values_and_knows_its_error(surrogate):
    given = fresh(500)
    errors = np.median(
        abs(surrogate.coefficients(**given) / exact("power-law", **given) - 1), axis=0
    )
    assert errors.max() < 1e-3
    stated = [score.median for score in surrogate.description.errors.values()]
    np.testing.assert_allclose(stated, errors, rtol=0.6)


def test_even_a_broken_network_is_physical(surrogate):
    random = np.random.default_rng(0)
    wild = [(random.normal(0, 3, w.shape), b) for w, b in surrogate._layers]
    assert is_physical(
        Surrogate(surrogate.description, wild).coefficients(**fresh(9999) | {"n_e": 1e10})
    )
    assert is_physical(surrogate.coefficients(**fresh(50_000)))


def test_out_of_range_is_flagged_point_by_point(surrogate):
    given = at([[100], [1e6]], 1.0) | {"p": [2, 9, np.nan]}
    found, flags = surrogate.evaluate(**given)
    assert flags.tolist() == [[False, True, True], [True] * 3]
    assert (np.isnan(found).all(axis=-1) == flags).all()
    clipped = surrogate.coefficients(outside="clip", **given)
    np.testing.assert_allclose(clipped[0, 1], surrogate.coefficients(**at(100, 1.0), p=4), 1e-5)
    assert np.isnan(clipped[:, 2]).all()
    with pytest.raises(InputError, match=r"s = 1e\+06 is outside 20 to 20000"):
        surrogate.coefficients(outside="raise", **given)


def test_empty_space_is_all_zeros_and_in_range(surrogate):
    found, flags = surrogate.evaluate(nu=1e9, B=[0, 1], n_e=[1, 0], theta=0, p=3)
    assert not found.any()
    assert not flags.any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"B": 1, "p": 3}, "give nu and n_e too"),
        ({"nu": 1e9, "B": 1, "n_e": 1}, "give p too"),
        ({"nu": 1e9, "B": 1, "n_e": 1, "p": 3, "k": 1}, "there is no 'k' here"),
    ],
)
def test_a_missing_or_unknown_value_is_named(surrogate, given, message):
    with pytest.raises(InputError, match=message):
        surrogate.coefficients(theta=1, **given)


def test_it_loads_and_runs_without_torch(surrogate, tmp_path):
    surrogate.save(tmp_path)
    code = (
        "import stokestui, sys; s = stokestui.synchrotron.load(sys.argv[1]);"
        "print(s.coefficients(nu=1e9, B=1, n_e=1, theta=1, p=3)[0], 'torch' in sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    expected = surrogate.coefficients(nu=1e9, B=1, n_e=1, theta=1, p=3)[0]
    assert output.stdout.split() == [str(expected), "False"]
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        synchrotron.load(tmp_path)


def test_sign_changes_of_rho_q_are_learnt():
    ranges = {"s": (10, 1e4), "theta": (0.5, 1.2), "theta_e": (3, 30)}
    table = synchrotron.make_table("thermal", rows=3000, shared=2, ranges=ranges)
    surrogate = synchrotron.train(table, epochs=200, width=32)
    assert surrogate.description.outputs["rho_Q"].mapping == "asinh"
    given = at(np.geomspace(10, 1e4, 60), 0.8) | {"theta_e": 10}
    found, true = surrogate.coefficients(**given)[:, 6], exact("thermal", **given)[:, 6]
    assert true[0] > 0 > true[-1]
    assert np.median(abs(found / true - 1)) < 0.01


@pytest.mark.parametrize(
    ("shape", "drop"),
    [("cutoff", lambda x: 1.9 * np.cbrt(x)), ("knee", lambda x: 2 * np.log1p(np.sqrt(x / 100)))],
)
def test_a_bend_is_taken_out_before_learning(shape, drop):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    x, terms = np.exp(8 * a - 4 * b + 3), np.array([a, b, a * b, np.ones(500)])
    values = 1e-30 * np.cbrt(x) * np.exp(-drop(x))
    output = Output.of("j_I", values, terms, None)
    assert (output.mapping, output.bend.shape) == ("log", shape)
    target = output.to_target(values, terms)
    assert abs(target).max() < 0.1
    stored = Output.parse(output.model_dump(mode="json"))
    np.testing.assert_allclose(stored.from_target(target, terms), values, 1e-10)


def test_a_power_law_has_no_bend_to_slow_it(surrogate):
    assert not any(output.bend for output in surrogate.description.outputs.values())


def test_a_thermal_cutoff_is_followed_over_a_hundred_decades(tmp_path):
    ranges = {"s": (1e3, 1e7), "theta": (0.5, 1.2), "theta_e": (2, 20)}
    table = synchrotron.make_table("thermal", rows=1000, ranges=ranges)
    synchrotron.train(table, epochs=150, width=16).save(tmp_path)
    given = at(np.geomspace(2e3, 9e6, 20), 0.8) | {"theta_e": 2.1}
    found, true = synchrotron.load(tmp_path).coefficients(**given), exact("thermal", **given)
    assert true[-1, 0] < 1e-90 * true[0, 0]
    np.testing.assert_allclose(found[:, :2], true[:, :2], 0.25)


def test_rows_that_cannot_be_learnt_from_are_counted(table):
    coefficients, p = table.coefficients.copy(), table.parameters["p"].copy()
    coefficients[:3, 0], coefficients[3:5, 3], p[5] = [np.nan, 0, -1], 1, np.nan
    coefficients[:, 6], coefficients[6, 7] = np.nan, -1
    broken = replace(table, coefficients=coefficients, parameters=table.parameters | {"p": p})
    surrogate = synchrotron.train(broken, epochs=1, mappings={"rho_V": "log"})
    assert list(surrogate.description.unused.values()) == [4, 3, 4, 3, 4, 3, 4000, 2]
    assert np.isnan(surrogate.coefficients(**at(100, 1), p=3)).tolist() == [0] * 6 + [1, 0]
    assert surrogate.description.held_out in (199, 200)  # whole groups of five


def test_training_resumes_to_the_same_weights(table, tmp_path):
    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synchrotron.train(table, epochs=12, checkpoint=tmp_path, progress=stop)
    resumed, whole = (synchrotron.train(table, epochs=12, checkpoint=f) for f in (tmp_path, None))
    np.testing.assert_equal(resumed._layers, whole._layers)


def test_a_mapping_that_could_be_unphysical_is_refused(table):
    with pytest.raises(InputError, match="keep it positive"):
        synchrotron.train(table, mappings={"j_I": "direct"})
