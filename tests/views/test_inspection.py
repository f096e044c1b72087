"""Finding pixels in maps, and what is drawn of them."""

import io

import numpy as np
import pytest
from astropy.wcs import WCS
from rich.console import Console

from stokestui import InputError, Maps
from stokestui.data.quantities import Flag
from stokestui.plots.image import map_image
from stokestui.views.inspection import Inspection, limits_named
from stokestui.views.maps import MapView
from stokestui.views.pixels import PixelSpectra, residual_charts, spectra_charts
from stokestui.views.places import pixel_named, sky_text
from stokestui.views.sections.residuals import ResidualView

ROLLED = {
    "CTYPE1": "HPLN-TAN",
    "CTYPE2": "HPLT-TAN",
    "CUNIT1": "arcsec",
    "CUNIT2": "arcsec",
    "CDELT1": 2,
    "CDELT2": 2,
    "CROTA2": 30,
    "CRPIX1": 11,
    "CRPIX2": 21,
    "CRVAL1": -600,
    "CRVAL2": 480,
    "RSUN_OBS": 960,
    "HGLT_OBS": 0,
}


class Given(MapView):
    maps = brief = None

    def __init__(self, **images):
        self.maps = Maps({name: np.array(values, np.float32) for name, values in images.items()})


def drawn(plot, width=40, height=9, encoding="utf-8"):
    console = Console(file=io.TextIOWrapper(io.BytesIO(), encoding), no_color=True)
    lines = console.render_lines(plot, console.options.update(width=width, height=height))
    return ["".join(segment.text for segment in line) for line in lines]


def test_a_pixel_and_its_arcseconds_name_each_other():
    assert sky_text(ROLLED, 20, 10) == "(-600.0″, 480.0″)  μ 0.60"
    assert sky_text(ROLLED, 20, 10, mu=0.9).endswith("μ 0.90")
    assert sky_text(ROLLED, 400, 10).endswith("off the limb")
    assert sky_text({}, 20, 10) == ""
    wcs = WCS(ROLLED | {"MJD-OBS": 5e4}, fix=False)
    west, north = (3600 * ((angle + 180) % 360 - 180) for angle in wcs.wcs_pix2world(33, 7, 0))
    shown = sky_text(ROLLED, 7, 33).partition("  ")[0]
    assert shown == f"({west:.1f}″, {north:.1f}″)"
    for text in (
        shown,
        f"{west} {north} arcsec",
        f'{west}", {north}"',
        "33 7",
        "x 33, y 7",
        "(33,7)",
    ):
        assert pixel_named(text, ROLLED, (40, 50)) == (7, 33)


CEA = {
    "CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CUNIT1": "deg", "CUNIT2": "deg",
    "CDELT1": 0.1, "CDELT2": 0.1, "CRPIX1": 11, "CRPIX2": 21, "CRVAL1": 350, "CRVAL2": -20,
}  # fmt: skip


def test_a_pixel_of_a_cea_map_has_its_longitude_latitude_and_mu():
    # Seen from 60° further east and at its latitude: cos 56.0° is 0.558, and the Sun is not far.
    seen = CEA | {"CRLN_OBS": 290, "CRLT_OBS": -20, "DSUN_OBS": 1.5e11}
    assert sky_text(seen, 20, 10) == "(Carrington 350.00°, 20.00° S)  μ 0.56"
    assert sky_text(seen | {"CRLN_OBS": 170}, 20, 10).endswith("off the limb")
    longitude, latitude = WCS(CEA).wcs_pix2world(250, 300, 0)
    for cards in CEA, seen | {"DSUN_OBS": 1.5e8}:
        assert sky_text(cards, 300, 250) == f"(Carrington {longitude:.2f}°, {latitude:.2f}° N)"
    east = CEA | {"CTYPE1": "HGLN-CEA", "CTYPE2": "HGLT-CEA", "HGLT_OBS": 0, "RSUN_OBS": 960}
    east |= {"CRVAL1": -60, "CRVAL2": 0}
    assert sky_text(east, 20, 10) == "(Stonyhurst -60.00°, 0.00° N)  μ 0.50"
    assert sky_text({key: CEA[key] for key in CEA if key != "CRVAL1"}, 20, 10) == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("50, 3", "x is 0 to 49"),
        ("-1, 3", "outside"),
        ("3", "x and then y"),
        ("y 3, x 4", "x and then y"),
        ("nan, 3", "not a number"),
        ('3", 4"', "no pointing"),
    ],
)
def test_what_names_no_pixel_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        pixel_named(text, {}, (40, 50))


def test_limits_as_they_are_typed():
    bz, b = (map_image(name, np.arange(5.0, 99), "", "G") for name in ("BZ", "B"))
    for text in "500", "±500 G", "-500 500", "−500 to 500", "[-5e2,500]":
        assert limits_named(text, bz) == (-500, 500)
    assert limits_named("500", b) == (b.limits[0], 500)
    assert limits_named("", b) is None
    for text in "5, 5", "2", "1 2 3", "0 inf":
        with pytest.raises(InputError):
            limits_named(text, b)


def test_jumps_skip_what_is_empty_or_only_quiet():
    view = Given(CHI2=[[1, np.nan, 7], [9, 2, 3]], FLAGS=[[8, 1, 32], [8, 6, 0]])
    look = Inspection(view)
    assert [look.worst(rank)[:2] for rank in range(6)] == [
        (1, 0), (0, 2), (1, 2), (1, 1), (0, 0), (1, 0)
    ]  # fmt: skip
    assert [look.flagged(0, 2, by, None)[:2] for by in (1, -1)] == [(1, 1), (1, 1)]
    assert look.flagged(1, 1, 1, None)[:2] == (0, 2)
    assert look.flagged(0, 0, 1, Flag.WEAK_AZIMUTH)[:2] == (1, 0)
    view.filled = 1, 3  # a fit that is under way
    assert Inspection(view).worst(0)[:2] == (0, 2)
    bare = Inspection(Given(B=[[1]]))
    with pytest.raises(InputError, match="no CHI2"):
        bare.worst(0)
    with pytest.raises(InputError, match="No pixel is flagged"):
        bare.flagged(0, 0, 1, None)


@pytest.mark.parametrize(
    ("name", "encoding", "marks"),
    [
        ("AZIMUTH_RESOLVED", "utf-8", "→↗↑↖←↙↓"),
        ("AZIMUTH_RESOLVED", "ascii", ">7^F<Lv"),
        ("AZIMUTH", "ascii", "-/|\\-/|"),
    ],
)
def test_arrows_lie_along_the_field_where_it_is_strong(name, encoding, marks):
    azimuth, b = (np.repeat(v, 2) * np.ones((2, 1)) for v in (45 * np.arange(8), [900] * 7 + [20]))
    view = Given(**{"B": b, "INCLINATION": 90 + 0 * b, "AZIMUTH": azimuth % 180} | {name: azimuth})
    image = map_image("B", 0 * b, "", "G")
    image.directions = Inspection(view).directions
    assert drawn(image, 18, 4, encoding)[1][2::2] == f"{marks}."


@pytest.mark.parametrize(("points", "encoding"), [(6, "utf-8"), (40, "utf-8"), (112, "ascii")])
def test_observed_points_leave_the_whole_fitted_curve(points, encoding):
    x = np.linspace(-1, 1, points)
    model = np.tile(1 - np.exp(-9 * x**2), (4, 1))
    observed = model.copy()
    observed[:, 1] = model.min() / 2 + 0.2 * model.max()
    observed = observed.clip(model.min(), model.max())
    chart = spectra_charts(PixelSpectra(x, observed, 0 * model, model, "fitted"))[1][0]
    both = "".join(drawn(chart, encoding=encoding))
    chart.series = chart.series[:1]
    assert both.count("o") == 1
    assert both.replace("o", " ") == "".join(drawn(chart, encoding=encoding))


def test_a_residual_is_observed_less_fitted_beside_the_noise():
    model, noise = np.ones((4, 3)), np.outer([0.1, 0.2, 0.3, 0.01], np.ones(3))
    spectra = PixelSpectra(np.arange(3), model + np.array([0, 0.5, np.nan]), noise, model, "fitted")
    charts = [row[0] for row in residual_charts(spectra)]
    band, curve = charts[3].series
    np.testing.assert_array_equal(curve.y, [0, 0.5, np.nan])
    assert band.y[:, 0].tolist() == [-0.01, 0.01]
    assert [chart.y_range[1] for chart in charts] == pytest.approx([0.5, 0.8, 1.2, 0.5])
    assert "observed − fitted" in drawn(charts[0])[0]


def test_run_prints_the_verdict_and_show_the_histograms(workspace):
    workspace.add("residuals", "errors", simulate={"days": 0.1}, components=1)
    workspace.run("errors")
    view = ResidualView(workspace, "errors")
    short, whole = ("\n".join(drawn(view.summary(s), 80, None)) for s in (True, False))
    assert "KS distance" in short
    assert "Density" in whole
    assert len(short.splitlines()) < 12
