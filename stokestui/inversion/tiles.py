"""Feeding a method its tiles: on threads or a cluster, pass by pass, and with a checkpoint."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from stokestui.base.checkpoint import Checkpoint, label_of
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, stamps_of
from stokestui.base.parallel import Progress, Spread, in_order, silent
from stokestui.data.fits.mapfile import Box, SavedMaps, Tile, write_tiles
from stokestui.data.labels import observation_label
from stokestui.data.maps import Maps, collect_tiles
from stokestui.data.strips import widened
from stokestui.instruments import read_maps
from stokestui.inversion.method import Method, Patch


class Part(NamedTuple):
    """One tile to make. A worker on another machine can be sent it."""

    box: Box
    number: int  # of the pass
    earlier: Path | Maps | None  # the maps of the pass before


def tile_of(method: Method, part: Part) -> Tile:
    wide, inner = widened(part.box, method.margin(part.number), method.observation.shape)
    earlier = read_maps(part.earlier) if isinstance(part.earlier, Path) else part.earlier
    images = {name: np.ravel(image[wide]) for name, image in _stored(earlier).items()}
    maps = method.maps(Patch(method.observation.spectra(wide), inner, part.number, images))
    shape = [span.stop - span.start for span in inner]
    return part.box, {name: values.reshape(shape) for name, values in maps.items()}


def _stored(maps: Maps | None) -> dict[str, Any]:
    """As arrays or as images in a file, either of which gives any box."""
    return maps.sources() if maps else {}


def run_method(
    method: Method,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    spread: Spread | None = None,
) -> Maps:
    """The maps of the whole frame.

    With an `output` they stream to that file. With a `checkpoint` folder, the same call resumes an
    interrupted one, and maps that have no `output` stay there.
    """
    observation, cards = method.observation, method.cards()
    size, stamps = math.prod(observation.shape), stamps_of(observation.cube.files)

    def boxes(number: int) -> list[Box]:
        least = int(method.margins_a_tile * method.margin(number))
        return list(observation.cube.boxes(method.tile_scale, least))

    def tiles(wanted: list[Box], number: int, earlier: Path | Maps | None) -> Iterator[Tile]:
        parts = [Part(box, number, earlier) for box in wanted]
        made = spread(parts) if spread else in_order(lambda p: tile_of(method, p), parts, threads)
        for tile in method.watched(made):
            yield tile
            progress(number * size + tile[0][0].stop * tile[0][1].stop, method.passes * size)
        if stamps_of(observation.cube.files) != stamps:
            raise InputError(f"{observation.cube.name}: changed while it was being inverted")

    def made_in(folder: Checkpoint, count: int) -> list[SavedMaps]:
        """The first so many passes."""
        made: list[SavedMaps] = []
        for number in range(count):
            saved = SavedMaps(folder, None if number == method.passes - 1 else number)
            earlier = made[-1].path if made else None
            saved.fill(
                tiles(saved.lacking(boxes(number)), number, earlier), observation.shape, cards
            )
            made.append(saved)
        return made

    def in_memory(number: int) -> Maps:
        earlier = in_memory(number - 1) if number else None
        return collect_tiles(tiles(boxes(number), number, earlier), observation.shape, cards)

    if checkpoint:
        label = label_of(observation_label(observation), method.label())
        *others, final = made_in(Checkpoint(checkpoint, label), method.passes)
        if output is None:
            return read_maps(final.path)
        final.move_to(Path(output))
        for saved in others:
            saved.remove()
        return read_maps(output)
    if output is None:
        return in_memory(method.passes - 1)
    last = method.passes - 1
    with TemporaryDirectory() if last else nullcontext("") as scratch:
        earlier = made_in(Checkpoint(scratch, "unkept"), last)[-1].path if last else None
        write_tiles(output, tiles(boxes(last), last, earlier), observation.shape, cards)
    return read_maps(output)
