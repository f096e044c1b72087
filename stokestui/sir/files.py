"""The readers and writers that the instruments use too."""

from stokestui.instruments.sir.grids import read_grid
from stokestui.instruments.sir.lines import read_lines
from stokestui.instruments.sir.models import read_model
from stokestui.instruments.sir.profiles import read_profiles, write_profiles

__all__ = ["read_grid", "read_lines", "read_model", "read_profiles", "write_profiles"]
