"""The readers of spectra. A new format is a module here, and a line in `FORMATS`."""

from collections.abc import Callable
from typing import NamedTuple

from stokestui.base.finding import ASDF, HDF5, LA_PALMA, NUMPY, SIR_PROFILES
from stokestui.data.cube import Cube
from stokestui.instruments.formats.arrays import open_numpy, open_profile
from stokestui.instruments.formats.crisp import is_crisp, open_la_palma, open_solarnet
from stokestui.instruments.formats.generic import open_generic
from stokestui.instruments.formats.hazel2 import open_hazel2
from stokestui.instruments.formats.hinode import is_hinode, open_hinode
from stokestui.instruments.formats.hmi import is_hmi, open_hmi
from stokestui.instruments.formats.niris import is_niris, open_niris
from stokestui.instruments.formats.phi import is_phi, open_phi
from stokestui.instruments.formats.sir import open_sir
from stokestui.instruments.formats.visp import is_visp, open_visp
from stokestui.instruments.layout import Source


class Format(NamedTuple):
    preset: str  # its instrument's table in settings/presets.toml
    open: Callable[[Source], Cube]
    recognises: Callable[[Source], bool] | None = None  # whether FITS files are its own
    endings: tuple[str, ...] = ()  # of its files, if they are not FITS
    several_files: bool = False
    given_as: str = ""  # for the message to whoever gives FITS files instead


TEXT = Format("text", open_profile)  # whatever is neither FITS nor known by its ending
# The first that fits is taken.
FORMATS = (
    Format("hinode-sp", open_hinode, is_hinode, several_files=True),
    Format("hmi", open_hmi, is_hmi, several_files=True),
    Format("visp", open_visp, is_visp, ASDF, given_as="its folder or its .asdf file"),
    Format("niris", open_niris, is_niris),
    Format("crisp", open_solarnet, is_crisp),
    Format("phi", open_phi, is_phi),
    Format("generic", open_generic, lambda _: True),
    Format("hazel2", open_hazel2, endings=HDF5, given_as="an HDF5 file"),
    Format("sir", open_sir, endings=SIR_PROFILES, several_files=True, given_as=".per files"),
    Format("crisp", open_la_palma, endings=LA_PALMA),
    Format("generic", open_numpy, endings=NUMPY),
)
