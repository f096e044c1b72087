"""The calibration of one observation: what is done to its spectra, and to their fit."""

from typing import Any, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.azimuths import counts_from_plus_q, is_generic
from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.maps import Summary, folded
from stokestui.data.quantities import stem_of

Values = dict[str, Any]  # by a map's name: an array of pixels, or one number for all


class FrameChange(NamedTuple):
    """How the velocity and the azimuth of the maps follow from those that the spectra show."""

    speed: np.ndarray | float = 0  # km/s to add
    plus_q: float = 0  # degrees from the image's +x axis
    sense: int = 1  # −1 in a mirrored image

    def to_maps(self, seen: Values) -> Values:
        def changed(name: str) -> Any:
            if stem_of(name) == "AZIMUTH" and (self.plus_q or self.sense < 0):
                return folded(self.plus_q + self.sense * seen[name])
            return seen[name] + self.speed if stem_of(name) == "VLOS" else seen[name]

        return {name: changed(name) for name in seen}

    def to_spectra(self, maps: Values) -> Values:
        def changed(name: str) -> Any:
            if stem_of(name) == "AZIMUTH":
                return self.to_spectra_azimuth(maps[name])
            return maps[name] - self.speed if stem_of(name) == "VLOS" else maps[name]

        return {name: changed(name) for name in maps}

    def to_spectra_azimuth(self, azimuth: Any) -> Any:
        return self.sense * (azimuth - self.plus_q)


class Tilt(NamedTuple):
    """A speed that changes evenly over the image, in km/s: a row's plus a column's."""

    rows: np.ndarray
    columns: np.ndarray

    def at(self, pixels: Any) -> np.ndarray:
        rows, columns = np.broadcast_arrays(self.rows[:, None], self.columns)
        return rows[pixels] + columns[pixels]


class Corrections(NamedTuple):
    """None stands for a correction that is not made."""

    slope: float | None = None  # of the continuum, per Å
    wavelength: float | None = None  # Å added to the file's
    crosstalk: tuple[float, float, float] | None = None  # shares of I taken out of Q, U and V
    cavity: np.ndarray | None = None  # km/s added to each pixel
    observer: float | None = None  # km/s taken out
    observer_tilt: Tilt | None = None  # taken out too: the motion across the line to the Sun
    plus_q: float | None = None
    mirrored: bool = False

    def apply(self, counts: np.ndarray, wavelength: np.ndarray, scale: float = 1) -> None:
        """Correct and scale (4, wavelength, ...) in place."""
        if self.slope:
            factor = scale / (1 + self.slope * (wavelength - wavelength.mean()))
            counts *= factor.astype(np.float32).reshape(-1, *[1] * (counts.ndim - 2))
        elif scale != 1:
            counts *= np.float32(scale)
        for polarised, share in zip(counts[1:], self.crosstalk or (), strict=False):
            polarised -= np.float32(share) * counts[0]

    def frame(self, pixels: Any) -> FrameChange:
        """Of the pixels that an index into the image picks, as one row."""
        cavity = 0 if self.cavity is None else np.ravel(self.cavity[pixels])
        tilt = 0 if self.observer_tilt is None else np.ravel(self.observer_tilt.at(pixels))
        speed = cavity - (self.observer or 0) - tilt
        return FrameChange(speed, self.plus_q or 0, -1 if self.mirrored else 1)

    def summary(self) -> Summary:
        made = {key: value for key, value in self._asdict().items() if value is not None}
        if self.cavity is not None:
            made["cavity"] = float(np.sqrt(np.nanmean(np.square(self.cavity))))
        if self.observer_tilt is not None:
            made["observer_tilt"] = float(sum(np.ptp(speeds) for speeds in self.observer_tilt))
        if not self.mirrored:
            del made["mirrored"]
        return made

    def cards(self) -> NewCards:
        made = self.summary()
        made |= dict(zip(_CROSSTALK_CARDS, made.pop("crosstalk", ()), strict=False))
        axis = "+Q" if self.plus_q is None else "the image's +x axis"
        return {_CARDS.get(key, key): value for key, value in made.items()} | {
            "AZIMREF": f"counter-clockwise from {axis}, modulo 180 deg"
        }


def summary_of(cards: Cards) -> Summary:
    """`Corrections.summary`, from the header of maps."""
    made = {key: cards[card] for key, card in _CARDS.items() if card in cards}
    if all(card in cards for card in _CROSSTALK_CARDS):
        made["crosstalk"] = [cards[card] for card in _CROSSTALK_CARDS]
    return made


def check_frame(cards: Cards) -> None:
    """Refuse maps whose azimuth cannot be resolved."""
    if cards.get("RASTER") is False:
        raise InputError(
            "the columns of these maps are not even steps across the Sun (the slit stared, or its"
            " pointing jumped), and resolving the azimuth needs an image"
        )
    if counts_from_plus_q(cards) and not is_generic(cards):
        raise InputError(
            f"the azimuth of these {cards['PRESET']} maps counts from +Q, and resolving it needs"
            " the direction of that on the image; give it as `calibrate.plus_q`"
        )


_CROSSTALK_CARDS = "XTALKQ", "XTALKU", "XTALKV"
_CARDS = {
    "slope": "SLOPE",
    "wavelength": "WAVEZERO",
    "cavity": "CAVITY",
    "observer": "VOBSERVR",
    "observer_tilt": "VOBSTILT",
    "plus_q": "PLUSQ",
    "mirrored": "MIRRORED",
}
