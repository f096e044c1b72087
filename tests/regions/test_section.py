import json

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError, Workspace
from stokestui.views.opening import view_of
from tests.instruments.test_sharp import CEA, write
from tests.regions.scenes import FLUX, spot
from tests.regions.test_indices import later


def test_a_region_of_one_result(tmp_path, command):
    spot(size=(100, 100), errors=10).write(tmp_path / "spot.fits")
    fits.writeto(tmp_path / "mask.fits", np.ones((100, 100), "u1"))
    (tmp_path / "workspace.toml").write_text('[results.clean]\npath = "spot.fits"\n')
    command("add", "region", "ar", "result=clean", "mask=mask.fits")
    workspace = Workspace(tmp_path)
    workspace.run(threads=1)
    found = json.loads((tmp_path / "outputs/ar/indices.json").read_text())
    assert found["USFLUX"] == pytest.approx(FLUX, rel=0.01)
    assert stokestui.indices(tmp_path / "outputs/ar/cea.fits") == found
    assert fits.getheader(tmp_path / "outputs/ar/cea.fits", "JZ")["BUNIT"] == "mA/m2"
    assert json.loads(command("indices", "spot.fits", "--json").out)["USFLUX"] == pytest.approx(
        found["USFLUX"]
    )
    assert "Unsigned current helicity" in command("show", "ar").out
    view = view_of(workspace, "ar")
    assert all(view.pages(name)["Map"][0][0].title == name for name in view.choices)

    fits.writeto(tmp_path / "mask.fits", np.eye(100, dtype="u1"), overwrite=True)
    assert workspace.status()["ar"].reasons == ["input changed: mask.fits"]
    with pytest.raises(InputError, match="left alone"):
        stokestui.to_cea(tmp_path / "spot.fits", output=tmp_path / "mask.fits")


def test_a_series_is_followed_from_its_first_scan(tmp_path, command):
    text = '[results.day]\nseries = "day*.fits"\n'
    text += '[regions.ar]\nresult = "day"\nbox = { x = [50, 90] }\n'
    (tmp_path / "workspace.toml").write_text(text)
    for days in 1, 3:
        later(days).write(tmp_path / f"day{days}.fits")
    workspace = Workspace(tmp_path)
    workspace.run(threads=1)
    course = json.loads(command("show", "ar", "--json").out)
    assert [row["USFLUX"] for row in course.values()] == pytest.approx([FLUX / 2] * 2, rel=0.05)
    assert json.loads(command("indices", "day*.fits", "--box", "50:90,0:100", "--json").out) == [
        *course.values()
    ]
    chart = view_of(workspace, "ar").pages("MEANALP")["Time"][0][0]
    assert (chart.y_label, chart.series[-1].x) == ("MEANALP (1/Mm)", [0, 48])

    later(0).write(tmp_path / "day0.fits")
    assert "anchor changed" in workspace.status("ar/day3")["ar/day3"].reasons[0]
    (tmp_path / "workspace.toml").write_text(text + 'anchor = "day2"\n')
    assert "there is no scan 'day2'" in Workspace(tmp_path).status()["ar"].reasons[0]


def test_the_segments_of_each_record_are_one_scan(tmp_path, command):
    for hour in 1, 2:
        record = {"Br": 300 * hour, "Bt": 0, "Bp": 0}
        cards = CEA | {"DATE-OBS": f"2011-02-15T0{hour}:00:00"}
        write(tmp_path, record, f"hmi.sharp_cea_720s.7.{hour}_TAI.{{}}.fits".format, **cards)
    (tmp_path / "workspace.toml").write_text(
        '[results.harp]\nseries = "hmi*"\n[regions.ar]\nresult = "harp"\n'
    )
    Workspace(tmp_path).run(threads=1)
    first, second = json.loads(command("show", "ar", "--json").out).values()
    assert second["USFLUX"] == pytest.approx(2 * first["USFLUX"])
    head, *rows = command("indices", ".", "--csv").out.splitlines()
    assert head.startswith("date,USFLUX,USFLUX_ERR,")
    assert [float(row.split(",")[1]) for row in rows] == [first["USFLUX"], second["USFLUX"]]
