"""Maps as a notebook shows them: where they are from, and the range of each."""

from collections.abc import Callable, Collection, Iterable
from html import escape

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.listing import on_planes, without_planes
from stokestui.data.quantities import FLAG_NAMES, shown_unit

SAMPLE_ROWS = 64  # so that a large file is not read whole
PERCENTILES = {"1%": 1, "Median": 50, "99%": 99}
Rows = Callable[[str, slice], np.ndarray]  # reads some rows of a map


def maps_html(names: Collection[str], shape: tuple[int, ...], cards: Cards, rows: Rows) -> str:
    chosen = range(0, shape[0], -(-shape[0] // SAMPLE_ROWS))

    def sample(name: str) -> np.ndarray:
        return np.concatenate([rows(name, slice(y, y + 1)) for y in chosen])

    table = [_row("th", ["Map", "Unit", *PERCENTILES])] + [
        _row("td", [name, shown_unit(name), *_percentiles(sample(name))])
        for name in without_planes(names)
        if name != "FLAGS"
    ]
    notes = [f"Flags: {_flag_shares(sample('FLAGS'))}."] if "FLAGS" in names else []
    if len(chosen) < shape[0]:
        notes.append(f"The figures are of {len(chosen)} evenly spread rows.")
    title = _title(shape, cards) + on_planes(names)
    return (
        f"<div><p><b>Maps</b> {escape(title)}</p><table>{''.join(table)}</table>"
        f"<p>{escape(' '.join(notes))}</p></div>"
    )


def _title(shape: tuple[int, ...], cards: Cards) -> str:
    facts = (
        f"of {shape[0]} rows and {shape[1]} columns",
        cards.get("INSTRUME"),
        cards.get("DATE-OBS"),
        f"at log τ = {cards['LOGTAU']}" if "LOGTAU" in cards else None,
        "from a simulation" if cards.get("SIMULATE") else None,
    )
    return ", ".join(str(fact) for fact in facts if fact)


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _percentiles(values: np.ndarray) -> list[str]:
    if not (finite := values[np.isfinite(values)].astype(float)).size:
        return ["none"] * len(PERCENTILES)
    return [f"{value:.4g}" for value in np.percentile(finite, list(PERCENTILES.values()))]


def _flag_shares(flags: np.ndarray) -> str:
    shares = {name: np.mean(flags.astype(int) & flag > 0) for flag, name in FLAG_NAMES.items()}
    raised = [f"{name} in {100 * share:.3g}%" for name, share in shares.items() if share]
    return ", ".join(raised) or "none"
