"""FITS images, read and written a slab at a time."""
