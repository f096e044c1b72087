"""The unsigned flux of a scan, to follow through a series."""

import math

import numpy as np

from stokestui.data.maps import Maps
from stokestui.data.wcs import pixel_area

NOISE_LEVELS = 3  # a weaker field is left out, as its modulus would add the noise up
Flux = dict[str, str | float | None]  # flux.json: date, mjd, mean_gauss and maxwell


def unsigned_flux(maps: Maps) -> Flux:
    """The line-of-sight flux: its mean over the frame in G, and its total in Mx if known."""
    name, total, pixels = "FLUX_BZ" if "FLUX_BZ" in maps else "BZ", 0.0, 0
    for rows in maps.strips():
        field = abs(maps.rows(name, rows))
        noise = maps.rows(f"{name}_ERR", rows) if f"{name}_ERR" in maps else 0
        total += float(field.sum(where=field > NOISE_LEVELS * noise, dtype=float))
        pixels += int(np.isfinite(field).sum())
    area = pixel_area(maps.cards)
    return {
        "date": maps.cards.get("DATE-OBS"),
        "mjd": maps.cards.get("MJD-OBS"),
        "mean_gauss": total / max(pixels, 1),
        "maxwell": total * area if math.isfinite(area) else None,
    }
