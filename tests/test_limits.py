"""What could exhaust a machine is refused at once."""

import bz2
import gzip
import io
import resource
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.settings import MixtureSettings, ReadSettings, SimulateSettings, TrainSettings
from stokestui.settings.synchrotron import SurrogateSettings, TableSettings

SIDE = 100_000
SHAPE = (4, 10, SIDE, SIDE)  # 1.6 TB
AXES = {"NAXIS": 4, "NAXIS1": SIDE, "NAXIS2": SIDE, "NAXIS3": 10, "NAXIS4": 4}
FITS = fits.Header({"SIMPLE": True, "BITPIX": -32, **AXES}).tostring().encode() + bytes(2880)


@pytest.fixture(autouse=True)
def capped_memory():
    """A gigabyte above what is in use, so that a failure cannot harm the machine."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def npy():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": SHAPE}
    )
    return header.getvalue()


def write_npz(path, claimed=None):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("stokes.npy", npy())
        archive.filelist[0].file_size = claimed or len(npy())


def write_tiled(path):
    fits.CompImageHDU(np.zeros((4, 10, 2, 2), "i2")).writeto(path)
    with fits.open(path, "update", disable_image_compression=True) as hdus:
        hdus[1].header.update(ZNAXIS1=SIDE, ZNAXIS2=SIDE, ZTILE1=SIDE, ZTILE2=SIDE // 2)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("stokes", (SIDE**2, 10, 4), "f4", chunks=True)


FCUBE = f"stokes=[I,Q,U,V], ns=4 : datatype=4, dims=3, nx={SIDE}, ny={SIDE}, nt=40"
CLAIMS = {
    "plain.fits": (lambda path: path.write_bytes(FITS), "is truncated"),
    "a.fits.gz": (lambda path: path.write_bytes(gzip.compress(FITS)), "claims the shape"),
    "tiled.fits": (write_tiled, "claims the shape"),
    "a.npy": (lambda path: path.write_bytes(npy()), "cut short"),
    "cut.npz": (write_npz, "cut short"),
    "packed.npz": (lambda path: write_npz(path, 2**50), "more than the memory"),
    "a.h5": (write_hdf5, "claims the shape"),
    "a.fcube": (lambda path: path.write_text(FCUBE), "is truncated"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_header_that_claims_a_terabyte(tmp_path, name):
    write, message = CLAIMS[name]
    write(tmp_path / name)
    grid = {"start": 6302, "stop": 6303, "points": 10}
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        stokestui.read(tmp_path / name, "FeI-6302", wavelength=grid)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
@pytest.mark.parametrize(
    ("before", "keyword", "value"),
    [
        (b"SIMPLE", "NAXIS", 10**19),
        (b"XTENSION= 'IMAGE", "NAXIS", 10**19),
        (b"XTENSION= 'IMAGE", "NAXIS1", 10**19),
        (b"XTENSION= 'IMAGE", "NAXIS1", -2880),  # its data would end where its header starts
        (b"XTENSION= 'BINTABLE", "ZNAXIS", 10**19),
        (b"XTENSION= 'BINTABLE", "TFIELDS", 10**19),
    ],
)
def test_a_count_that_would_never_end(tmp_path, pack, before, keyword, value):
    images = fits.ImageHDU(np.zeros(1, "u1")), fits.CompImageHDU(np.zeros((2, 2), "i2"))
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto(file := io.BytesIO())
    content, card = file.getvalue(), f"{keyword:8}= {value:20}".encode()
    start = content.index(card[:10], content.index(before))
    (tmp_path / "a.fits").write_bytes(pack(content[:start] + card + content[start + len(card) :]))
    with pytest.raises(InputError, match=r"a\.fits: .*(damaged|truncated)"):
        stokestui.read_maps(tmp_path / "a.fits")


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        (TableSettings, "rows", 1e15),
        (TableSettings, "rows", 10**15),
        (SurrogateSettings, "width", 10**6),
        (TrainSettings, "samples", 10**15),
        (TrainSettings, "epochs", 10**15),
        (SimulateSettings, "size", [SIDE, SIDE]),
        (SimulateSettings, "grid", {"start": 6302, "stop": 6303, "points": 10**9}),
        (MixtureSettings, "windows", [1e-300]),
        (ReadSettings, "binning", 10**15),
        (ReadSettings, "psf", 1e-300),
        (ReadSettings, "psf", {"tuned": [1] * 1000}),
        (ReadSettings, "noise", 1e-25),
        (ReadSettings, "weights", [[6302, 6303, 1e300]]),
    ],
)
def test_an_absurd_setting(kind, key, value):
    with pytest.raises(InputError, match=f"^{key}"):
        kind.parse({key: value})


def test_a_simulation_of_half_a_terabyte():
    grid = {"start": 6302, "stop": 6303, "points": 2000}
    with pytest.raises(InputError, match="grid: its points times the pixels"):
        SimulateSettings.parse({"size": [4096, 4096], "grid": grid})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"binning": 10**9}, "binning"),
        ({"psf": 1000}, "psf: is .* wide"),
        ({"psf": {"etalons": [[1, 0.999]], "tuned": [1e4]}}, "psf"),
        ({"wavelength": {"start": 1, "stop": 1e20, "points": 60}}, "not those of one spectrum"),
    ],
)
def test_a_setting_that_is_absurd_for_the_data(cube, keys, message):
    with pytest.raises(InputError, match=message):
        stokestui.read(cube, "FeI-15648", **keys)
