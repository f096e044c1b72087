"""Preset, header and user are laid over each other, and a line reaches all that uses it."""

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError, Line, Workspace
from stokestui.instruments.layers import layered
from stokestui.settings import ReadSettings
from stokestui.settings.instruments import Calibration, Described, Instrument
from stokestui.settings.merging import CORRECTIONS
from tests import samples

HALVED = {"wavelength": 15648.514, "j": (1, 1), "g": (1.5, 1.5)}
NIRIS = {"slope": True, "wavelength": True, "crosstalk": True}
OFF = dict.fromkeys(Calibration.model_fields, False)
OWN_FILE = """
[lines.FeI-15648]
wavelength = 15648.514
j = [1, 1]
g = [2, 2]

[lines.other]
wavelength = 15648.514
j = [1, 1]
g = [1, 1]

[instruments.ours]
like = "niris"
"""


def stale(workspace):
    return [status.name for status in workspace.plan()]


def gain(maps, truth):
    return np.polyfit(truth["BZ"].ravel(), maps["BZ"].ravel(), 1)[0]


@pytest.fixture
def empty(tmp_path, cube):
    (tmp_path / "ours.toml").write_text(OWN_FILE)
    return Workspace.create(tmp_path)


def test_false_turns_off_every_correction():
    assert set(CORRECTIONS) == set(Calibration.model_fields)


@pytest.mark.parametrize(
    ("instrument", "observation", "expected"),
    [
        ({"plus_q": 90}, True, NIRIS | {"plus_q": 90}),
        (True, True, NIRIS),
        ({"plus_q": 90}, {"slope": False}, NIRIS | {"plus_q": 90, "slope": False}),
        ({"plus_q": 90}, False, OFF),
        (False, True, OFF),
        (False, {"plus_q": 90}, OFF | {"plus_q": 90}),
    ],
)
def test_corrections_are_merged(cube, instrument, observation, expected):
    ours = Described(name="ours", instrument=Instrument(like="niris", calibrate=instrument))
    own = ReadSettings(instrument=ours, calibrate=observation)
    wanted = layered(stokestui.read(cube, "FeI-15648").cube, own)[2]
    assert wanted.model_dump(exclude_none=True) == expected


def test_like_supplies_keys_at_any_depth():
    niris = Instrument(like="niris", quiet_sun={"eta0": 5}, grid={"points": 30}, psf=True)
    assert (niris.quiet_sun.eta0, niris.quiet_sun.width, niris.psf) == (5, 2.682, 0.1)
    assert (niris.grid.start, niris.grid.points) == (15645.564, 30)
    moved = Instrument(like="hmi", psf={"centre": 6173.3}).psf
    assert (moved.centre, moved.tuned) == (6173.3, Instrument(like="hmi").psf.tuned)


@pytest.mark.parametrize(
    ("like", "keys"),
    [
        ("hmi", {"psf": {"etalons": [[600, 0.9]]}}),
        ("hmi", {"psf": {"tuned": [0.2]}}),
        ("crisp", {"psf": {"tuned": [0.2]}, "grid": [6173.1, 6173.2]}),
        ("phi", {"psf": 0.1, "grid": {"start": 6173, "stop": 6174, "points": 9}}),
    ],
)
def test_alternatives_are_not_mixed(like, keys):
    built, alone = Instrument(like=like, **keys), Instrument(**keys)
    assert all(getattr(built, key) == getattr(alone, key) for key in keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"path": "cube.fits", "instrument": "niris"},
        {"path": "cube.fits", "instrument": "ours.toml"},
        {"path": "cube.fits", "lines": ["FeI-15648"]},
        {"path": "named.fits"},
        {"path": "recognised.fits"},
        {"series": "recognised*.fits"},
        {"simulate": {"size": (8, 8)}},
        {"simulate": {"size": (8, 8), "instrument": "ours.toml"}},
    ],
    ids=str,
)
def test_a_line_reaches_every_observation(empty, spectra, keys):
    samples.write_cube(empty.root / "named.fits", spectra, LINES="FeI-15648")
    ends = dict(zip(("STARTWV", "ENDWV"), samples.INFRARED_GRID[[0, -1]] - 15648.5, strict=True))
    samples.write_cube(empty.root / "recognised.fits", spectra, **ends)
    empty.add("observation", "a", **keys)
    empty.run()
    empty.add("line", "far", **HALVED | {"wavelength": 5000})
    empty.add("line", "unused", **HALVED)
    assert not stale(empty)
    name = "a/recognised" if "series" in keys else "a"
    for action, g in (empty.add, (1.5, 1.5)), (empty.change, (1.2, 1.2)):
        action("line", "FeI-15648", **HALVED | {"g": g})
        assert empty.status()["a"].reasons[0].endswith("the line FeI-15648 changed")
        empty.run()
        assert empty.observation(name).lines["FeI-15648"].g == g
    empty.remove("line", "FeI-15648")
    assert stale(empty) == ["a"]


def test_a_neighbour_that_would_be_cut_out_makes_it_stale(empty):
    empty.add("observation", "a", path="cube.fits", instrument="niris")
    empty.run()
    empty.add("line", "blend", **HALVED | {"wavelength": 15647.0})
    assert stale(empty) == ["a"]


@pytest.mark.parametrize(("line", "g"), [("FeI-15648", 2), ("other", 1)])
def test_lines_are_looked_up_in_the_instruments_file(empty, line, g):
    empty.add("observation", "a", path="cube.fits", instrument="ours.toml", lines=[line])
    assert empty.observation("a").lines[line].g == (g, g)


def test_a_line_reaches_a_model_that_simulates(empty):
    empty.add("line", "FeI-15648", **HALVED)
    empty.add("model", "net", simulate={"size": (16, 16)}, epochs=1, variants=0)
    empty.run()
    grid = stokestui.load_model(empty.output("net")).description.grid
    assert grid.lines == {"FeI-15648": Line(**HALVED)}
    empty.add("line", "far", **HALVED | {"wavelength": 5000})
    assert not stale(empty)
    empty.change("line", "FeI-15648", g=(2, 2))
    assert stale(empty) == ["net"]


@pytest.mark.parametrize("line", ["FeI-15648", "my line", 'Fe I "it\'s" 15648 Å, & more'])
def test_a_simulation_is_fitted_as_it_was_made(empty, line):
    empty.add("line", line, **HALVED)
    empty.add("instrument", "ours", like="niris", lines=[line], psf=0.2, window=40)
    empty.add("observation", "a", simulate={"instrument": "ours", "size": (16, 16)})
    empty.add("result", "me", observation="a")
    empty.run()
    assert gain(empty.maps("me"), empty.maps("a")) == pytest.approx(1, abs=0.02)
    for instrument in None, "niris":
        alone = stokestui.read(empty.output("a") / "spectra.fits", instrument=instrument)
        assert alone.lines == {line: Line(**HALVED)}
        assert alone.response.fwhm == pytest.approx(0.2, abs=1e-3)
        assert abs(alone.wavelength - 15648.514).max() < 2.2
        assert gain(stokestui.invert(alone), empty.maps("a")) == pytest.approx(1, abs=0.03)


def test_the_user_has_the_last_word_over_a_header(empty):
    empty.add("observation", "a", simulate={"instrument": "ours.toml", "size": (8, 8)})
    empty.run()
    path = empty.output("a") / "spectra.fits"
    assert stokestui.read(path, "FeI-15648").lines["FeI-15648"].g == (2, 2)
    empty.add("line", "mine", **HALVED)
    empty.add("instrument", "wide", like="niris", psf=0.3, lines=["mine"])
    empty.add("observation", "b", path=str(path), instrument="wide")
    seen = empty.observation("b")
    assert (list(seen.lines), round(seen.response.fwhm, 2)) == (["mine"], 0.3)


@pytest.mark.parametrize("card", ["my line", '"my line"', '"my line", FeI-6302'])
def test_a_card_names_a_line_with_spaces(empty, cube, card):
    fits.setval(cube, "LINES", value=card)
    empty.add("line", "my line", **HALVED)
    empty.add("observation", "a", path="cube.fits")
    assert list(empty.observation("a").lines) == ["my line"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"j": (0, 2)}, "not a dipole"),
        ({"wavelength": -1}, "wavelength: should be greater"),
        ({"g": 2.5}, "g: should be"),
        ({"strenght": 1}, "did you mean 'strength'"),
    ],
)
def test_a_bad_line_is_an_input_error(keys, message):
    with pytest.raises(InputError, match=message):
        Line(**HALVED | keys)


def test_lines_given_in_the_wrong_way_are_refused(cube):
    with pytest.raises(InputError, match="name the keys"):
        Line(*HALVED.values())
    for lines in 15648.5, [HALVED], HALVED, {}:
        with pytest.raises(InputError, match="`lines`"):
            stokestui.read(cube, lines)
    assert list(stokestui.read(cube, Line(**HALVED)).lines) == ["15648.514"]
