import gzip
import json

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.base.finding import companions
from tests.instruments import writers

JSOC = "hmi.sharp_cea_720s.377.20110215_020000_TAI.{}.fits"
CEA = {
    "CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CUNIT1": "degree", "CUNIT2": "degree",
    "CDELT1": 0.03, "CDELT2": 0.03, "CROTA2": 0.0, "HARPNUM": 377, "BUNIT": "Mx/cm^2",
}  # fmt: skip
RECORD = {
    "Br": 300, "Bt": 400, "Bp": -400, "Br_err": 10, "Bt_err": 20, "Bp_err": 30,
    "bitmap": 34, "conf_disambig": 90, "magnetogram": 250,
}  # fmt: skip
FLUX = 300 * 42 * (6.96e10 * np.radians(0.03)) ** 2


def write(folder, segments=RECORD, naming=JSOC.format, **cards):
    for name, value in segments.items():
        writers.write_segment(folder / naming(name), np.full((6, 7), value), 0.01, **cards)


@pytest.mark.parametrize(
    "naming",
    [
        JSOC.format,
        "{}.fits".format,
        "AR11158_{}_v2.fts".format,
        "{} (1).FITS".format,
        lambda name: f"hmi_sharp_cea_720s_377_tai_{name}.fits".lower(),
    ],
)
def test_a_cea_record_under_any_name(tmp_path, naming):
    write(tmp_path, naming=naming, **CEA)
    for given in tmp_path, tmp_path / "*", tmp_path / naming("bitmap"):
        at = stokestui.read_maps(given).at(2, 3)
        assert [at[n] for n in ("BZ", "BX_RESOLVED", "BY_RESOLVED")] == pytest.approx(
            [300, -400, -400]
        )
        assert (at["AZIMUTH_RESOLVED"], at["AZIMUTH"]) == pytest.approx((225, 45))
        assert [at[n] for n in ("BX_ERR", "BTHETA_ERR", "BITMAP", "BLOS")] == pytest.approx(
            [30, 20, 34, 250]
        )
    assert len(companions([tmp_path / naming("Br")])) == len(RECORD) - 1


def test_a_cea_record_is_inspected_and_resolved_again(tmp_path, command):
    write(tmp_path, **CEA)
    assert "BR" in json.loads(command("inspect", ".", "--json").out)["maps"]
    again = stokestui.disambiguate(tmp_path, "potential", trust_frame=True)
    assert stokestui.indices(again)["USFLUX"] == pytest.approx(FLUX)


def test_a_record_with_no_keywords_and_one_zipped_file(tmp_path):
    for name, value in RECORD.items():
        hdu = fits.CompImageHDU(np.full((6, 7), 100 * value, "i4"))
        hdu.header.update(BSCALE=0.01, BZERO=0.0)
        hdu.writeto(tmp_path / f"{name}.fits")
    (tmp_path / "Bt.fits.gz").write_bytes(gzip.compress((tmp_path / "Bt.fits").read_bytes()))
    (tmp_path / "Bt.fits").unlink()
    assert stokestui.indices(tmp_path)["USFLUX"] == pytest.approx(FLUX, rel=1e-3)


@pytest.mark.parametrize("lacking", ["bitmap", "conf_disambig", "Bt_err", "magnetogram"])
def test_a_missing_segment_is_named_and_the_rest_is_computed(tmp_path, lacking):
    write(tmp_path, {name: value for name, value in RECORD.items() if name != lacking}, **CEA)
    stokestui.read_maps(tmp_path).write(tmp_path / "maps.fits")  # as a workspace imports it
    found = stokestui.indices(tmp_path)
    assert found["USFLUX"] == pytest.approx(FLUX)
    assert [lacking in note for note in found["notes"]] == [True]
    assert (found["MEANPOT_ERR"] is None) == (lacking == "Bt_err")
    assert found["USFLUX_ERR"] == pytest.approx(FLUX / 30 / 42**0.5)


def test_what_is_no_whole_record_is_refused(tmp_path):
    write(tmp_path, {"Br": 1, "Bt": 1}, **CEA)
    with pytest.raises(InputError, match="lacks the segment Bp"):
        stokestui.read_maps(tmp_path)
    write(tmp_path, {"Br": 1}, "radial.fits".format, **CEA)
    with pytest.raises(InputError, match="one segment of a SHARP"):
        stokestui.read_maps(tmp_path / "radial.fits")
    write(tmp_path)
    with pytest.raises(InputError, match="only on the CEA grid"):
        stokestui.read_maps(tmp_path)


@pytest.mark.parametrize(
    ("segments", "cards", "azimuth"),
    [
        ({"disambig": 7}, {}, 300),
        ({"disambig": 3}, {}, 120),  # the full disc's third solution
        ({"disambig": 4}, {}, 300),
        ({"disambig": 1}, {}, 300),
        ({"disambig": 3}, {"AMBPATCH": 1}, 300),
        ({"azimuth": 210, "disambig": 7}, {}, 300),  # as hmi.sharp_720s has it: already added
        ({"azimuth": 210}, {}, 300),
    ],
)
def test_a_resolved_azimuth_stays_resolved(tmp_path, segments, cards, azimuth):
    record = {"field": 1000, "inclination": 90, "azimuth": 30} | segments
    write(tmp_path, record, "hmi.B_720s.1_TAI.{}.fits".format, **cards)
    stokestui.read_maps(tmp_path).write(tmp_path / "maps.fits")
    at = stokestui.read_maps(tmp_path).at(2, 3)
    assert (at["AZIMUTH_RESOLVED"], at["AZIMUTH"]) == pytest.approx((azimuth, 120))
    vector = 1000 * np.exp(1j * np.radians(azimuth))
    # The image is upside down, at the disc's centre.
    for names in ("BX_RESOLVED", "BY_RESOLVED"), ("BPHI", "BTHETA"):
        sign = -1 if "BPHI" in names else 1
        assert [sign * at[names[0]], at[names[1]]] == pytest.approx(
            [vector.real, vector.imag], abs=1
        )


def test_the_errors_of_a_ccd_record_become_those_of_its_components(tmp_path):
    record = {"field": 1000, "inclination": 90, "azimuth": 90}
    write(
        tmp_path,
        record | {"field_err": 20, "inclination_err": 3, "azimuth_err": 6},
        "{}.fits".format,
    )
    maps = stokestui.read_maps(tmp_path)
    errors = [maps[f"B{axis}_ERR"][0, 0] for axis in "XYZ"]
    assert errors == pytest.approx([20, 104.72, 52.36], abs=0.01)
    assert "AZIMUTH_RESOLVED" not in maps


@pytest.mark.parametrize("radius", [0, 696_000, 6.96e10])
def test_a_radius_that_is_not_in_metres_is_refused(tmp_path, radius):
    write(tmp_path, **CEA, RSUN_REF=radius)
    with pytest.raises(InputError, match="RSUN_REF must be the Sun's radius in metres"):
        stokestui.indices(tmp_path)
