"""The physics fit of each pixel alone, and its first guess."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from stokestui.base.errors import InputError
from stokestui.base.files import stamps_of
from stokestui.data.cube import TILE_VALUES
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Tile
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Images
from stokestui.fitting.pairs import PairFitter
from stokestui.inversion.diagnosis import check_files, checked_tiles, seems_mirrored
from stokestui.inversion.fitters import fitter_for
from stokestui.inversion.method import Method, Patch
from stokestui.inversion.placing import device_for
from stokestui.kernels import devices
from stokestui.settings.atmospheres import LTE
from stokestui.settings.files import expanded
from stokestui.settings.fits import InvertSettings

GPU_TILES = 4  # times as large, to give each of its thousands of threads a pixel
LTE_TILE, LTE_GPU_TILE = 1500, 8192  # pixels; on a CPU, about a second's work
MILNE_TILE = 25_000  # pixels at most: one with few wavelengths is cheap to read, but not to fit


def _tile_scale(observation: Observation, settings: InvertSettings, on_gpu: bool) -> float:
    usual = TILE_VALUES / (4 * len(observation.wavelength))  # pixels
    if on_gpu:
        return LTE_GPU_TILE / usual if settings.atmosphere == LTE else GPU_TILES
    return LTE_TILE / usual if settings.atmosphere == LTE else min(MILNE_TILE / usual, 1)


class Fit(Method):
    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation)
        self.device = device_for(observation, settings, device)
        on_gpu = self.device.kind == "cuda"
        self.settings, self.fitter = settings, fitter_for(observation, settings, on_gpu)
        self.tile_scale = _tile_scale(observation, settings, on_gpu)
        self.title = "LTE" if settings.atmosphere == LTE else settings.atmosphere.title()
        # It samples the whole frame, so its answer is the same for every tile that asks.
        self._check_files = cache(partial(check_files, self.fitter.observation))
        if self.fitter.light.stray_light and not (
            observation.basis.quiet_sun or settings.stray_profile
        ):
            raise InputError(
                f"{observation.cube.name}: has no quiet Sun, whose profile `stray_light` needs;"
                " give a `stray_profile`, or a wider frame and `crop` it"
            )

    def maps(self, patch: Patch) -> Images:
        maps = self._maps(spectra := self.fitter.usable(patch.spectra))
        self.check(spectra, maps)
        return maps

    def check(self, spectra: Spectra, maps: Images) -> None:
        """Raise if these maps show that the files were misread."""
        if seems_mirrored(self.fitter, spectra, maps):
            self._check_files()

    def _maps(self, spectra: Spectra) -> Images:
        return self.fitter.fitted_maps(spectra)

    def label(self) -> object:
        files = [expanded(name) for name in self.settings.files()]
        return self.settings, stamps_of([f / "maps.fits" if f.is_dir() else f for f in files])

    def cards(self) -> Cards:
        noise = zip("IQUV", self.fitter.observation.noise.tolist(), strict=True)
        return {
            **super().cards(),
            "METHOD": self.title,
            "ATMOS": self.settings.atmosphere,
            **self.fitter.cards(),
            **{f"NOISE_{stokes}": level for stokes, level in noise},
            **({} if self.device == devices.CPU else {"DEVICE": self.device.name}),
        }

    def watched(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        return checked_tiles(tiles, self.observation)


class FirstGuess(Fit):
    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation, settings, device)
        self.title = "first guess"

    def maps(self, patch: Patch) -> Images:
        spectra = self.fitter.usable(patch.spectra)
        return self.fitter.maps(spectra, self.fitter.evaluate(spectra, self.fitter.guess(spectra)))


class TwoComponents(Fit):
    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation, settings, device)
        self._pairs = PairFitter(self.fitter)
        self.title += ", two components"
        self.tile_scale /= 4

    def _maps(self, spectra: Spectra) -> Images:
        return self._pairs.fitted_maps(spectra)
