"""Calibration on frames that are not a tidy field of quiet Sun. All spectra are simulated."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stokestui
from stokestui import Flag, InputError
from tests import samples

INSTRUMENTS = "niris", "hinode-sp", "hmi", "crisp", "phi", "visp"
SIDE = 72


@cache
def frame(instrument, side=SIDE):
    observation, truth = stokestui.simulate(instrument, size=(side, side), seed=1)
    return observation.stokes().transpose(2, 3, 0, 1), observation, truth


def observed(instrument, stokes, **keys):
    simulated = frame(instrument)[1]
    return stokestui.from_array(
        stokes, simulated.wavelength, simulated.lines, instrument=instrument, **keys
    )


@cache
def whole_maps(instrument):
    return stokestui.invert(observed(instrument, frame(instrument)[0]))


def spot(instrument, low, high):
    """The pixels of a finer frame whose field lies in a range, as one row."""
    stokes, _, truth = frame(instrument, 160)
    continuum = truth["S0"] + truth["S1"]
    chosen = (truth["B"] > low) & (truth["B"] < high) & (continuum < 0.97)
    return stokes, truth, chosen


def test_an_umbra_keeps_the_files_wavelengths():
    stokes, truth, chosen = spot("niris", 1800, 9000)
    observation = observed("niris", stokes[chosen])
    maps = stokestui.invert(observation)
    assert abs(maps["VLOS"][0] - truth["VLOS"][chosen]).max() < 0.15
    assert abs(maps["B"][0] - truth["B"][chosen]).max() < 30
    summary = observation.summary()
    assert (summary["quiet_sun"], summary["withheld"]) == (False, ["wavelength"])
    assert (maps.cards["VELZERO"], maps.cards["WITHHELD"]) == ("the wavelength scale", "wavelength")


def test_an_umbra_still_gives_its_slope_and_crosstalk_where_the_scan_is_wide():
    stokes, _, chosen = spot("niris", 1800, 9000)
    grid = frame("niris")[1].wavelength
    faulty = stokes[chosen] * (1 + 0.01 * (grid - grid.mean()))
    faulty[:, 1:] += np.reshape([0.004, -0.002, 0.01], (3, 1)) * faulty[:, :1]
    made = observed("niris", faulty).corrections
    assert made.slope == pytest.approx(0.01, abs=3e-4)
    assert made.crosstalk == pytest.approx([0.004, -0.002, 0.01], abs=2e-4)


@pytest.mark.parametrize("calibrate", [True, {"wavelength": True, "crosstalk": True}])
def test_a_penumbra_keeps_its_flow_and_its_flux(calibrate):
    stokes, truth, chosen = spot("crisp", 700, 1800)
    chosen &= truth["VLOS"] > 0.5
    maps = stokestui.invert(observed("crisp", stokes[chosen], calibrate=calibrate))
    assert abs(np.median(maps["VLOS"][0] - truth["VLOS"][chosen])) < 0.02
    assert abs(np.median((maps["BZ"][0] - truth["BZ"][chosen]) * np.sign(truth["BZ"][chosen]))) < 3
    assert maps.cards["WITHHELD"] == "wavelength crosstalk"


def test_a_split_line_is_no_quiet_sun_even_unpolarised():
    truth = samples.atmospheres(300, field=(1500, 1800)) | {"INCLINATION": 90, "VLOS": 2}
    stokes = samples.noisy(truth)
    stokes[:, 1:3] = 0
    assert not observed("niris", stokes).basis.quiet_sun


@pytest.mark.parametrize("fault", ["bright", "saturated", "padded", "copied", "sky"])
def test_odd_pixels_do_not_become_the_quiet_sun(fault):
    clean = frame("niris")[0]
    random, extra = np.random.default_rng(0), np.zeros((200, *clean.shape[1:]), np.float32)
    match fault:
        case "bright":
            extra = 6 * np.roll(clean[:3], 4, axis=-1)
        case "saturated":
            extra = extra[:3] + np.float32([[6.5], [0], [0], [0]])
        case "padded":
            extra += clean.mean()
        case "copied":
            extra += np.roll(clean[0, 0], 3, axis=-1)
        case "sky":
            extra += 0.02 * np.roll(clean[0, 0], 3, axis=-1) + random.normal(0, 1e-3, extra.shape)
    spoilt = np.concatenate([clean, extra])
    wanted, found = (observed("niris", stokes) for stokes in (clean, spoilt))
    assert found.continuum == pytest.approx(wanted.continuum, rel=0.01)
    assert found.noise == pytest.approx(wanted.noise, rel=0.1)
    assert found.corrections.wavelength == pytest.approx(wanted.corrections.wavelength, abs=0.008)


def test_stray_light_needs_quiet_sun():
    stokes, _, chosen = spot("niris", 1800, 9000)
    with pytest.raises(InputError, match=r"no quiet Sun.*stray_light"):
        stokestui.invert(observed("niris", stokes[chosen]), stray_light=0.05)


def test_the_summaries_say_what_was_applied(command):
    stokes, _, chosen = spot("niris", 1800, 9000)
    samples.write_cube("spot.fits", stokes[chosen][None])
    samples.write_cube("region.fits", frame("niris")[0])
    for verb in ("inspect",), ("invert", "-o", "maps.fits"):
        spot_text, region_text = (
            " ".join(command(*verb, name, "--instrument", "niris").out.split())
            for name in ("spot.fits", "region.fits")
        )
        assert "relative to the wavelength scale" in spot_text
        assert "wavelength: the frame has too little quiet Sun" in spot_text
        assert "relative to the frame's quiet Sun" in region_text
        assert "wavelengths by" in region_text


spans = st.tuples(st.integers(0, SIDE - 1), st.integers(1, SIDE)).map(
    lambda drawn: slice(drawn[0], drawn[0] + drawn[1])
)


@pytest.mark.parametrize("instrument", INSTRUMENTS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    rows=spans,
    columns=spans,
    border=st.integers(0, 30),
    padding=st.sampled_from([np.nan, 0, 0.5, 1, 3, -999]),
    scale=st.sampled_from([1e-8, 1, 3e4]),
    flips=st.sets(st.sampled_from([0, 1])).map(tuple),
)
def test_a_pixel_keeps_its_field_however_its_frame_is_cut(
    instrument, rows, columns, border, padding, scale, flips
):
    cut = frame(instrument)[0][rows, columns]
    padded = np.pad(cut, [(border, 0), (0, border), (0, 0), (0, 0)], constant_values=padding)
    maps = stokestui.invert(observed(instrument, scale * np.flip(padded, flips)))
    unflipped = {name: np.flip(maps[name], flips) for name in maps}
    own = np.s_[border:, : cut.shape[1]]
    assert np.count_nonzero(unflipped["FLAGS"] != Flag.NO_DATA) == cut[..., 0, 0].size

    whole, truth = whole_maps(instrument), frame(instrument)[2]
    for name, least in ("B", 10), ("BZ", 10):
        errors = np.hypot(unflipped[f"{name}_ERR"][own], whole[f"{name}_ERR"][rows, columns])
        gap = abs(unflipped[name][own] - whole[name][rows, columns])
        assert np.mean(gap > least + 3 * errors) <= 0.01, name
    # A patch of quiet Sun that is put at rest loses its own flow, of up to 0.7 km/s here.
    limit = 0.7 if maps.cards["VELZERO"] == "the frame's quiet Sun" else 0.02
    gap = abs(unflipped["VLOS"][own] - truth["VLOS"][rows, columns])
    assert np.median(gap - 3 * unflipped["VLOS_ERR"][own]) < limit
