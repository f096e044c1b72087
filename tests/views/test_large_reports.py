"""Reports of many results, and the plots of a large comparison."""

import base64
import io
import re

import numpy as np
from matplotlib.image import imread

import stokestui
from stokestui import Maps, Workspace
from stokestui.evaluation import metrics
from stokestui.views import report
from stokestui.views.opening import view_of
from stokestui.views.sections import comparisons
from tests import samples


def two_results(folder):
    for seed, name in enumerate("ab"):
        field = samples.atmospheres((23, 20), seed) | {"VLOS": np.indices((23, 20))[0] - 11.0}
        Maps(field).write(folder / f"{name}.fits")
    (folder / "workspace.toml").write_text(
        "results.a.path = 'a.fits'\nresults.b.path = 'b.fits'\n"
        "comparisons.score = { result = 'a', reference = 'b' }\n"
    )
    (workspace := Workspace(folder)).run()
    return workspace


def test_many_results_get_one_table_and_small_maps(tmp_path, monkeypatch):
    workspace, calls = two_results(tmp_path), []
    monkeypatch.setattr(report, "MOST_IN_FULL", 1)
    html = stokestui.report(workspace, "a", "b", progress=lambda *n: calls.append(n)).read_text()
    assert calls == [(0, 2), (1, 2), (2, 2)]
    assert "The results are too many to draw in full" in html
    assert html.count("Provenance") == 2
    cells = re.findall(r">([^<]+)", re.search(r">b</a><td>done(.*?)</table>", html)[1])
    assert cells[0] == "23 × 20"
    assert abs(float(cells[1].replace(",", "")) - np.median(workspace.maps("b")["B"])) < 10
    png = re.search(r'alt="VLOS \(km/s\)" src="data:image/png;base64,([^"]+)', html)[1]
    red, _, blue, _ = imread(io.BytesIO(base64.b64decode(png)))[-1, 0]
    assert blue > red  # row 0 is at the bottom


def test_a_large_comparison_thins_its_maps_and_counts_every_pixel(tmp_path, monkeypatch):
    workspace = two_results(tmp_path)
    whole = view_of(workspace, "score").pages("B")
    monkeypatch.setattr(comparisons, "MOST_SHOWN", 60)
    monkeypatch.setattr(metrics, "SCORED_PIXELS", 100)
    thinned = view_of(workspace, "score").pages("B")
    for full, part in zip(whole["Maps"][0], thinned["Maps"][0], strict=True):
        np.testing.assert_equal(part.values, full.values[::3, ::3])
        assert part.step == 3
    for title in "Scatter", "Outliers":
        for full, part in zip(whole[title][0], thinned[title][0], strict=True):
            assert part.title == full.title
            np.testing.assert_equal(part.image(40).values, full.image(40).values)
    assert round(np.nansum(10 ** thinned["Scatter"][0][0].image(40).values)) == 23 * 20
