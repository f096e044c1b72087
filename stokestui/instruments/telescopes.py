"""A telescope's spatial PSF on an observation's pixels: from its aperture, or from an image."""

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards, real
from stokestui.data.observation import Observation
from stokestui.data.wcs import ARCSEC, pixel_steps
from stokestui.instruments.pictures import read_picture
from stokestui.settings.files import Loaded
from stokestui.settings.instruments import Aperture

LEAST_SIDE, MOST_REACH = 8, 48  # pixels: of a frame, and from a PSF's centre
RINGS = 12  # of an aperture's pattern that are kept, which hold about 97% of its light
MOST_LOST = 0.05  # of a PSF's light, beyond that reach
SAME_PIXELS = 0.03
COARSEST = 2  # times λ/D, of pixels that still show the blur


def spatial_psf(observation: Observation, choice: bool | str | Loaded) -> np.ndarray:
    """With odd sides and a sum of 1. True is the instrument's."""
    name, selection = observation.cube.name, observation.selection
    if min(observation.shape) < LEAST_SIDE or observation.cube.cards.get("RASTER") is False:
        raise InputError(
            f"{name}: `spatial_psf` needs an image of at least {LEAST_SIDE} pixels each way, in"
            " even steps across the Sun; `regularise` also takes a slit"
        )
    if selection.starts[0].step > selection.binning:
        raise InputError(f"{name}: `spatial_psf` needs every pixel, so it takes no `stride`")
    pixels = np.hypot(*pixel_steps(observation.cube.cards))[::-1]  # arcsec along y and x
    psf = _of_instrument(observation, pixels) if choice is True else _of_image(choice, pixels)
    return psf / psf.sum()


def _of_instrument(observation: Observation, pixels: np.ndarray) -> np.ndarray:
    name, aperture = observation.cube.name, observation.instrument.instrument.aperture
    if aperture is None:
        raise InputError(
            f"{name}: its instrument has no `aperture` that sets its blur, as those in space have;"
            " give `spatial_psf` a FITS image"
        )
    if not np.all(pixels > 0):
        raise InputError(
            f"{name}: does not say how large its pixels are; give `spatial_psf` a FITS image"
        )
    finest = 1e-10 * observation.wavelength.mean() / aperture.diameter / ARCSEC
    if pixels.min() > COARSEST * finest or pixels.min() * MOST_REACH < RINGS / 3 * finest:
        raise InputError(
            f"{name}: its pixels of {pixels[1]:.3g}″ by {pixels[0]:.3g}″ do not suit the"
            f" telescope's blur of {finest:.3g}″; leave out `spatial_psf`, or change the `binning`"
        )
    return diffraction(aperture, finest / pixels)


def diffraction(aperture: Aperture, widths: np.ndarray) -> np.ndarray:
    """Of a ring-shaped pupil, whose λ/D is so many pixels along y and x."""
    side, reaches = 8 * MOST_REACH, np.minimum(np.ceil(RINGS * widths), MOST_REACH).astype(int)
    cycles = np.fft.fftfreq(side)
    shift, hole = (
        2 * np.hypot(widths[0] * cycles[:, None], widths[1] * cycles),
        aperture.obscuration,
    )
    transfer = _overlap(1, 1, shift) - 2 * _overlap(1, hole, shift) + _overlap(hole, hole, shift)
    whole = np.roll(np.fft.ifft2(transfer).real, reaches, (0, 1))
    return whole[: 2 * reaches[0] + 1, : 2 * reaches[1] + 1]


def _overlap(large: float, small: float, shift: np.ndarray) -> np.ndarray:
    """The area that two discs of these radii share."""
    shift = shift.clip(large - small + 1e-9, large + small + 1e-9)

    def segment(own: float, other: float) -> np.ndarray:
        cosine = (shift**2 + (own**2 - other**2)) / (2 * shift * own + 1e-30)
        angle = 2 * np.arccos(cosine.clip(-1, 1))
        return own**2 * (angle - np.sin(angle)) / 2

    return segment(large, small) + segment(small, large)


def _of_image(source: bool | str | Loaded, pixels: np.ndarray) -> np.ndarray:
    assert not isinstance(source, bool)
    values, cards = read_picture(source, "PSF")
    if values.ndim != 2 or not np.isfinite(values).all() or values.min() < -0.1 * values.max():
        raise InputError(f"{source}: a spatial PSF is one image of finite and positive values")
    if values.sum() <= 0:
        raise InputError(f"{source}: a spatial PSF needs a positive sum")
    if np.any(abs((own := _pixels_of(cards)) / pixels - 1) > SAME_PIXELS):
        raise InputError(
            f"{source}: is on pixels of {own[1]:.3g}″ by {own[0]:.3g}″, and the observation has"
            f" {pixels[1]:.3g}″ by {pixels[0]:.3g}″"
        )
    peak, sides = np.array(np.unravel_index(values.argmax(), values.shape)), np.array(values.shape)
    if np.any(abs(peak - (sides - 1) / 2) > np.maximum(sides / 8, 0.5)):
        raise InputError(
            f"{source}: its peak must be at its centre, not at x {peak[1]}, y {peak[0]}"
        )
    centre = np.where(sides % 2, sides // 2, peak.clip(sides // 2 - 1, sides // 2))
    reaches = np.minimum(np.minimum(centre, sides - 1 - centre), MOST_REACH)
    kept = values[*map(slice, centre - reaches, centre + reaches + 1)]
    if np.any(sides > 2 * MOST_REACH + 2) and kept.sum() < (1 - MOST_LOST) * values.sum():
        raise InputError(
            f"{source}: over {MOST_LOST:.0%} of its light lies beyond {MOST_REACH} pixels; give it"
            " on the observation's pixels, and its far wings as `stray_light`"
        )
    return kept.astype(float)


def _pixels_of(cards: Cards) -> np.ndarray:
    """In arcsec along y and x, or NaN."""
    if scale := real(cards, "PIXSCALE") or real(cards, "PIXELSCL"):
        return np.full(2, scale)
    # A step of 1 with no unit is what many programs write when they know none.
    units = {f"CUNIT{i}": "arcsec" for i in (1, 2) if real(cards, f"CDELT{i}") != 1}
    return np.hypot(*pixel_steps({**units, **cards}))[::-1]
