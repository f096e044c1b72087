"""Stokes spectra of stratified atmospheres in LTE, and their response functions."""

from stokestui.lte.synthesis import Response, response, synthesize

__all__ = ["Response", "response", "synthesize"]
