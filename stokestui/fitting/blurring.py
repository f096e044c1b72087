"""A telescope's blur of the spectra across the image, and a filter that undoes most of it.

Kernels have odd sides and a sum of 1. Beyond its edges, a frame goes on as it ends.
"""

import base64
import zlib
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from scipy import fft
from scipy.ndimage import distance_transform_edt

from stokestui.base.errors import InputError
from stokestui.data.fits.mapfile import PSF_CARD

PLANES = 32  # that are transformed at a time
SHAPES = 3  # of each Stokes parameter's spectra, which hold nearly all of an image's detail
RINGS = np.linspace(0.04, 0.52, 13)  # cycles a pixel
CAUTION, LEAST_NOISE = 2, 0.004  # times the filter's noise term, and the least of that
FILTER_REACH = 8, 20  # pixels, at least and at most
TOO_SHARP = 10  # times the power of an image's coarsest detail, in a finer one


def convolved(images: np.ndarray, kernel: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Of images (plane, row, column). `out` may be the same array."""
    (tall, wide), (rows, columns) = np.array(kernel.shape) // 2, images.shape[1:]
    shape = fft.next_fast_len(rows + 2 * tall, True), fft.next_fast_len(columns + 2 * wide, True)
    pads = (0, 0), (tall, shape[0] - rows - tall), (wide, shape[1] - columns - wide)
    transfer, out = (
        fft.rfft2(kernel.astype(np.float32), shape),
        np.empty_like(images) if out is None else out,
    )
    for start in range(0, len(images), PLANES):
        some = slice(start, start + PLANES)
        waves = fft.rfft2(np.pad(images[some], pads, "edge"))
        waves *= transfer
        whole = fft.irfft2(waves, shape, overwrite_x=True)
        out[some] = whole[:, 2 * tall : 2 * tall + rows, 2 * wide : 2 * wide + columns]
    return out


def fill_gaps(images: np.ndarray, known: np.ndarray) -> None:
    """Give each pixel of images (..., row, column) that is not known the values of the nearest."""
    if known.any() and not known.all():
        nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
        images[..., ~known] = images[..., *nearest[:, ~known]]


def sharpening(psf: np.ndarray, samples: Iterable[np.ndarray], strength: float) -> np.ndarray:
    """Wiener's filter for one Stokes parameter, whose detail is measured in some of its images.

    Each sample is (wavelength, row, column), in units of the noise.
    """
    power, passed, counts = np.sum([_rings(sample, psf) for sample in samples], axis=0)
    seen, centres = counts > 0, (RINGS[1:] + RINGS[:-1]) / 2
    power, passed, centres = power[seen] / counts[seen], passed[seen] / counts[seen], centres[seen]
    sharp = (power - 3 * SHAPES) / np.maximum(passed, 1e-4)
    if np.any(sharp[centres < 0.4] > TOO_SHARP * power[0] / passed[0]):
        raise InputError(
            "the images have finer detail than this `spatial_psf` lets through; it must be given"
            " on the observation's own pixels"
        )
    # The likeliest power law, by its value at a quarter of a cycle a pixel and its slope.
    levels, slopes = np.geomspace(1e-3, 1e8, 45)[:, None, None], np.arange(0, 5.5, 0.5)[:, None]
    model = passed * levels * (4 * centres) ** -slopes + SHAPES
    surprise = (np.log(model) + power / model) @ counts[seen]
    level, slope = np.unravel_index(surprise.argmin(), surprise.shape)

    reach = int(np.clip(max(psf.shape) // 3, *FILTER_REACH))
    side = max(4 * reach, *psf.shape)
    noise = (4 * _frequencies((side, side))) ** slopes.flat[slope] / levels.flat[level]
    transfer = _transfer(psf, (side, side))
    noise = CAUTION * strength * noise + LEAST_NOISE * (1 - abs(transfer))
    noise[0, 0] = 0
    whole = fft.irfft2(transfer.conj() / (abs(transfer) ** 2 + noise), (side, side))
    kernel = np.roll(whole, (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
    return (kernel + (1 - kernel.sum()) / kernel.size).astype(np.float32)


def _rings(sample: np.ndarray, psf: np.ndarray) -> np.ndarray:
    """(3, ring): the sums of its power and of the share that the PSF passes, and their counts."""
    shape, flat = sample.shape[1:], sample.reshape(len(sample), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    shapes = np.linalg.eigh(np.einsum("vp,wp->vw", flat, flat))[1][:, -SHAPES:]
    window = np.outer(*(np.hanning(length + 2)[1:-1] for length in shape))
    images = np.einsum("wk,wp->kp", shapes, flat).reshape(-1, *shape) * window
    power = np.square(abs(fft.rfft2(images))).sum(axis=0) / np.square(window).sum()
    summed = power, abs(_transfer(psf, shape)) ** 2, np.ones_like(power)
    return np.array([np.histogram(_frequencies(shape), RINGS, weights=each)[0] for each in summed])


def _frequencies(shape: tuple[int, ...]) -> np.ndarray:
    return np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))


def _transfer(psf: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On the frequencies of an image, which may be smaller than the PSF."""
    wrapped = np.zeros(shape)
    places = ((np.arange(n) - n // 2) % length for n, length in zip(psf.shape, shape, strict=True))
    np.add.at(wrapped, np.ix_(*places), psf)
    return fft.rfft2(wrapped)


def psf_cards(psf: np.ndarray) -> dict[str, str]:
    """The maps keep their PSF, so that their spectra can always be made again."""
    packed = zlib.compress((psf / psf.max()).astype("<f2").tobytes())
    return {PSF_CARD: f"{len(psf)} {base64.b64encode(packed).decode()}"}


def psf_in(card: object) -> np.ndarray:
    """The reverse of `psf_cards`."""
    with suppress(ValueError, zlib.error):
        rows, text = str(card).split()
        stream = zlib.decompressobj()  # whose checksum is read only at its end
        content = stream.decompress(base64.b64decode(text), 2**20)
        psf = np.frombuffer(content, "<f2").reshape(int(rows), -1).astype(float)
        if stream.eof and psf.size % 2 and np.isfinite(psf).all() and psf.sum() > 0:
            return psf / psf.sum()
    raise InputError(f"the card {PSF_CARD} of the maps is damaged")
