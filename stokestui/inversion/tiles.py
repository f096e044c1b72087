"""Feeding a method its tiles: on threads or a cluster, pass by pass, and with a checkpoint."""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stokestui.base.checkpoint import Checkpoint, label_of
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, stamps_of
from stokestui.base.parallel import Progress, Spread, in_order, silent
from stokestui.data.fits.mapfile import Box, SavedMaps, Tile, write_tiles
from stokestui.data.labels import observation_label
from stokestui.data.maps import Maps, collect_tiles
from stokestui.instruments import read_maps
from stokestui.inversion.method import Method

MARGINS_A_TILE = 4  # at least, so that margins add no more than half to the work


class Part(NamedTuple):
    """One tile to make. A worker on another machine can be sent it."""

    box: Box
    number: int  # of the pass
    earlier: Path | None  # the maps of the pass before


def tile_of(method: Method, part: Part) -> Tile:
    sides = zip(part.box, method.observation.shape, strict=True)
    rows, columns = (
        slice(max(span.start - method.margin, 0), min(span.stop + method.margin, length))
        for span, length in sides
    )
    spectra, earlier = method.observation.spectra((rows, columns)), {}
    if part.earlier:
        saved = read_maps(part.earlier)
        earlier = {name: saved.rows(name, rows)[:, columns].ravel() for name in saved}
    inner = tuple(
        slice(span.start - wide.start, span.stop - wide.start)
        for span, wide in zip(part.box, (rows, columns), strict=True)
    )
    maps = method.maps(spectra, part.number, earlier)
    return part.box, {name: values.reshape(spectra.shape)[inner] for name, values in maps.items()}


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
    boxes = list(observation.cube.boxes(method.tile_scale, MARGINS_A_TILE * method.margin))

    def tiles(wanted: list[Box], number: int, earlier: Path | None) -> Iterator[Tile]:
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
            saved = SavedMaps(folder, "maps" if number == method.passes - 1 else f"pass{number}")
            earlier = made[-1].path if made else None
            saved.fill(tiles(saved.lacking(boxes), number, earlier), observation.shape, cards)
            made.append(saved)
        return made

    def last_pass(earlier: Path | None) -> Maps:
        made = tiles(boxes, method.passes - 1, earlier)
        if output is None:
            return collect_tiles(made, observation.shape, cards)
        write_tiles(output, made, observation.shape, cards)
        return read_maps(output)

    if checkpoint:
        label = label_of(observation_label(observation), method.label())
        *others, final = made_in(Checkpoint(checkpoint, label), method.passes)
        if output is None:
            return read_maps(final.path)
        final.move_to(Path(output))
        for saved in others:
            saved.remove()
        return read_maps(output)
    if method.passes == 1:
        return last_pass(None)
    with TemporaryDirectory() as scratch:
        return last_pass(made_in(Checkpoint(scratch, "unkept"), method.passes - 1)[-1].path)
