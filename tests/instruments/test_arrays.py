import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.base.finding import companions
from stokestui.instruments.opening import open_cube
from stokestui.settings.files import FileSettings
from tests import samples
from tests.instruments import scenes, writers

GRID, LINE = writers.GREGOR_GRID, "SiI-10827"
TRUTH, STOKES = scenes.scene(GRID, LINE)
ROW = {name: image.reshape(1, -1) for name, image in TRUTH.items()}


def counts_in(path, **settings):
    """(y, x, 4, wavelength), read a line at a time, and the wavelengths."""
    cube = open_cube([path], FileSettings.parse(settings))
    lines = [cube.read(slice(i, i + 1)) for i in range(cube.shape[cube.axis])]
    return np.concatenate(lines, 2 + cube.axis).transpose(2, 3, 0, 1), cube.wavelength


def test_hazel2(tmp_path):
    path = writers.write_hazel2(tmp_path / "a.h5", STOKES)
    observation = scenes.read(path)
    assert observation.cube.instrument == "hazel2"
    assert observation.cube.noise.tolist() == [2e-3, 1e-3, 1e-3, 1e-3]
    scenes.assert_recovers(observation, ROW)
    assert companions([path]) == [tmp_path / "region.wavelength"]
    (tmp_path / "other.wavelength").touch()
    with pytest.raises(InputError, match=r"2 \*.wavelength files .* `wavelength` key"):
        scenes.read(path)
    scenes.read(path, wavelength=str(tmp_path / "region.wavelength"))
    (tmp_path / "cut.h5").write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"cut\.h5: .*cut short"):
        scenes.read(tmp_path / "cut.h5")


def test_real_gregor_profiles(shared):
    observation = scenes.read(shared / "other" / "10830_spot_stokes.h5", exclude=[(10828.6, 10832)])
    maps = stokestui.invert(observation)
    assert maps.shape == (1, 10)
    assert np.isfinite(maps["B"]).all()
    core = observation.wavelength[observation.mean_profile.argmin()]  # the file's zero is off
    assert np.median(maps["VLOS"]) == pytest.approx(3e5 * (core / 10827.089 - 1), abs=1)


@pytest.mark.parametrize(
    ("before", "row", "spelling"),
    [
        ("45\n", "  {} {}  {} {} {}\n", {"e": "D"}),
        ("\ufeffwavelength,I,Q,U,V\r\n", "{},{},{},{},{}\r\n", {}),
        ("# A spot\nlambda;I;Q;U;V\n\n", "{};{};{};{};{};\n", {".": ","}),
        ("", "{}\t{}\t{}\t{}\t{} # note\n", {".": ","}),
        ("# wl, I/Ic, V/I, Q/I, U/I\n", "{0}, {1}, {4}, {2}, {3}\n", {}),
        ("wl I V Q U\nÅ - - - -\n", "{0} {1} {4} {2} {3}\n", {}),
        ("V,U,Q,I,wavelength\n", "{4},{3},{2},{1},{0}\n,,,,\n", {}),
        ("wavelength,I,Q,U,V,Remarks\n", "{},{},{},{},{},checked\n", {}),
    ],
)
def test_a_text_profile(tmp_path, before, row, spelling):
    cells = np.char.mod("%.9e", np.c_[GRID, STOKES[1, 2].T])
    rows = "".join(row.format(*line) for line in cells).translate(str.maketrans(spelling))
    (tmp_path / "a.txt").write_bytes((before + rows).encode())
    truth = {name: image[1, 2] for name, image in TRUTH.items()}
    scenes.assert_recovers(scenes.read(tmp_path / "a.txt", LINE), truth)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# title\n6301 1 0 0 0\n6302 1 0 0\n", ", line 3: has 4 columns, not 5"),
        ("6301 1 0 0 0\n\n6302 1 0 x 0\n", ", line 3: 'x' is not a number"),
        ("c.6301 1 0 0 0\n6302 1 0 0 0\n", ", line 1: 'c.6301' is not a number"),
        ("#REF! 1 0 0 0\n6302 1 0 0 0\n", ": the wavelengths must be finite"),
        ("3\n6301 1 0 0 0\n6302 1 0 0 0\n", ", line 1: counts 3 rows, but 2 follow"),
        ("630.1 1 0 0 0\n630.2 1 0 0 0\n", ": .*look like nm.*`wavelength`"),
        ("-0.1 1 0 0 0\n0.1 1 0 0 0\n", ": .*look like offsets.*`wavelength`"),
        ("1 0 0 0\n1 0 0 0\n", ": has no wavelengths"),
        ("6301 1 0\n", ": has 3 columns"),
        ("\n", ": holds no numbers"),
        ("\0\1", ": is in no known format"),
    ],
)
def test_a_faulty_profile(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=f"a.txt{message}"):
        scenes.read(tmp_path / "a.txt", LINE)


@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, order):
    np.save(tmp_path / "a.npy", np.asarray(STOKES, "f4", order=order))
    grid = {"start": GRID[0], "stop": GRID[-1], "points": len(GRID)}
    scenes.assert_recovers(scenes.read(tmp_path / "a.npy", LINE, wavelength=grid), TRUTH)


def test_npz_is_not_changed_by_reading_it(tmp_path):
    counts = np.float32(900 * STOKES.transpose(3, 2, 0, 1))
    np.savez_compressed(tmp_path / "a.npz", data=counts, wave=GRID, mu=np.ones(3))
    observation = scenes.read(tmp_path / "a.npz", LINE)
    scenes.assert_recovers(observation, TRUTH)
    scenes.assert_recovers(observation, TRUTH)


def test_faulty_numpy_files(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    np.savez(tmp_path / "objects.npz", stokes=np.array([{}, {}]))
    np.savez(tmp_path / "two.npz", a=STOKES, b=STOKES)
    np.save(tmp_path / "fours.npy", STOKES[:4])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "fours.npy").read_bytes()[:-1])
    for name, message in {
        "objects.npy": "Python objects",
        "objects.npz": "Python objects",
        "two.npz": "named stokes",
        "fours.npy": "several axes of length 4.*`axes`",
        "cut.npy": "cut short",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            scenes.read(tmp_path / name, LINE, wavelength=GRID.tolist())


def test_fits_with_a_linear_spectral_wcs(tmp_path):
    cards = {"CTYPE1": "AWAV", "CUNIT1": "nm", "CRPIX1": 2, "CRVAL1": GRID[-2] / 10}
    header = fits.Header(cards | {"CDELT1": -0.0036, "PC1_1": 2})
    fits.writeto(tmp_path / "a.fits", STOKES[..., ::-1], header)
    scenes.assert_recovers(scenes.read(tmp_path / "a.fits", LINE), TRUTH)
    fits.delval(tmp_path / "a.fits", "CUNIT1")
    with pytest.raises(InputError, match="look like nm"):
        scenes.read(tmp_path / "a.fits", LINE)


@pytest.mark.parametrize("packing", [fits.PrimaryHDU, fits.CompImageHDU])
@pytest.mark.parametrize(
    ("stored", "settings", "kept"),
    [
        (lambda a: a[0, 0], {}, np.s_[:1, :1]),
        (lambda a: a[0].transpose(1, 0, 2), {}, np.s_[:1]),
        (lambda a: a[:, 0], {"axes": ["y", "stokes", "wavelength"]}, np.s_[:, :1]),
        (lambda a: a[None, :, None], {}, ...),
        (lambda a: a[None], {"axes": ["y", "x", "stokes", "wavelength"]}, ...),
        (lambda a: np.stack([0 * a, a]), {"scan": 1}, ...),
        (
            lambda a: np.stack([0 * a, a], -1).swapaxes(0, 1),
            {"scan": 1, "axes": ["x", "y", "stokes", "wavelength", "scan"]},
            ...,
        ),
    ],
)
def test_fits_with_fewer_or_more_axes(tmp_path, packing, stored, settings, kept):
    counts = np.round(1e4 * STOKES).astype("i2")
    packing(stored(counts)).writeto(tmp_path / "a.fits")
    read, _ = counts_in(tmp_path / "a.fits", wavelength=GRID.tolist(), **settings)
    np.testing.assert_array_equal(read, counts[kept], strict=False)
    assert read.shape == counts[kept].shape


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("w.txt", lambda path: np.savetxt(path, GRID / 10, header="wavelength (nm)")),
        ("w.csv", lambda path: np.savetxt(path, GRID[None], delimiter=",")),
        ("w.npy", lambda path: np.save(path, GRID)),
        ("w.fits", lambda path: fits.writeto(path, GRID / 1e4, fits.Header({"BUNIT": "um"}))),
        ("w.sav", lambda path: writers.write_sav(path, wav=GRID, prefilter=np.ones(45))),
    ],
)
def test_a_file_overrides_the_wavelengths(tmp_path, name, write):
    cube = samples.write_cube(tmp_path / "a.fits", STOKES, GRID + 5)
    write(tmp_path / name)
    np.testing.assert_allclose(counts_in(cube, wavelength=str(tmp_path / name))[1], GRID, 1e-12)


def test_a_slit_scan_takes_wavelengths_but_has_one_scan(tmp_path):
    path = samples.write_slit(tmp_path / "a.fits", np.ones((3, 4, 112)), 0)
    grid = samples.HINODE_GRID + 0.01
    np.testing.assert_equal(counts_in(path, wavelength=grid.tolist())[1], grid)
    with pytest.raises(InputError, match="112 points, and 45 wavelengths"):
        counts_in(path, wavelength=GRID.tolist())
    with pytest.raises(InputError, match="has no scan = 1"):
        counts_in(path, scan=1)
