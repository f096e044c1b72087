"""Commands and the application, on a stratified result."""

import csv
import json

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Maps, Workspace
from stokestui.residuals.sources.images import comparison_table
from tests import strata
from tests.tui.driving import opened, piloted

VECTOR = strata.vector()
RESULT, TRUTH = strata.result(VECTOR), strata.truth(VECTOR)
FLAT = Maps({n: TRUTH.at_depth(-2.5)[n] for n in ("B", "INCLINATION", "AZIMUTH", "VLOS")})
TEXT = """
[results]
lte = { path = "lte.fits" }
flat = { path = "flat.fits" }

[comparisons]
score = { result = "lte", reference = "flat", depth = -2.5 }

[residuals]
errors = { comparison = "score" }
"""


@pytest.fixture
def stratified(tmp_path):
    RESULT.write(tmp_path / "lte.fits")
    FLAT.write(tmp_path / "flat.fits")
    (tmp_path / "workspace.toml").write_text(TEXT)
    (workspace := Workspace(tmp_path)).run("score")
    return workspace


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_depth_applies_to_whichever_side_is_stratified():
    for pair in (RESULT, FLAT), (FLAT, dict(TRUTH)):
        assert stokestui.compare(*pair)["AZIMUTH"]["mae"] == pytest.approx(1.5 * strata.TWIST)
        metrics = stokestui.compare(*pair, depth=-2.5)
        assert list(metrics)[6:] == ["VLOS"]
        assert max(scores["mae"] for scores in metrics.values()) < 1e-3
    with pytest.raises(InputError, match="one depth only"):
        stokestui.compare(FLAT, FLAT, depth=-1)
    with pytest.raises(InputError, match="depth: should be from -4 to 1"):
        stokestui.compare(RESULT, FLAT, depth=2)


def test_the_temperature_is_scored_without_changing_the_field():
    hotter = dict(TRUTH.at_depth(0))
    hotter["TEMPERATURE"] = hotter["TEMPERATURE"] + np.r_[np.nan, [50] * 11, [150] * 12]
    hotter["B"] = hotter["B"] + np.arange(24)
    metrics = stokestui.compare(RESULT, hotter, depth=0)
    assert metrics["TEMPERATURE"]["pa"] == pytest.approx(100 * 11 / 23)
    assert metrics["B"]["mae"] == pytest.approx(11.5)
    assert len(stokestui.compare(FLAT, FLAT)) == 6


def test_a_comparison_and_its_residuals_are_at_its_depth(stratified, command, monkeypatch):
    assert stratified.metrics("score")["B"]["mae"] == 0
    assert "At log τ = -2.5" in command("show", "score").out
    printed = command("compare", "lte.fits", "flat.fits", "--depth", "-1.5", "--json").out
    assert json.loads(printed)["VLOS"]["mae"] == pytest.approx(0.3)

    def errors(table, *_):
        return {"B": {"simulated": False, "most": float(abs(table.read({"B": float})["B"]).max())}}

    monkeypatch.setattr("stokestui.residuals.sources.analysis.fit_table", errors)
    stratified.run("errors")
    assert stratified.fits("errors")["B"]["most"] == 0
    with pytest.raises(InputError, match=r"choose from [^@]*$"):
        comparison_table(RESULT, FLAT).find("?")


def test_show_and_export_take_a_depth(stratified, command):
    shown = " ".join(command("show", "lte", "--depth", "-2").out.split())
    assert f"VLOS km/s {np.percentile(TRUTH['VLOS@-2.0'], 1):.2f}" in shown
    assert "Nodes: B 2, TEMPERATURE 5 μ: 0.90 (given)" in shown
    assert "TEMPERATURE 0 0 0 100 100 100 100 100 0 0" in shown
    assert "no maps at other depths" in command("show", "flat", "--depth", "0", code=2).err

    command("export", "lte", "--depth", "-3", "--pixel", "5,7")
    folder, true = stratified.root / "exports", strata.atmosphere(VECTOR[:, 7, 5], -3)
    values = {row["Name"]: row["Value"] for row in rows_of(folder / "lte_B_at_-3_pixel_5_7.csv")}
    assert float(values["B"]) == pytest.approx(true["B"])
    _, row, *_ = rows = rows_of(folder / "lte_B_at_-3_pixel_5_7_stratification.csv")
    assert (row["LOG_TAU"], float(row["TEMPERATURE (K)"])) == (
        "-3.0",
        pytest.approx(true["TEMPERATURE"]),
    )
    assert "".join(row["B_UNCONSTRAINED"] for row in rows) == "1110000011"
    assert (folder / "lte_B_at_-3_pixel_5_7_stratification.png").exists()


def test_the_report_has_maps_at_several_depths(stratified):
    html = stokestui.report(stratified, "lte").read_text()
    assert 'alt="VLOS, log τ = -2; VLOS, log τ = -1; VLOS, log τ = 0"' in html
    assert "The median stratification" in html


@piloted
async def test_the_map_screen_steps_through_depth(stratified):
    async with opened(stratified.root) as user:
        await user.sees("Map at log τ = -1")
        await user.press("enter", "B, log τ = -1 ", "z Depth", "q Quit", "Unconstrained: none")
        b = f"B    {RESULT['B@-2.5'][12, 12]:.0f}±"
        await user.press("z z z", "B, log τ = -2.5", b, "Unconstrained: all", "lte --depth -2.5")
        await user.press("Z m", "INCLINATION, log τ = -2 ")
        await user.press("tab", "T (K)", "? unconstrained", "v (km/s)", "x 12, y 12, log τ = -2")
        assert user.screen.count("?") == 3 * 5 + 2  # with the legend's and the footer's
        await user.press("s", "export . lte --of INCLINATION --depth -2 --pixel 12,12")
        await user.press("escape j enter", "flat done B", "+ Zoom")
        assert "Depth" not in user.screen
