"""Whatever a header says, a file gives a result or an InputError."""

from contextlib import suppress

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st

import stokestui
from stokestui import InputError
from stokestui.data.fits.images import Writer
from stokestui.data.wcs import pixel_area
from stokestui.instruments.formats.hinode import WAVELENGTH
from stokestui.instruments.products import read_maps
from tests import samples
from tests.fuzzing.inputs import damaged
from tests.instruments import scenes, writers
from tests.instruments.test_sharp import CEA
from tests.instruments.test_sharp import write as write_record

# As they stand in a card, where astropy would refuse to write some.
VALUES = [
    "", "T", "F", "0", "-1", "1", "3", "2.5", "999", "9" * 6, "1E300", "-1E300", "1E-320", "1E999",
    "NAN", "(1, 2)", "''", "'x'", "'nan'", "'2.5'", "'unclosed", "'0001-01-01T00:00+05:00'",
    "'9999-12-31T23:59:59'", "9" * 20, "-720",
]  # fmt: skip
SPARE = ["BSCALE", "BZERO", "BLANK", "BUNIT", "LINES", "SIMULATE", "OPTICS", "NEXTEND", "CD1_1"]
LINEAR = {"CTYPE3": "AWAV", "CRVAL3": 6173.1, "CRPIX3": 1, "CDELT3": 0.08, "CUNIT3": "Angstrom"}


def spectra(wavelength, *lines):
    return scenes.scene(wavelength, *lines, shape=(2, 3))[1]


def image(path, values, cards):
    fits.writeto(path, values.astype("f4"), fits.Header(cards))
    return path


def generic(folder):
    cube = spectra(6173.1 + 0.08 * np.arange(7), "FeI-6173").transpose(2, 3, 0, 1)
    return image(folder / "a.fits", cube, writers.HMI_CARDS | LINEAR | {"LINES": "FeI-6173"})


def niris(folder):
    cube = spectra(np.linspace(15646.5, 15650.5, 20), "FeI-15648").transpose(2, 3, 0, 1)
    return image(folder / "a.fits", cube, {"STARTWV": -2, "ENDWV": 2, "REFWV": 1564.85})


def hinode(folder):
    counts = 10_000 * spectra(WAVELENGTH, "FeI-6301", "FeI-6302")
    return [samples.write_slit(folder / f"{x}.fits", counts[:, x], x) for x in (1, 0)][-1]


def hmi(folder):
    writers.write_hmi(folder, spectra(writers.HMI_GRID, "FeI-6173"))
    return next(folder.glob("*I0.fits"))


def phi(folder):
    return writers.write_phi(folder / "a.fits", spectra(writers.PHI_GRID, "FeI-6173"))


def crisp(folder):
    scans = [spectra(writers.CRISP_GRID, "FeI-6302")]
    return writers.write_solarnet(folder / "a.fits", scans, cavities=np.zeros((1, 2, 3)))


def product(folder):
    names, header = ("B", "INCLINATION", "AZIMUTH"), fits.Header(writers.PHI_CARDS)
    maps = [fits.ImageHDU(np.ones((2, 3)), header, name) for name in names]
    fits.HDUList([fits.PrimaryHDU(), *maps]).writeto(folder / "a.fits")
    return folder / "a.fits"


def sharp(folder):
    write_record(folder, {"Br": 300, "Bt": 400, "Bp": -400, "bitmap": 34}, **CEA)
    return next(folder.glob("*Br.fits"))


def sharp_mask(folder):
    sharp(folder)
    return next(folder.glob("*bitmap.fits"))


def sharp_on_ccd(folder):
    segments = {"field": 500, "inclination": 60, "azimuth": 200, "vlos_mag": 100}
    write_record(folder, segments, "hmi.sharp_720s.7.{}.fits".format)
    return next(folder.glob("*field.fits"))


RECORDS = sharp, sharp_mask, sharp_on_ccd


def use(folder, write):
    """Read it all, and write its cards as the maps would."""
    if write is product:
        cards = (maps := read_maps(folder / "a.fits")).cards
        maps["BZ"]
    elif write in RECORDS:
        cards = (maps := read_maps(folder)).cards
        maps.at(0, 0)
        stokestui.indices(maps)
    else:
        cards = (observation := stokestui.read(folder, psf=False, binning=2)).cube.cards
        observation.stokes()
    pixel_area(cards)
    with (folder / "cards").open("wb") as file:
        Writer(file).add("PRIMARY", (), "u1", cards)


def with_card(content, start, keyword, value):
    """In place of the card at `start`. If that is END, it moves down."""
    card = f"{keyword:8}= {value:>20}".ljust(80).encode()
    card += content[start : start + 80] * content.startswith(b"END ", start)
    return content[:start] + card + content[start + len(card) :]


def card_places(content):
    for start in range(0, len(content), 80):
        if content[start + 8 : start + 10] == b"= ":
            yield start, content[start : start + 8].decode().strip()
        elif content.startswith(b"END     ", start):
            yield from ((start, keyword) for keyword in SPARE)


@pytest.mark.parametrize("write", [generic, niris, hinode, hmi, phi, crisp, product, *RECORDS])
def test_any_card(tmp_path, write):
    content = (path := write(tmp_path)).read_bytes()
    use(tmp_path, write)

    # HMI's frames and records are many compressed files.
    @settings(max_examples=settings().max_examples // (5 if write in (hmi, *RECORDS) else 1))
    @given(st.sampled_from(list(card_places(content))), st.sampled_from(VALUES))
    def check(place, value):
        path.write_bytes(with_card(content, *place, value))
        with suppress(InputError):
            use(tmp_path, write)

    check()


@given(damaged("stokes=[I,Q,U,V], ns=4 : datatype=4 (float), dims=3, nx=3, ny=2, nt=40, endian=l"))
def test_any_la_palma_header(tmp_path, header):
    path = writers.write_la_palma(tmp_path / "a.fcube", [spectra(writers.CRISP_GRID, "FeI-6302")])
    path.write_bytes(header.encode().ljust(512)[:512] + path.read_bytes()[512:])
    with suppress(InputError):
        scenes.read(path, wavelength=list(writers.CRISP_GRID)).stokes()
