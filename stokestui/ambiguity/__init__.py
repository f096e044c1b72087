"""Resolving the 180° ambiguity of the azimuth."""

from stokestui.ambiguity.resolving import Method, resolve

__all__ = ["Method", "resolve"]
