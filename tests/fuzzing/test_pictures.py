"""What a user adds to a fit, and the cards in which the maps keep it."""

from contextlib import suppress

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

import stokestui
from stokestui import InputError
from stokestui.fitting.blurring import psf_cards, psf_in
from stokestui.fitting.forward import STRAY, stray_cards, stray_of
from stokestui.instruments.pictures import read_on_pixels, read_stray_profile
from stokestui.instruments.telescopes import spatial_psf
from stokestui.settings.files import Loaded
from tests.fuzzing.inputs import damaged, scalars, written
from tests.fuzzing.test_headers import VALUES, card_places, with_card

STEPS = np.arange(-5, 6)
GRID, PROFILE = 6302.4936 + 0.04 * STEPS, np.round(1 - 0.5 / (1 + STEPS**2), 4)
BLUR = np.exp(-np.square(np.indices((9, 9)) - 4).sum(axis=0) / 2)
SHAPES = [(), (0,), (11,), (81,), (0, 9), (1, 1), (2, 11), (11, 5), (9, 9), (1, 9, 9), (2, 9, 9)]
ODD = [0, 1, -1, 1e-45, 1e20, 3e38, 1e300, np.inf, -np.inf, np.nan]


@pytest.fixture(scope="module")
def observation():
    stokes = np.zeros((9, 9, 4, len(GRID)))
    stokes[:, :, 0] = 2000 * PROFILE
    return stokestui.from_array(stokes, GRID, "FeI-6302", continuum=2000, noise=1e-3)


def rows(form, heading=""):
    lines = (
        form.format(n=n, w=w, nm=w / 10, i=i, counts=2000 * i, offset=40 * (n - 5))
        for n, (w, i) in enumerate(zip(GRID, PROFILE, strict=True))
    )
    return "\n".join([heading, *lines])


def use(source, observation):
    for name in "MASK", "AZIMUTH":
        with suppress(InputError):
            values = read_on_pixels(source, name, observation)
            assert values.shape == observation.shape
            assert not np.isinf(values).any()
    with suppress(InputError):
        assert spatial_psf(observation, source).sum() == pytest.approx(1, rel=1e-3)
    with suppress(InputError):
        assert 0 < read_stray_profile(source, observation).max() <= 5


@st.composite
def arrays(draw):
    values = np.resize(BLUR, draw(st.sampled_from(SHAPES)))
    values.reshape(-1)[:: draw(st.sampled_from([1, 40, 99]))] = draw(st.sampled_from(ODD))
    with np.errstate(all="ignore"):
        return values.astype(draw(st.sampled_from(["f8", ">f4", "f2", "i2", "?", "c8", "U3"])))


@given(arrays())
def test_any_array(tmp_path, observation, values):
    np.save(tmp_path / "a.npy", values)
    for source in Loaded(values), str(tmp_path / "a.npy"):
        use(source, observation)


@pytest.mark.parametrize("content", [[[1, 2], [3]], [None], {}, {"STRAY": "x"}, []])
def test_anything_else_in_place_of_an_array(observation, content):
    with pytest.raises(InputError):
        read_stray_profile(Loaded(content), observation)


def test_any_card_of_an_image(tmp_path, observation):
    cards = {"PIXSCALE": 0.0, "CDELT1": 0.16, "CDELT2": 0.16, "CUNIT1": "arcsec", "EXTNAME": "X"}
    fits.writeto(path := tmp_path / "a.fits", BLUR, fits.Header(cards))
    content = path.read_bytes()

    @given(st.sampled_from(list(card_places(content))), st.sampled_from(VALUES))
    def check(place, value):
        path.write_bytes(with_card(content, *place, value))
        use(str(path), observation)

    check()


def test_a_mask_as_other_programs_save_it(tmp_path, observation):
    mask = np.triu(np.ones((9, 9), "u1"))
    hdus = fits.HDUList([fits.PrimaryHDU(BLUR), fits.ImageHDU(mask)])
    hdus[1].header["EXTNAME"] = "mask"
    hdus.writeto(tmp_path / "a.fits")
    np.savez(tmp_path / "b.npz", other=BLUR, mask=mask)
    np.save(tmp_path / "c.npy", mask[None] > 0)
    for name in "a.fits", "b.npz", "c.npy":
        np.testing.assert_equal(read_on_pixels(str(tmp_path / name), "MASK", observation), mask)


@given(damaged(rows("{w:.4f} {i}")) | damaged(rows("{counts}")))
def test_any_stray_profile(tmp_path, observation, text):
    with suppress(InputError):
        profile = read_stray_profile(str(written(tmp_path / "a.txt", text)), observation)
        assert profile.shape == GRID.shape
        assert np.all((profile >= 0) & (profile <= 5))


@pytest.mark.parametrize(
    "text",
    [
        rows("{nm:.5f}\t{i}", "wavelength (nm)\tI"),
        rows("{counts},{w}", "I,wavelength"),
        rows("{n},{w},{i}", ",wavelength,I"),  # as by pandas
        rows("{w} {i} 0.001"),
        rows("{w} {i} 0 0"),
        rows("{w} {i},"),
        rows('"{w:,.4f}","{counts:,.1f}"'),
        rows("{w};{i}").replace(".", ","),
        rows("2 {offset} {i} 0 0 0"),  # SIR's, under another name
    ],
)
def test_a_stray_profile_as_people_save_it(tmp_path, observation, text):
    profile = read_stray_profile(str(written(tmp_path / "a.txt", text)), observation)
    np.testing.assert_allclose(profile, PROFILE, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows("{w}"), "no line's I"),
        (rows("{n} {w}"), "no line's I"),
        (rows("{offset} {i}"), "none of them is of wavelengths"),
        (rows("{w} {i}").replace("\n", "\nabout ", 1), "do not cover"),
        (rows("{w} {i}").replace(" 0.5\n", " nan\n"), "missing or negative at 6302.4"),
        (rows("{i}e1"), "neither in units of the continuum"),
        (rows("0"), "neither in units of the continuum"),
    ],
)
def test_what_is_no_stray_profile_is_refused_with_its_cause(tmp_path, observation, text, cause):
    with pytest.raises(InputError, match=cause):
        read_stray_profile(str(written(tmp_path / "a.txt", text)), observation)


@given(damaged(*psf_cards(BLUR).values()) | scalars)
def test_any_stored_psf(card):
    with suppress(InputError):
        np.testing.assert_allclose(psf_in(card).ravel(), BLUR.ravel() / BLUR.sum(), atol=1e-4)


@given(damaged(*stray_cards(PROFILE).values()) | scalars)
def test_any_stored_stray_profile(observation, card):
    with suppress(InputError):
        profile = stray_of(observation, {STRAY: card})
        assert profile.shape == GRID.shape
        assert np.isfinite(profile.astype("f4")).all()
