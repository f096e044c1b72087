"""Spectra in memory: arrays and NDCubes, with their coordinates, masks and uncertainties."""
