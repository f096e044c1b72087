"""The figure of a pixel, and the same figures from `plot`, `export` and the report."""

import re

import matplotlib
import numpy as np
import pytest

import stokestui
from stokestui import InputError, Maps, Workspace
from stokestui.views import drawings, report
from stokestui.views.opening import view_of
from tests import samples, strata


def test_a_pixel_has_its_fit_residuals_and_parameters(spectra, maps):
    spiked = spectra.copy()
    spiked[7, 5, 3, 10] = np.nan
    observation = stokestui.from_array(spiked, samples.INFRARED_GRID, "FeI-15648")
    figure = stokestui.plot(maps, pixel=(5, 7), observation=observation)
    observed, model = observation.stokes()[..., 7, 5], stokestui.fitted(observation, maps)[7, 5]
    spectrum, residual = figure.axes[5], figure.axes[7]
    assert spectrum.get_ylabel().startswith("$V")
    assert spectrum.lines[-1].get_ydata() == pytest.approx(model[3], abs=1e-6)
    assert residual.lines[-1].get_ydata() == pytest.approx(
        np.delete(observed[3] - model[3], 10), abs=1e-6
    )
    text = "\n".join(each.get_text() for each in figure.texts)
    assert "Pixel 5, 7" in text
    b, chi2 = (float(re.search(rf"{name} = (\S+)", text)[1]) for name in (r"\$B\$", "χ²"))
    assert (b, chi2) == pytest.approx((maps["B"][7, 5], maps["CHI2"][7, 5]), rel=0.01)

    for given, pixel, message in (
        (maps, (20, 0), "outside the 20 columns"),
        (Maps({name: maps[name][:5] for name in maps}), (0, 0), "read it with the crop"),
        (Maps(maps, maps.cards | {"PSFFWHM": 0.2}), (0, 0), "PSF of 0.2"),
    ):
        with pytest.raises(InputError, match=message):
            stokestui.plot(given, pixel=pixel, observation=observation)


def test_a_depth_is_drawn_and_named():
    result = strata.result(strata.vector())
    for keywords in {"name": "TEMPERATURE", "depth": -2}, {"name": "TEMPERATURE@-2.0"}:
        axes = stokestui.plot(result, **keywords).axes[0]
        assert "log τ = −2" in axes.get_title()
        assert np.array_equal(axes.images[0].get_array(), result["TEMPERATURE@-2.0"])


@pytest.fixture
def imported(tmp_path, maps):
    maps.write(tmp_path / "given.fits")
    (tmp_path / "workspace.toml").write_text('[results.me]\npath = "given.fits"\n')
    (workspace := Workspace(tmp_path)).run()
    return workspace


def test_plot_and_export_draw_the_same_figure(imported, command, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    monkeypatch.setitem(matplotlib.rcParams, "svg.hashsalt", "fixed")
    chosen = "--of", "BZ", "--limits", "900"
    command("export", "me", *chosen, "--format", "svg")
    exported = (imported.root / "exports" / "me_BZ_Map.svg").read_bytes()
    for maps in ["me"], ["given.fits"]:
        command("plot", *maps, *chosen, "-o", "a.svg")
        assert (imported.root / "a.svg").read_bytes() == exported
    assert "did you mean 'me'" in command("plot", ".", "mee", "-o", "a.svg", code=2).err
    assert (
        "both --pixel and"
        in command("plot", "given.fits", "--pixel", "1,1", "-o", "a.svg", code=2).err
    )
    assert "no such file" in command("plot", "b.fits", "-o", "a.svg", code=2).err


def test_a_running_or_stale_result_is_not_drawn_as_finished(imported):
    view = view_of(imported, "me")
    view.filled = 5, 20
    axes = drawings.map_drawing(view, "B").figure("me is stale.").axes[0]
    assert axes.images[0].get_array().mask.all(axis=1).tolist() == [False] * 5 + [True] * 7
    assert axes.texts[-1].get_text() == "me is stale."


def test_the_report_has_the_main_maps_and_draws_only_what_changed(imported, maps, monkeypatch):
    stokestui.disambiguate(maps, "potential", trust_frame=True, output=imported.root / "given.fits")
    drawn = []
    monkeypatch.setattr(report, "png_of", lambda figure, dpi: drawn.append(figure) or b"old")
    stokestui.report(imported)
    assert 'base64,b2xk"' in stokestui.report(imported).read_text()
    assert len(drawn) == 1

    imported.run()
    stokestui.report(imported)
    _, resolved = drawn
    labels = " ".join(bar.get_ylabel() for bar in resolved.axes[1::2])
    for label in "$B_z$", "Continuum", "LOS", "χ²", "Azimuth, resolved":
        assert label in labels
