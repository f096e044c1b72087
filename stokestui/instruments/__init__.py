"""Readers: from files or arrays to observations and maps."""

from stokestui.instruments.observing import observe
from stokestui.instruments.products import read_maps
from stokestui.instruments.reading import from_array, read

__all__ = ["from_array", "observe", "read", "read_maps"]
