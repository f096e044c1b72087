import numpy as np
import pytest

from stokestui import Workspace
from stokestui.residuals.sources.images import comparison_table


def test_normalised_errors_of_a_fit_are_standard_normal(edit):
    workspace = edit("[12, 20]", "[60, 60]")
    strong = {"reference.B": [500, 9000]}
    workspace.add(
        "residuals", "pulls", comparison="score", normalise=True, column="BZ", select=strong
    )
    workspace.add("residuals", "misfit", result="fake_me", normalise=True)
    workspace.run()
    pulls, misfit = workspace.fits("pulls")["BZ"], workspace.fits("misfit")
    assert (pulls["n"], pulls["gaps"]) == (np.sum(workspace.maps("fake")["B"] >= 500), 0)
    assert pulls["gaussian"]["sigma"] == pytest.approx(1, abs=0.1)
    assert list(misfit) == ["I", "Q", "U", "V"]
    for fit in misfit.values():
        assert fit["gaussian"]["sigma"] == pytest.approx(0.98, abs=0.05)
        assert fit["simulated"]


def test_the_azimuth_is_wrapped(maps):
    turned = type(maps)(dict(maps) | {"AZIMUTH": (maps["AZIMUTH"] + 30) % 180})
    errors = comparison_table(turned, maps).read({"AZIMUTH": float})["AZIMUTH"]
    np.testing.assert_allclose(errors, 30, atol=1e-3)


def test_the_geomagnetic_example(tmp_path):
    workspace = Workspace.create(tmp_path, "geomagnetic")
    workspace.run()
    night = workspace.fits("night")["F_res"]
    assert night["likelihood"] == pytest.approx({"sigma": 2.4, "s": 0.33}, rel=0.1)
    assert [windows["size"] for windows in night["windows"]] == [1, 0.75, 0.5, 0.25]
    day = workspace.fits("day_and_night")["F_res (day)"]
    assert day["likelihood"]["sigma"] == pytest.approx(4.8, rel=0.1)
