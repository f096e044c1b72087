"""Putting the maps of two instruments on the pixels of the coarser."""
