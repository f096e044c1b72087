"""A unit in a header or a heading is converted, or refused by name."""

import subprocess
import sys

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.base.units import factor
from stokestui.instruments.headings import unit_in
from stokestui.instruments.wavelengths import read_wavelengths
from tests.instruments import scenes

GRID = 6173.3356 + 0.03 * np.arange(-10, 11)
TRUTH, STOKES = scenes.scene(GRID, "FeI-6173")
SPELLINGS = {
    "G": {
        1: "G|Gauss|gauss|GAUSS|Mx/cm^2|Mx cm-2|MX/CM**2|Mx cm^{-2}|maxwell/cm²|[G]| ",
        1e3: "kG|KG|kGauss|kilogauss|10**3 G",
        10: "mT|millitesla",
        1e4: "T|Tesla|Wb/m2",
    },
    "deg": {1: "degree|DEG|Degrees|°", 180 / np.pi: "rad|radians|RADIAN", 1 / 3600: "arcsec"},
    "km/s": {1: "KM/S|km s^-1|kms-1|km/sec|km s⁻¹", 1e-3: "m s-1|M/S|ms^-1", 1e-5: "cm/s"},
    "Angstrom": {
        1: "A|AA|Å|\u212b|ANGSTROMS|Ångström|\\AA|0.1 nm",
        1e-3: "mAngstrom|mA|mÅ|milliangstrom",
        10: "nm|NM|nanometers",
        1e4: "um|µm|microns",
    },
    "": {1: "none|dimensionless|1", 0.01: "%"},
}


@pytest.mark.parametrize("ours", SPELLINGS)
def test_spellings(ours):
    expected = {text: n for n, texts in SPELLINGS[ours].items() for text in texts.split("|")}
    assert {text: factor(text, ours, "x") for text in expected} == pytest.approx(expected)


def write_maps(path, **changed):
    planes = {name: (TRUTH[name], "") for name in TRUTH} | changed
    hdus = [fits.ImageHDU(v, fits.Header({"BUNIT": unit}), n) for n, (v, unit) in planes.items()]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path)
    return path


def test_maps_and_their_errors_are_converted(tmp_path):
    expected = TRUTH | {"B_ERR": TRUTH["B"] / 50, "VLOS_ERR": TRUTH["S0"]}
    expected |= {"FILLING_FACTOR": TRUTH["S1"], "CONTINUUM": TRUTH["S1"]}
    units = {"B": (10, "mT"), "B_ERR": (1e3, "kGauss"), "INCLINATION": (180 / np.pi, "RADIANS")}
    units |= {"VLOS": (1e-3, "m s-1"), "VLOS_ERR": (1e-5, "cm/s"), "DOPPLER_WIDTH": (1e-3, "mA")}
    units |= {"FILLING_FACTOR": (0.01, "%"), "CONTINUUM": (1, "DN/s")}
    planes = {name: (expected[name] / size, unit) for name, (size, unit) in units.items()}
    stokestui.read_maps(write_maps(tmp_path / "a.fits", **planes)).write(tmp_path / "b.fits")
    maps = stokestui.read_maps(tmp_path / "b.fits")
    for name, values in expected.items():
        np.testing.assert_allclose(maps[name], values, 1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *(("B", unit) for unit in ("km/s", "ct", "kg", "Mx", "-1 G", "dex(G)", "furlong")),
        ("AZIMUTH", "G"),
        ("VLOS", "Angstrom"),
        ("DOPPLER_WIDTH", "Pa"),
    ],
)
def test_a_map_of_another_kind_is_refused(tmp_path, name, unit):
    with pytest.raises(InputError) as refusal:
        stokestui.read_maps(write_maps(tmp_path / "a.fits", **{name: (TRUTH[name], unit)}))
    assert f"a.fits: BUNIT of {name}: the unit '{unit}'" in str(refusal.value)


def test_radians_with_no_unit_are_refused(tmp_path):
    angles = {name: (np.radians(TRUTH[name]), "") for name in ("INCLINATION", "AZIMUTH")}
    with pytest.raises(InputError, match="look like radians"):
        stokestui.read_maps(write_maps(tmp_path / "a.fits", **angles))


def test_merlin_in_other_units(tmp_path):
    planes = {"Field_Strength": (1.5, "kG"), "Field_Inclination": (np.pi / 3, "rad")}
    planes |= {"Field_Azimuth": (30, "Degrees"), "Doppler_Shift2": (400, "m/s")}
    planes = {name: (np.full((2, 2), float(value)), unit) for name, (value, unit) in planes.items()}
    maps = stokestui.read_maps(write_maps(tmp_path / "a.fits", **planes))
    assert [maps["BZ"][0, 0], maps["VLOS"][0, 0]] == pytest.approx([750, 0.4])


@pytest.mark.parametrize(
    ("headings", "unit"),
    [
        ("offset(nm) transmission", "nm"),
        ("# dlambda [mA]  T [%]", "mA"),
        ("offset_pm,value", "pm"),
        ('"Wavelength / µm";"I"', "µm"),
        ("# lambda (nm, vacuum)", "nm"),
        ("# wavelength (air) in nm", "nm"),
        ("offset (0.1 nm) value", "0.1 nm"),
        ("v [km/s] T", "km/s"),
        ("velocity_m/s T", "m/s"),
        ("offset value\nmA -", "mA"),
        ("offset,value\n[nm],[1]", "nm"),
        ("wl I Q U V\nnm counts counts counts counts", "nm"),
        ("offset(nm) transmission (peak = 1)", "nm"),
        ("# wavelength 617.3 nm\noffset value", ""),
        ("# The offsets are in nm\nx y", "nm"),
        ("# units: nm\nx y", "nm"),
        ("I Q U V wavelength(nm)", "nm"),
        ("# PSF at 617.3 nm\noffset (A) value", "A"),
        ("# PSF at 617.3 nm", ""),
        ("# FWHM = 106 mA\noffset value", ""),
        ("# central wavelength [nm]: 617.3\noffset value", ""),
        ("# wavelength step in mA = 21.5", ""),
        ("# Wave plate at 45 deg, M mode", ""),
        ("offset from the centre in pixels", "pixels"),
        ("lambda_vac_nm I Q U V", "nm"),
        ("# A spot, seen at 3 pm", ""),
        ("# wavelength of a spot (umbra)", ""),
        ("wavelength I[W/m2/nm] Q U V", ""),
        ("wavelength I (erg s-1 cm-2 nm-1) Q U V", ""),
        ("wavelength (observed) I Q U V", ""),
        ("offset (from the centre) value", ""),
    ],
)
def test_the_unit_of_a_heading(headings, unit):
    assert unit_in(headings.split("\n")) == unit


def with_psf(path, heading, size=1, encoding="utf-8"):
    offsets = np.linspace(-0.16, 0.2, 73)
    table = np.c_[offsets / size, np.exp(-np.square(offsets / 0.106) * 4 * np.log(2))]
    np.savetxt(path, table, header=heading, comments="", encoding=encoding)
    return stokestui.from_array(STOKES, GRID, "FeI-6173", psf=str(path)).response


@pytest.mark.parametrize(
    ("heading", "size", "encoding"),
    [
        ("offset(nm) transmission", 10, "utf-8"),
        ("offset [mÅ] T", 1e-3, "cp1252"),
        ("offset value\npm -", 1e-2, "utf-8"),
        ("offset (km/s) value", 6173.3356 / 299_792.458, "utf-8"),
    ],
)
def test_a_psf_in_any_unit(tmp_path, heading, size, encoding):
    response = with_psf(tmp_path / "a.txt", heading, size, encoding)
    assert response.fwhm == pytest.approx(0.106, abs=2e-4)
    np.testing.assert_allclose(response.taps, with_psf(tmp_path / "b.txt", "").taps, atol=1e-6)


@pytest.mark.parametrize("heading", ["offset (pixel) T", "offset T\nGHz -", "offset [furlong] T"])
def test_a_psf_of_another_kind_is_refused(tmp_path, heading):
    with pytest.raises(InputError, match=r"a\.txt: the offsets: the unit '(pixel|GHz|furlong)'"):
        with_psf(tmp_path / "a.txt", heading)


def test_a_profile_under_a_row_of_units(tmp_path):
    table = np.c_[GRID * 100, STOKES[0, 0].T]
    np.savetxt(tmp_path / "a.txt", table, header="wl I Q U V\npm 1 1 1 1", comments="")
    np.testing.assert_allclose(scenes.read(tmp_path / "a.txt", "FeI-6173").wavelength, GRID, 1e-12)


def test_wavelengths_whose_name_has_the_unit(tmp_path):
    np.savez(tmp_path / "a.npz", wavelength_nm=GRID / 10)
    np.testing.assert_allclose(read_wavelengths(tmp_path / "a.npz"), GRID, 1e-12)


def with_axis(path, unit, size):
    cards = {"CTYPE1": "AWAV", "CUNIT1": unit, "CRPIX1": 1, "CRVAL1": GRID[0] / size}
    fits.writeto(path, STOKES, fits.Header(cards | {"CDELT1": 0.03 / size}), overwrite=True)
    return scenes.read(path, "FeI-6173").wavelength


def test_a_spectral_axis_in_any_unit(tmp_path):
    for unit, size in {"pm": 0.01, "MICRON": 1e4, "10**-10 m": 1, "": 1e10}.items():
        np.testing.assert_allclose(with_axis(tmp_path / "a.fits", unit, size), GRID, 1e-9)
    with pytest.raises(InputError, match="the wavelengths: the unit 'Hz'"):
        with_axis(tmp_path / "a.fits", "Hz", 1)


def test_a_cavity_map_in_any_unit(tmp_path):
    def speeds(unit):
        path = tmp_path / f"{unit}.fits"
        fits.writeto(path, np.full((5, 7), 20.0), fits.Header({"BUNIT": unit}))
        observation = stokestui.from_array(
            STOKES, GRID, "FeI-6173", calibrate={"cavity": str(path)}
        )
        return observation.corrections.cavity

    np.testing.assert_allclose(speeds("milliAngstroms"), 0.02 / 6173.3356 * 299_792.458, 1e-5)
    with pytest.raises(InputError, match="cavity map: the unit 'Volt'"):
        speeds("Volt")


def test_settings_load_without_astropy():
    code = (
        "import sys; from stokestui.settings import ReadSettings;"
        " ReadSettings.parse({'psf': 0.1, 'exclude': [[1, 2]]});"
        " sys.exit('numpy' in sys.modules or 'astropy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
