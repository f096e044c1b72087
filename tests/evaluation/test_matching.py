from itertools import product

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Maps
from stokestui.ambiguity import resolve
from stokestui.data.coordinates import image_cards, rotated_grid
from stokestui.data.corrections import Corrections
from stokestui.data.selection import select
from stokestui.evaluation import compared, on_result
from stokestui.instruments.formats.generic import write_generic
from stokestui.residuals.sources.images import comparison_table
from stokestui.settings import CompareSettings, Crop
from tests.ambiguity import fields

VECTOR = fields.seen(fields.plage, 60)[0][:, :48]
PLACE = {"CRPIX1": 30.5, "CRPIX2": 24.5, "CRVAL1": 300.0, "CRVAL2": -200.0}
NOON = "2016-07-28T12:00:00"


def pointed(vector=VECTOR, scale=(0.5, 0.5), roll=0, date=NOON, **cards):
    cards = rotated_grid(scale, roll) | PLACE | {"DATE-OBS": date} | cards
    return fields.as_maps(vector, image_cards(cards))


def cut(maps, binning=1, stride=1, **crop):
    return select(maps.shape, Crop(**crop), binning, stride, "maps").of_maps(maps)


def paired(result, reference):
    return compared(result, reference, CompareSettings()).rows()[0]


def assert_same(result, reference, pixels):
    for name, pair in paired(result, reference).items():
        assert np.isfinite(pair.error).sum() == pixels
        assert np.nanmax(abs(pair.error)) < 0.05, name


def stored(swap, x, y):
    """The same Sun, with the axes of its image swapped or reversed."""
    vector, axes = VECTOR, np.eye(2)
    if swap:
        vector, axes = vector[[1, 0, 2]].transpose(0, 2, 1), axes[::-1]
    vector, axes = vector[:, ::y, ::x] * np.reshape([x, y, 1], (3, 1, 1)), axes * [x, y]
    cards = {f"PC{i + 1}_{j + 1}": axes[i, j] for i, j in np.ndindex(2, 2)}
    rows, columns = vector.shape[1:]
    return pointed(vector, CRPIX1=(columns + 1) / 2, CRPIX2=(rows + 1) / 2, **cards)


@pytest.mark.parametrize("way", [*product((False, True), (1, -1), (1, -1))], ids=str)
def test_a_flipped_or_turned_map_is_put_right(way):
    assert_same(pointed(), stored(*way), 48 * 60)
    assert_same(cut(stored(*way), x=(3, 40), y=(5, 30)), pointed(), 37 * 25)


def test_an_upside_down_product():
    down = VECTOR[:, ::-1, ::-1] * np.reshape([-1, -1, 1], (3, 1, 1))
    cards = {key: value for key, value in pointed().cards.items() if not key.startswith("PC")}
    assert_same(pointed(), fields.as_maps(down, cards | {"CROTA2": 180.0}), 48 * 60)


def test_latitude_may_be_the_first_axis():
    swapped = {"CTYPE1": "HPLT-TAN", "CTYPE2": "HPLN-TAN", "CRVAL1": -200.0, "CRVAL2": 300.0}
    vector = VECTOR[[1, 0, 2]].transpose(0, 2, 1)
    assert_same(pointed(), pointed(vector, CRPIX1=24.5, CRPIX2=30.5, **swapped), 48 * 60)


@pytest.mark.parametrize("way", [(True, 1, -1), (False, -1, 1), (False, -1, -1)], ids=str)
def test_every_map_follows_the_turn(way):
    def full(maps):
        errors = {f"{name}_ERR": abs(maps[name]) / 10 for name in ("BX", "BY")}
        return resolve(Maps({**maps, **errors}, maps.cards))

    ours = full(pointed())
    theirs = on_result(ours, full(stored(*way)))
    for name in ours.keys() - {"AZIMUTH_CONFIDENCE"}:
        assert np.percentile(abs(ours[name] - theirs[name]), 95) < 0.05, name


@pytest.mark.parametrize("maps", [pointed(), fields.as_maps(VECTOR)], ids=["pointed", "bare"])
def test_two_crops_are_scored_where_they_overlap(maps, tmp_path):
    cut(maps, x=(10, 40), y=(4, 44)).write(tmp_path / "other.fits")
    assert_same(cut(maps, x=(0, 30), y=(0, 40)), tmp_path / "other.fits", 20 * 36)
    assert_same(cut(maps, x=(0, 30)), cut(maps, x=(1, 31)), 29 * 48)
    assert_same(maps, cut(maps, x=(7, 20)), 13 * 48)
    assert_same(cut(maps, 2, x=(0, 40)), cut(maps, 2, x=(10, 50)), 15 * 24)
    with pytest.raises(InputError, match="do not overlap"):
        paired(cut(maps, x=(0, 30)), cut(maps, x=(30, 60)))
    for ours, theirs, cause in (
        (cut(maps, 2, x=(0, 40)), cut(maps, 2, x=(11, 51)), "half a pixel"),
        (cut(maps, 2), cut(maps, x=(0, 30), y=(0, 24)), "pixel size"),
    ):
        with pytest.raises(InputError, match=cause):
            on_result(ours, theirs)
        if "CTYPE1" in maps.cards:  # a comparison then reprojects them
            scores = stokestui.compare(ours, theirs)["BZ"]
            assert np.hypot(scores["offset_west_arcsec"], scores["offset_north_arcsec"]) < 0.2
        else:
            with pytest.raises(InputError, match=cause):
                paired(ours, theirs)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"CRVAL1": -300.0}, "600″ apart"),
        ({"CRVAL1": 300.0, "date": "2016-07-25T12:00:00", "CRVAL2": 100.0}, "do not overlap"),
        ({"scale": (0.6, 0.6)}, "pixel size"),
        ({"roll": 20}, "rotated"),
        ({"HGLN_OBS": 60.0}, "60° apart"),
    ],
)
def test_other_pixels_are_refused(other, cause):
    with pytest.raises(InputError, match=cause):
        on_result(pointed(), pointed(**other))
    # These headers are false, so reprojecting by them finds no match either.
    with pytest.raises(InputError, match="aligned" if other.keys() & {"scale", "roll"} else cause):
        stokestui.compare(pointed(), pointed(**other))


@pytest.mark.parametrize(
    "other",
    [
        {"CRVAL1": 300.2},
        {"CRVAL1": 301.0},
        {"CRVAL1": 303.3, "CRVAL2": -198.1},
        {"scale": (0.55, 0.502), "roll": 0.6, "CRVAL1": 304.0},
        {"scale": (0.52, 0.5), "CRVAL1": 322.0, "CRVAL2": -230.0},
        {"date": "2016-07-28T12:12:00", "CRVAL1": 301.7},  # tracked
        {"date": "2016-07-29T12:00:00", "CRVAL1": 494.0},
        {"date": "2016-07-28T13:00:00"},  # tracked, under a header that stays
    ],
    ids=str,
)
def test_the_same_pixels_under_a_slightly_other_pointing(other):
    assert_same(pointed(), pointed(**other), 48 * 60)


def test_the_suns_rotation_is_allowed_for():
    # At this place it is 8.5″ an hour westward, and 0.3″ northward.
    later = pointed(date="2016-07-28T13:00:00", CRVAL1=308.5, CRVAL2=-199.7)
    assert_same(cut(pointed(), x=(5, 50)), later, 45 * 48)


@pytest.mark.parametrize("maps", [pointed(), fields.as_maps(VECTOR)], ids=["pointed", "bare"])
@pytest.mark.parametrize("size", [2, 4])
def test_binned_and_strided_twins_are_compared_as_they_are(maps, size):
    strided = cut(maps, stride=size)
    assert on_result(cut(maps, binning=size), strided) is strided


def test_an_azimuth_from_plus_q_is_converted_or_refused():
    frame = Corrections(plus_q=30, mirrored=True).cards() | {"INSTRUME": "one"}
    known = Maps(dict(pointed()), pointed().cards | frame)
    cards = pointed().cards | Corrections().cards() | {"INSTRUME": "one", "PRESET": "niris"}
    raw = Maps({**known, "AZIMUTH": (30 - known["AZIMUTH"]) % 180}, cards)
    assert_same(known, raw, 48 * 60)
    assert_same(raw, known, 48 * 60)
    assert on_result(pointed(), raw) is raw  # nothing says that it matters
    for other in Maps(dict(known), known.cards | {"INSTRUME": "two"}), stored(False, -1, 1):
        with pytest.raises(InputError, match=r"calibrate\.plus_q"):
            paired(other, raw)


def test_the_columns_of_a_comparison_lie_on_the_same_pixels():
    reference = cut(stored(False, -1, -1), x=(0, 50))
    reference = Maps({**reference, "FLAGS": np.zeros(reference.shape, np.int16)}, reference.cards)
    table = comparison_table(pointed(), reference)
    read = table.read(dict.fromkeys(["result.B", "reference.B", "reference.FLAGS"], float))
    np.testing.assert_allclose(read["reference.B"][:, 10:], read["result.B"][:, 10:], rtol=1e-5)
    assert (read["reference.FLAGS"] == (np.arange(60) < 10)).all()


@pytest.mark.parametrize("errors", [{"B_ERR": 500.0, "FLUX_B_ERR": 5.0}, {"B_ERR": 20.0}])
def test_flux_densities_are_normalised_by_their_own_errors(errors):
    field = {"B": 1000.0, "INCLINATION": 40.0, "AZIMUTH": 20.0, "FILLING_FACTOR": 0.25}
    errors = {f"{name}_ERR": 1.0 for name in ("INCLINATION", "AZIMUTH", "BX", "BY", "BZ")} | errors
    result, reference = (
        Maps({name: np.full((2, 2), value) for name, value in values.items()})
        for values in (field | errors, field | {"B": 960.0})
    )
    table = comparison_table(result, reference, normalise=True)
    np.testing.assert_allclose(table.read({"B": float})["B"], 2)


def test_labels_are_put_on_the_observations_pixels(tmp_path):
    observation, truth = stokestui.simulate("hmi", size=(24, 32))
    write_generic(observation.cube, tmp_path / "cube.fits")
    images = {name: truth[name][:, ::-1] for name in ("B", "INCLINATION", "BZ", "BY")}
    images |= {"AZIMUTH": 180 - truth["AZIMUTH"][:, ::-1], "BX": -truth["BX"][:, ::-1]}
    flipped = Maps(images, truth.cards | {"CDELT1": -truth.cards["CDELT1"]})
    for keys in {}, {"crop": {"x": [2, 22]}, "binning": 2}:
        part = stokestui.read(tmp_path / "cube.fits", **keys)
        ours, right = part.aligned(flipped, "labels"), part.selection.of_maps(truth)
        for name in "B", "BX", "BY":
            assert np.percentile(abs(ours[name] - right[name]), 99) < 0.1
        with pytest.raises(InputError, match=r"labels .* do not overlap"):
            part.aligned(Maps(dict(truth), truth.cards | {"CRVAL1": 500.0}), "labels")
    with pytest.raises(InputError, match="do not overlap"):
        stokestui.train((observation, Maps(dict(truth), truth.cards | {"CRVAL1": 500.0})))
