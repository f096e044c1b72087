"""Figures of maps: what is drawn, and where."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from astropy.wcs import WCS
from matplotlib.contour import ContourSet
from matplotlib.quiver import Quiver, QuiverKey

from stokestui import Flag, InputError, Maps, plot
from stokestui.data.coordinates import rotated_grid
from stokestui.data.maps import components
from stokestui.plots.blocks import Blocks
from stokestui.plots.chart import Chart, Series
from stokestui.plots.figures import figure_of
from stokestui.plots.paper import save

SHAPE = 12, 20
POINTING = {
    "CRPIX1": 3, "CRPIX2": 5, "CRVAL1": -400, "CRVAL2": 250, "HGLT_OBS": 0, "RSUN_OBS": 960,
    "DATE-OBS": "2012-07-04T09:52:52.8", "TELESCOP": "HINODE", "INSTRUME": "SOT/SP",
}  # fmt: skip
LEVEL = POINTING | rotated_grid((0.5, 0.5), 0)
CEA = {
    "CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CUNIT1": "degree", "CUNIT2": "degree",
    "CDELT1": 0.03, "CDELT2": 0.03, "CRPIX1": 10.5, "CRPIX2": 6.5, "CRVAL1": 34.9, "CRVAL2": -21.1,
}  # fmt: skip


def uniform(cards=LEVEL, azimuth=20, shape=SHAPE, **others):
    """1000 G, of which 500 G is transverse."""
    given = {"B": 1000, "INCLINATION": 30, "AZIMUTH": azimuth} | others
    images = {name: value * np.ones(shape) for name, value in given.items()}
    return Maps(components(*(images[n] for n in ("B", "INCLINATION", "AZIMUTH"))) | images, cards)


def part(figure, kind):
    return next((each for each in figure.axes[0].get_children() if isinstance(each, kind)), None)


def vectors(figure):
    return part(figure, Quiver).U + 1j * part(figure, Quiver).V


def words(figure):
    axes, bar = figure.axes
    key = part(figure, QuiverKey)
    labels = axes.get_title(), axes.get_xlabel(), axes.get_ylabel(), bar.get_ylabel()
    return "\n".join([*labels, key.label if key else "", *(t.get_text() for t in axes.texts)])


def test_a_magnetogram_says_what_it_shows():
    maps = uniform(LEVEL | {"SIMULATE": True}, INCLINATION=np.linspace(0, 180, SHAPE[1]))
    figure = plot(maps, limits=800, colours="PuOr", size=(5, 4), levels=[-250, 250, 9000])
    for text in (
        "2012-07-04 09:52:52 UTC (simulated)",
        "Solar x (arcsec)",
        "$B_z$ (G)",
        "500 G transverse field, 180° ambiguous",
        "Contours: $B_z$ = ±250 G",
    ):
        assert text in words(figure)
    image = figure.axes[0].images[0]
    assert (image.get_clim(), image.get_cmap().name) == ((-800, 800), "PuOr")
    assert figure.get_size_inches().tolist() == [5, 4]
    assert part(figure, ContourSet).levels.tolist() == [-250, 250]
    assert part(figure, Quiver).headlength == 0


@pytest.mark.parametrize(
    ("grid", "direction"),
    [(rotated_grid((0.3, 0.5), 30), 230), (rotated_grid((-0.5, 0.5), 180), 200)],
    ids=["rolled", "mirrored"],
)
def test_pixels_and_arrows_lie_where_the_wcs_puts_them(grid, direction):
    figure = plot(uniform(POINTING | grid, AZIMUTH_RESOLVED=200))
    axes, wcs = figure.axes[0], WCS({k: v for k, v in (POINTING | grid).items() if k[0] in "CP"})
    drawn = (axes.images[0].get_transform() - axes.transData).transform([19, 2])
    true = (np.array(wcs.pixel_to_world_values(19, 2)) + 180) % 360 - 180
    assert drawn == pytest.approx(3600 * true, abs=0.01)
    assert np.diff([axes.get_xlim(), axes.get_ylim()]).min() > 0
    # A mirrored frame that is turned by 180° has x toward west, and y toward south.
    expected = direction if grid["CDELT1"] > 0 else -direction
    assert vectors(figure) == pytest.approx(500 * np.exp(1j * np.radians(expected)))
    assert part(figure, Quiver).headlength > 0
    assert "HINODE SOT/SP" in words(figure)
    assert "simulated" not in words(figure)
    assert "from the frame's x" in words(plot(uniform(POINTING | grid), name="azimuth"))


def test_bars_are_averaged_without_their_sign_and_without_weak_azimuths():
    flags = np.where(np.arange(20) >= 10, Flag.WEAK_AZIMUTH, 0)
    figure = plot(uniform({}, azimuth=np.tile([2, 178], 10), FLAGS=flags), arrows=5)
    assert abs(vectors(figure).real) == pytest.approx(500, rel=0.01)
    assert part(figure, Quiver).X.max() < 10
    assert "x (pixels)" in words(figure)


def test_a_filling_factor_gives_flux_densities_unless_a_strength_is_chosen():
    maps = uniform(FILLING_FACTOR=0.2)
    flux, strength = plot(maps), plot(maps, name="BZ")
    assert flux.axes[0].images[0].get_array().mean() == pytest.approx(0.2 * 866, abs=0.1)
    assert abs(vectors(flux)) == pytest.approx(100)
    assert "transverse flux density" in words(flux)
    assert abs(vectors(strength)) == pytest.approx(500)


def test_a_cea_grid_is_in_degrees_with_the_horizontal_field():
    figure = plot(uniform(CEA, BR=700, BTHETA=300, BPHI=400))
    assert figure.axes[0].get_xlim() == pytest.approx((-0.3, 0.3))
    assert vectors(figure) == pytest.approx(400 - 300j)
    for text in "degrees from Carrington longitude 34.9°", "21.1° S", "$B_r$", "horizontal field":
        assert text in words(figure)


def test_the_horizontal_field_is_not_the_transverse_one_off_the_centre():
    """At 30° west, this field is 866 G upward and 500 G eastward, though none of it is across."""
    cards = LEVEL | {"CRVAL1": 480, "CRVAL2": 0}
    maps = uniform(cards, INCLINATION=0, AZIMUTH_RESOLVED=0, BR=866, BTHETA=0, BPHI=-500)
    assert vectors(plot(maps, name="BR")) == pytest.approx(-500, abs=5)
    assert part(plot(maps), Quiver) is None


def test_an_unknown_direction_of_q_is_said():
    assert "+Q is unknown" in words(plot(uniform({"AZIMREF": "from +Q", "PRESET": "niris"})))


def test_a_box_is_in_the_units_of_the_axes():
    maps = uniform(B=np.arange(20))
    axes = plot(maps, name="B", box=((-399.2, -397.8), (240, 260))).axes[0]
    assert axes.get_xlim() == (-399.2, -397.8)
    assert axes.images[0].get_array()[0].tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("maps", "text"),
    [
        (uniform(shape=(40, 1)), "x axis is stretched"),
        (uniform(shape=(1, 1)), "500 G"),
        (uniform(B=np.nan), "No data"),
        (Maps({"MINE": np.ma.masked_less([[1, 2], [3, np.inf]], 2)}), "MINE"),
    ],
    ids=["slit", "pixel", "empty", "masked"],
)
def test_awkward_maps_are_drawn_whole(maps, text):
    figure = plot(maps, dpi=40)
    figure.draw_without_rendering()
    assert text in words(figure)
    drawn = figure.get_tightbbox()
    assert figure.bbox_inches.count_contains(drawn.corners()) == 4


def test_a_large_frame_is_averaged_down_to_the_figure():
    maps = Maps({"B": np.tile([0.0, 2], (900, 450))})
    shown = plot(maps, size=4, dpi=60).axes[0].images[0].get_array()
    assert max(shown.shape) < 240
    assert shown.mean() == pytest.approx(1, abs=0.01)


def test_blocks_keep_their_means_across_strips_and_edges(monkeypatch):
    monkeypatch.setattr("stokestui.plots.blocks.STRIP_PIXELS", 1)
    values = np.arange(25.0).reshape(5, 5)
    values[0, 1], values[2:4, 1], values[2, 2] = np.nan, np.nan, np.inf
    blocks = Blocks((slice(0, 5), slice(1, 4)), (2, 2))
    means = blocks.means(Maps({"B": values}), lambda strip: strip["B"])
    np.testing.assert_array_equal(means, [[5, 5.5], [np.nan, 15.5], [21.5, 23]])
    assert blocks.centres()[0][0].tolist() == [1.5, 3]


def test_a_users_text_stays_text(tmp_path):
    name = "$a_{ \\frac $\x01"
    figure = plot(Maps({name: np.eye(3)}), tmp_path / "a.svg", title=name, note=name, contours=True)
    ET.parse(tmp_path / "a.svg")
    assert figure.axes[0].get_title() == r"$a_{ \frac $\x01"
    save(figure_of([[Chart([Series([0], [0], name)], "x", "y")]], [name]), tmp_path / "a.png")


def test_a_pdf_embeds_fonts_that_journals_take(tmp_path):
    plot(uniform(), tmp_path / "a.PDF")
    content = (tmp_path / "a.PDF").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"name": "AZIMUT"}, "did you mean 'AZIMUTH'"),
        ({"contours": "VLOS"}, "no map 'VLOS'"),
        ({"colours": "virdis"}, "did you mean 'viridis'"),
        ({"color": "gray"}, "did you mean 'colours'"),
        ({"limits": (3, 3)}, "lowest, highest"),
        ({"box": ((0, 10), (0, 10))}, "whose x is -401.25 to -391.25"),
        ({"depth": 0}, "one depth only"),
        ({"pixel": (1, 1)}, "needs the `observation`"),
        ({"output": "a.fits"}, "must end in"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        plot(uniform(), **keywords)
