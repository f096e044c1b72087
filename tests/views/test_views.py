import csv
import io

import numpy as np
import pytest
from rich.console import Console

from stokestui.plots.image import Density, Viewport, map_image
from stokestui.views.export import export
from stokestui.views.sections.results import ResultView
from stokestui.views.text import figure, table


def drawn(plot, width, height):
    console = Console(file=io.StringIO(), no_color=True)
    lines = console.render_lines(plot, console.options.update(width=width, height=height))
    return ["".join(segment.text for segment in line) for line in lines]


def test_row_zero_is_at_the_bottom_and_zero_field_in_the_middle():
    bz = np.repeat([-100.0, 0, 400], 4)[:, None] * np.ones(12)
    bz[:, 11] = np.nan
    image = map_image("BZ", bz, "Bz", "G")
    lines = drawn(image, 15, 9)
    assert image.limits == (-400, 400)
    assert [lines[row] for row in (1, 3, 6)] == [
        "11 ########### ",
        " y ........... ",
        " 0 ----------- ",
    ]


def test_the_view_follows_the_cursor_and_stays_on_the_map():
    view = Viewport((720, 720))
    view.magnify(1000)
    for step in [(1, 1)] * 500 + [(0, -1)] * 30:
        view.move(*step)
        ys, xs = view.sample(20, 30)
        assert view.cursor[0] in ys
        assert view.cursor[1] in xs
    assert (view.cursor.tolist(), ys.max()) == ([719, 689], 719)


def test_a_scatter_plot_loses_no_outlier():
    x = np.linspace(0, 1, 100_000)
    counts = 10 ** Density(x, np.r_[0.77, x[1:]], "").image(17).values
    assert np.nansum(counts) == pytest.approx(100_000)
    assert counts[13, 0] == 1


def test_a_map_fills_in_while_it_is_inverted(workspace, small_tiles, monkeypatch):
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    workspace.run("spot")
    seen = []

    def look(done, total):
        if done:
            view = ResultView(workspace, "spot_me", live=True)
            seen.append(view.image("B").values)
            assert view.pixel(11, 0, "B")[1]

    workspace.make("spot_me", progress=look)
    assert [np.isfinite(image).sum() for image in seen] == list(range(40, 241, 40))
    np.testing.assert_array_equal(seen[0][:2], workspace.maps("spot_me")["B"][:2])


def test_an_export_is_unrounded_inert_and_replaces_nothing(tmp_path):
    page = [[table(("Name", "B"), [("=1+1", figure(-1234.5678))])]]
    (first, _), (second, _) = (export(page, tmp_path, "../B [G]") for _ in range(2))
    assert (first, second.name) == (tmp_path / "B_G.csv", "B_G-2.csv")
    assert list(csv.reader(first.read_text().splitlines()))[1] == ["'=1+1", "-1234.5678"]
