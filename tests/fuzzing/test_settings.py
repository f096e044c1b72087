"""Settings in TOML or typed by hand are taken, or refused with an InputError."""

from contextlib import suppress

import numpy as np
import pytest
import tomli
import tomlkit
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

import stokestui
from stokestui import InputError, Workspace, synchrotron
from stokestui.cli import options
from stokestui.cli.reading import read_settings
from stokestui.networks.model import load_model
from stokestui.settings import ReadSettings
from stokestui.settings.lines import as_card, names_on
from stokestui.settings.merging import changed
from stokestui.workspace.edit.typed import as_typed, parse_typed
from tests import samples
from tests.fuzzing.inputs import altered, damaged, finite, texts, written

READING = {
    "continuum": 1, "noise": [0.01] * 4, "crop": {"x": [0, 4]}, "binning": 1, "stride": 1,
    "window": 90, "exclude": [[15647, 15647.1]], "weights": [[15648, 15649, 2]], "psf": 0.1,
    "calibrate": {"wavelength": 0.01, "crosstalk": [0, 0, 0], "plus_q": 10}, "scan": 0,
}  # fmt: skip
FILTERS = {"psf": {"etalons": [[2000, 0.9]], "tuned": [2], "fixed": [4], "centre": 15648}}
WORKSPACE = {
    "format": 1,
    "lines": {"own": {"wavelength": 6302.5, "j": [1, 0], "g": [2.5, 0]}},
    "instruments": {"mine": {"like": "hmi", "psf": "cube.fits", "lines": ["own"]}},
    "observations": {
        "a": {"path": "cube.fits", "instrument": "mine", **READING},
        "b": {"simulate": {"size": [8, 8], "grid": {"start": 6302, "stop": 6303, "points": 9}}},
    },
    "results": {"r": {"observation": "a", "bounds": {"b": [0, 9]}, "fixed": {"damping": 1}}},
    "models": {"m": {"train": ["r"], "samples": 100}},
    "studies": {"s": {"train": {"x": "r"}, "test": {"y": "b"}, "epochs": {"cnn": 1}}},
    "residuals": {"e": {"result": "r", "windows": [1], "select": {"B": [0, 1]}}},
    "tables": {"t": {"rows": 9, "ranges": {"s": [5, 9]}}},
    "surrogates": {"u": {"table": "t", "mappings": {"j_I": "log"}}},
}
typed_values = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | finite,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner | texts, max_size=3),
    max_leaves=4,
)


def toml_like(content):
    return altered(content).map(tomlkit.dumps) | damaged(tomlkit.dumps(content))


@given(toml_like(WORKSPACE))
def test_any_workspace(tmp_path, cube, text):
    written(tmp_path / "workspace.toml", text)
    with suppress(InputError):
        Workspace(tmp_path).status()


@given(altered(READING) | altered(FILTERS))
def test_any_settings_of_an_observation(cube, keys):
    with suppress(InputError):
        stokestui.read(cube, "FeI-15648", **keys).stokes()


@pytest.mark.parametrize("name", ["surrogate.toml", "model.toml"])
def test_any_description(tmp_path, spectra, maps, name):
    if name == "model.toml":
        observation = stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648")
        stokestui.train([(observation, maps)], epochs=1, variants=0).save(tmp_path)
    else:
        synchrotron.train(synchrotron.make_table(rows=300), epochs=1, width=8).save(tmp_path)

    @given(toml_like(tomli.loads((tmp_path / name).read_text())))
    def check(text):
        written(tmp_path / name, text)
        with suppress(InputError):
            if name == "model.toml":
                stokestui.invert(observation, model=load_model(tmp_path))
            else:
                synchrotron.load(tmp_path).evaluate(nu=1e10, B=30, n_e=1, theta=1, p=3)

    check()


@given(typed_values)
def test_a_typed_value_round_trips(value):
    assert parse_typed({"key": as_typed(value, "key")}) == {"key": value}


@given(st.sampled_from(["path", "group", "psf", "wavelength"]), texts.filter(bool))
def test_a_typed_name_round_trips(key, name):
    assert parse_typed({key: as_typed(name, key)}) == {key: name}


@given(st.dictionaries(st.sampled_from(["a", "a.b", "a.b.c", "train", "select.x"]) | texts, texts))
def test_any_typed_settings(typed):
    with suppress(InputError):
        ReadSettings.parse(changed({"calibrate": False, "psf": 0.1}, parse_typed(typed)))


@given(st.lists(texts, min_size=1, max_size=9))
def test_names_of_lines_read_back_from_a_header(names):
    card = fits.Card.fromstring(fits.Card("LINES", as_card(names)).image)
    assert list(names_on(card.value)) == names


@given(st.lists(finite, min_size=1), st.sampled_from([",", ":", " ", ", "]))
def test_a_list_of_numbers_round_trips(numbers, mark):
    np.testing.assert_equal(options.numbers(mark.join(map(repr, numbers)), "--x"), numbers)


@given(st.sampled_from(["noise", "psf", "calibrate", "axes", "wavelength", "crop"]), texts)
def test_any_option(key, text):
    with suppress(InputError):
        ReadSettings.parse(read_settings(**{key: text}))
    with suppress(InputError):
        options.assignments([text], "--x")
