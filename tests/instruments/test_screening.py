"""What holds no measurement of the Sun does not pass for one. All frames are simulated."""

from functools import cache

import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError


@cache
def frame(instrument):
    observation = stokestui.simulate(instrument, size=(48, 48), seed=1).observation
    return observation, observation.stokes().transpose(2, 3, 0, 1)


def fit(instrument, stokes=None, shift=0):
    observation, clean = frame(instrument)
    stokes, grid = clean if stokes is None else stokes, observation.wavelength + shift
    return stokestui.invert(
        stokestui.from_array(stokes, grid, observation.lines, instrument=instrument)
    )


def noise(shape):
    return np.random.default_rng(0).normal(0, 1e-3, shape)


def assert_same(maps, clean, where=...):
    usable = (maps["FLAGS"][where] & ~Flag.WEAK_AZIMUTH.value) == 0
    assert usable.sum() > 50
    sigmas = (abs(maps["BZ"] - clean["BZ"]) / maps["BZ_ERR"])[where][usable]
    assert np.mean(sigmas > 5) < 0.01
    assert abs(np.median((maps["VLOS"] - clean["VLOS"])[where][usable])) < 0.2


@pytest.mark.parametrize("instrument", ["niris", "crisp", "visp"])
@pytest.mark.parametrize(("factor", "bias"), [(0, 0.05), (0.85, 0)])
@pytest.mark.parametrize("offset", [-1, 2])
def test_a_bad_exposure_in_the_line_does_not_move_the_zero(instrument, factor, bias, offset):
    stokes = frame(instrument)[1].copy()
    bad = stokes[:, :, 0].mean(axis=(0, 1)).argmin() + offset
    stokes[..., bad] *= factor
    stokes[:, :, 0, bad] += bias
    assert_same(fit(instrument, stokes), fit(instrument))


@pytest.mark.parametrize("instrument", ["niris", "crisp", "hinode-sp"])
@pytest.mark.parametrize("level", [0.05, 1])
def test_light_with_no_line_has_no_data(instrument, level):
    stokes = np.pad(frame(instrument)[1], ((0, 0), (0, 100), (0, 0), (0, 0)))
    stokes[:, 48:, 0] = level
    stokes[:, 48:] += noise(stokes[:, 48:].shape)
    maps = fit(instrument, stokes)
    assert np.mean(maps["FLAGS"][:, 48:] == Flag.NO_DATA) > 0.999
    assert_same({name: maps[name][:, :48] for name in maps}, fit(instrument))


@pytest.mark.parametrize(("constant", "share"), [(1e-6, 0), (0.01, 0), (0, 0.002)])
def test_q_and_u_that_hold_only_an_offset_or_crosstalk_are_not_fitted(constant, share):
    stokes = frame("niris")[1].copy()
    stokes[:, :, 1:3] = constant + share * stokes[:, :, :1]
    maps = fit("niris", stokes)
    assert (maps["FLAGS"] & Flag.WEAK_AZIMUTH).all()
    assert_same(maps, fit("niris"))


@pytest.mark.parametrize("instrument", ["niris", "hinode-sp", "hmi"])
def test_saturated_values_are_dropped(instrument):
    stokes = frame(instrument)[1].copy()
    clipped = (stokes[:, :, 0] >= 1).any(axis=-1)
    stokes[:, :, 0] = np.minimum(stokes[:, :, 0], 1)
    maps = fit(instrument, stokes)
    assert not (maps["DROPPED"][clipped] == 0).any()
    assert_same(maps, fit(instrument), clipped)


def test_spectra_that_were_each_divided_by_their_top_are_not_saturated():
    stokes = frame("hmi")[1]
    maps = fit("hmi", stokes / stokes[:, :, :1].max(axis=-1, keepdims=True))
    assert np.mean(maps["DROPPED"] > 0) < 0.05


@pytest.mark.parametrize("shift", [1.5, -2])
def test_lines_too_far_from_rest_are_refused(shift):
    with pytest.raises(InputError, match="25 km/s from rest"):
        fit("niris", shift=shift)


def test_noisier_steps_of_a_slit_are_not_poor_fits():
    stokes = frame("hinode-sp")[1].copy()
    stokes[:, 20:26] += 2.8 * noise(stokes[:, 20:26].shape)
    assert np.mean(fit("hinode-sp", stokes)["FLAGS"][:, 20:26] & Flag.POOR_FIT > 0) < 0.05


@pytest.mark.parametrize("instrument", ["niris", "crisp", "phi"])
@pytest.mark.parametrize("offsets", [[-1, 0], [1]])
def test_a_gap_in_the_core_does_not_move_the_zero(instrument, offsets):
    observation, stokes = frame(instrument)
    gap = stokes[:, :, 0].mean(axis=(0, 1)).argmin() + offsets
    zeros = [
        stokestui.from_array(
            np.delete(stokes, left_out, axis=-1),
            np.delete(observation.wavelength, left_out),
            observation.lines,
            instrument=instrument,
            calibrate={"wavelength": True},
        ).calibration()["wavelength"]
        for left_out in ([], gap)
    ]
    assert abs(zeros[1] - zeros[0]) / observation.wavelength[0] * 299_792 < 0.15
