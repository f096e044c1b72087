"""Maps of one simulated region by two instruments."""

import json
import tracemalloc
from functools import cache

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError, Maps, Workspace
from stokestui.data.boxes import whole
from stokestui.data.fits.images import Image
from stokestui.data.resampling import Layers, area_sums
from stokestui.evaluation import compared, metrics
from stokestui.residuals.sources.images import comparison_table
from stokestui.settings import CompareSettings
from tests import samples
from tests.evaluation.instruments import cea, image
from tests.instruments import writers

PLACE, ERROR = (20, -15), (2.4, -1.8)
RESOLVED = ["BX_RESOLVED", "BY_RESOLVED", "BR", "BTHETA", "BPHI"]


@cache
def coarse(**keys):
    return image(PLACE, 0.504, (56, 64), 180.01, **keys)


@cache
def fine(**keys):
    return image(PLACE, 0.3, (64, 72), 12, **{"error": ERROR} | keys)


def changed(maps, cards=None, **images):
    return Maps({**maps, **images}, maps.cards | (cards or {}))


def assert_aligned(result, reference, error=ERROR, gauss=12):
    """The region's components are about 300 G, and a fifth of a pixel would cost 20 G."""
    scores = stokestui.compare(result, reference)
    found = scores["B"]["offset_west_arcsec"], scores["B"]["offset_north_arcsec"]
    assert np.hypot(*np.add(found, error)) < scores["B"]["pixel_arcsec"] / 5
    for name, row in scores.items():
        assert row["mae"] < (4 if name in ("INCLINATION", "AZIMUTH") else gauss), name
    return scores


@pytest.mark.parametrize(
    ("place", "pixel", "roll", "error"),
    [
        ((0, 0), 0.16, 0, (3, 0)),
        ((35, 28), (0.149, 0.16), 180, (-2.1, 2.1)),
        ((-58, -12), 0.21, -71, (0, -3)),
        ((10, 40), (-0.3, 0.32), 3, (31, -47)),  # a raster that runs eastward
        ((-25, 8), 0.5, 0, (2.2, 2)),  # the headers alone would match these pixel for pixel
    ],
    ids=str,
)
def test_two_instruments_are_aligned_to_a_fifth_of_the_coarser_pixel(place, pixel, roll, error):
    ours = image(place, pixel, (64, 70), roll, error, aim=(2, 1), cuts=2)
    scores = assert_aligned(ours, image(place, 0.5, (80, 90), 180, cuts=2), error, gauss=14)
    assert list(scores)[6:] == RESOLVED
    assert scores["B"]["overlap_percent"] > 97


def test_the_coarser_pixels_are_kept_whichever_side_has_them():
    ahead = assert_aligned(fine(), coarse())["BZ"]
    back = assert_aligned(coarse(), fine(), np.negative(ERROR))["BZ"]
    assert (ahead["on_reference"], back["on_reference"]) == (True, False)
    assert ahead["pixel_arcsec"] == back["pixel_arcsec"] == pytest.approx(0.504)
    assert ahead["pixels"] == back["pixels"] == pytest.approx(64 * 72 * (0.3 / 0.504) ** 2, rel=0.1)


@pytest.mark.parametrize(("pixel", "resolved"), [(0.25, False), (0.25, True), (0.6, False)])
def test_a_cea_map_is_turned_to_the_line_of_sight(pixel, resolved):
    place, error = (-52, 24), (-20, 11)
    ours = image(place, pixel, (48, 48), -33, error, resolved=resolved)
    scores = assert_aligned(ours, cea(place, (80, 110)), error, gauss=14)
    assert list(scores)[6:] == (RESOLVED if resolved else [])


def test_observers_near_the_earth_count_as_one():
    assert_aligned(fine(), changed(coarse(), {"HGLN_OBS": 0.08}))
    theirs = cea(PLACE, (50, 60))
    del theirs.cards["HGLN_OBS"]  # as in a SHARP
    assert_aligned(fine(), theirs)


def test_two_cea_maps():
    theirs = cea(PLACE, (50, 60))
    assert_aligned(cea(PLACE, (60, 60), 0.02, hours=5), theirs, (0, 0))
    assert stokestui.compare(theirs, theirs)["BR"]["mae"] == 0
    # Another telescope's maps, remapped to this very grid under a pointing that was 0.15° off.
    beside = cea(PLACE, (50, 70))
    ours = Maps({name: beside[name][:, 10:] for name in beside}, theirs.cards | {"TELESCOP": "a"})
    assert stokestui.compare(ours, changed(theirs, {"TELESCOP": "b"}))["BR"]["mae"] < 3
    with pytest.raises(InputError, match="CRLN_OBS"):
        stokestui.compare(fine(), changed(theirs, {"CRLN_OBS": None}))


def test_the_suns_rotation_moves_the_region_and_turns_its_field():
    assert_aligned(fine(hours=-40), coarse(), gauss=14)
    assert_aligned(fine(hours=1, resolved=False), coarse())
    with pytest.raises(InputError, match=r"1\.7 days .* resolve the azimuth of the result"):
        stokestui.compare(fine(hours=-40, resolved=False), coarse())


def test_a_wrong_raster_step_is_found():
    ours = image(PLACE, 0.3, (64, 90), 0, ERROR, stretch=1.06)
    assert assert_aligned(ours, coarse())["B"]["stretch_x_percent"] == pytest.approx(6, abs=0.3)


def test_the_finer_maps_are_blurred_to_match_but_not_to_hide_noise():
    scores = assert_aligned(fine(), coarse(psf=2.4))
    assert scores["B"]["blur_arcsec"] == pytest.approx(2.4 * 0.504, rel=0.1)
    noisy = stokestui.compare(fine(noise=100), coarse())["B"]
    assert noisy["blur_arcsec"] == noisy["stretch_x_percent"] == 0


def test_a_partial_overlap_with_lost_steps():
    ours = image(PLACE, 0.2, (80, 100), 0, ERROR, aim=(0.504 * 32, 0), cuts=2)
    ours = changed(ours, B=np.where(np.arange(100) % 17 == 5, np.nan, ours["B"]))
    assert assert_aligned(ours, coarse())["B"]["overlap_percent"] == pytest.approx(50, abs=3)


@pytest.mark.parametrize("degrees", [0, 30])
def test_flux_is_averaged_and_not_sampled(degrees):
    spikes = np.zeros((1, 60, 60))
    spikes[0, 20:40:7, 20:40:6] = 1
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def locate(pixels):
        x, y = 3.3 * (pixels - 6)
        return 30 + np.array([cos * x - sin * y, sin * x + cos * y])

    source = Layers(1, (60, 60), lambda box: spikes[:, *box])
    total = area_sums(source, locate, whole((13, 13))).total.sum() * 3.3**2
    assert total == pytest.approx(12, rel=0.02 if degrees else 1e-5)


def test_filling_factors_flags_and_training_pixels_go_along():
    ours = fine()
    doubled = {name: 2 * ours[name] for name in ("B", *RESOLVED)}
    marks = np.zeros(ours.shape, np.int16)
    marks[30, 30] = 2
    ours = changed(ours, **doubled, FILLING_FACTOR=np.full(ours.shape, 0.5), FLAGS=marks)
    ours = changed(ours, TRAINED=np.roll(marks, 12) / 2)
    assert 1 <= assert_aligned(ours, coarse())["BR"]["left_out_trained"] <= 4
    masked = stokestui.compare(ours, coarse(), mask={"flags": [2]})["B"]["left_out_masked"]
    assert 1 <= masked <= 4


def test_temperatures_are_averaged_too():
    ours, theirs = (changed(m, TEMPERATURE=6000 - abs(m["BR"]) / 2) for m in (fine(), coarse()))
    assert stokestui.compare(ours, theirs)["TEMPERATURE"]["mae"] < 5


def test_what_cannot_be_aligned_gets_no_score():
    shape = fine().shape
    even = changed(fine(), B=np.full(shape, 500.0), INCLINATION=np.full(shape, 30.0))
    stripes = [
        changed(image(PLACE, 1 / n, (30 * n, 30 * n), cuts=1), B=np.full((30 * n, 30 * n), 500.0),
                INCLINATION=np.tile(90 + 60 * np.sin((np.arange(30 * n) + 0.5) / n), (30 * n, 1)))
        for n in (1, 2)
    ]  # fmt: skip
    for ours, theirs, cause in (
        (fine(seed=1), coarse(), "could not be aligned"),
        (changed(even, B=np.random.default_rng(0).random(shape)), coarse(), "could not be aligned"),
        (fine(error=(-500, 0)), coarse(), "do not overlap: .* 500″ apart"),
        (changed(fine(), {"MJD-OBS": 57435.0}), coarse(), "do not overlap: .* 14 days"),
        (even, coarse(), "the result has no structure"),
        (*stripes, "one direction only"),
        (image(PLACE, 0.3, (12, 12)), coarse(), "only .. of the coarser pixels"),
        (changed(fine(), {"AZIMREF": "+Q", "PRESET": "niris"}), coarse(), "plus_q"),
    ):
        with pytest.raises(InputError, match=cause):
            stokestui.compare(ours, theirs)


def test_only_the_overlap_of_a_large_hmi_record_is_read(tmp_path, monkeypatch):
    theirs = coarse()
    cards = {key: value for key, value in theirs.cards.items() if not key.startswith("MJD")}
    cards["CRPIX2"] += 2000
    segments = {"field": theirs["B"], "inclination": theirs["INCLINATION"]}
    for name, values in (segments | {"azimuth": theirs["AZIMUTH"] - 90}).items():
        tall = np.pad(values, ((2000, 2040), (0, 0)), constant_values=np.nan)
        fits.writeto(
            tmp_path / f"hmi.b_720s.{name}.fits", tall, fits.Header(writers.HMI_CARDS | cards)
        )
    rows, read = set(), Image.read

    def watched(self, axis=0, span=slice(None)):
        rows.update(range(4096)[span])
        return read(self, axis, span)

    monkeypatch.setattr(Image, "read", watched)
    assert_aligned(fine(), tmp_path)
    assert len(rows) < 600


def test_the_command_and_a_workspace_report_the_alignment(command, tmp_path):
    for name, maps in ("ours", fine()), ("theirs", coarse()):
        errors = {f"{n}_ERR": np.ones(maps.shape) for n in ("B", "INCLINATION", "AZIMUTH")}
        changed(maps, **errors).write(tmp_path / f"{name}.fits")
    shown = command("compare", "ours.fits", "theirs.fits").out
    assert "-2.40 west, +1.80 north (arcsec)" in shown
    assert "Overlap  100%" in shown
    (tmp_path / "workspace.toml").write_text(
        "[results]\nours.path = 'ours.fits'\ntheirs.path = 'theirs.fits'\n"
        "[comparisons]\nscore = { result = 'ours', reference = 'theirs' }\n"
    )
    Workspace(tmp_path).run("score")
    stored = json.loads((tmp_path / "outputs/score/metrics.json").read_text())
    assert stored["BR"]["offset_west_arcsec"] == pytest.approx(-2.4, abs=0.02)
    assert "BTHETA" in command("show", "score").out


def test_resolved_components_are_scored_on_the_same_pixels_too():
    flipped = changed(coarse(), BX_RESOLVED=-coarse()["BX_RESOLVED"])
    scores = stokestui.compare(dict(flipped), dict(coarse()))
    assert scores["BX_RESOLVED"]["ppmcc"] == pytest.approx(-1)
    assert scores["BX"]["mae"] == scores["BR"]["mae"] == 0
    assert "overlap_percent" not in scores["B"]
    assert "BR" not in comparison_table(flipped, coarse()).usual


def test_strips_do_not_change_the_scores(monkeypatch):
    ours, theirs = (samples.atmospheres((23, 20), seed) for seed in (0, 1))
    at_once = stokestui.compare(ours, theirs)
    monkeypatch.setattr(metrics, "SCORED_PIXELS", 60)
    for name, row in stokestui.compare(ours, theirs).items():
        assert row == pytest.approx(at_once[name], rel=1e-9)
    pair = compared(ours, theirs, CompareSettings()).rows()[0]["B"]
    np.testing.assert_allclose(pair.result, ours["B"])


def test_memory_does_not_grow_with_the_maps(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "SCORED_PIXELS", 10_000)
    peaks = []
    for rows in 100, 1000:
        path = tmp_path / f"{rows}.fits"
        Maps({name: np.ones((rows, 200), "f4") for name in metrics.FIELD}).write(path)
        tracemalloc.start()
        stokestui.compare(path, path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
