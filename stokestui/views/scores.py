"""A comparison's scores as tables, and which pixels they are of."""

from collections.abc import Mapping

from rich.text import Text

from stokestui.data.quantities import shown_unit
from stokestui.views.page import Page
from stokestui.views.strata import depth_label
from stokestui.views.text import Sheet, figure, fixed, plain, table
from stokestui.workspace.records import Json

_REASONS = {
    "trained": "that the network was trained on",
    "masked": "outside the mask",
    "no_data": "with no data",
}
UNMARKED = (
    "Too good: the network is scored on its own training scan, and those pixels could not be left"
    " out, as the model does not record them. Train it again."
)


def left_out_text(counts: Mapping[str, int]) -> str:
    """From the numbers of pixels by reason."""
    return ", ".join(f"{counts[why]:,} {text}" for why, text in _REASONS.items() if counts.get(why))


def scores_page(metrics: Json, depth: float | None = None) -> Page:
    """Metrics that an earlier version stored have no counts and no strong field."""
    field, where = metrics["B"], "" if depth is None else f"At {depth_label(depth)}"
    if "pixels" not in field:
        return [[_table(metrics, "", where)]]
    strong = f"Strong field, from {field['strong_gauss']:g} G"
    if field["strong_pixels"]:
        beside: Sheet | Text = _table(metrics, "strong_", strong)
    else:
        beside = plain(f"{strong}: no scored pixel has one.")
    notes = [[alignment_text(field)]] if "overlap_percent" in field else []
    return [*notes, [pixels_text(field)], [_table(metrics, "", where), beside]]


def alignment_text(scores: Json) -> Text:
    """How maps with different pixels were put together."""
    coarser = "reference" if scores["on_reference"] else "result"
    blur = f", blur {scores['blur_arcsec']:.2f}" if scores["blur_arcsec"] else ""
    west, north = scores["offset_west_arcsec"], scores["offset_north_arcsec"]
    x, y, roll = (scores[key] for key in ("stretch_x_percent", "stretch_y_percent", "roll_degrees"))
    strain = f"Stretch  {x:+z.1f}% in x, {y:+z.1f}% in y, roll {roll:+z.2f} deg"
    lines = [
        f"Pixels   the {coarser}'s, {scores['pixel_arcsec']:.2f} arcsec{blur}",
        f"Offset   {west:+z.2f} west, {north:+z.2f} north (arcsec)",
        *([strain] if x or y or roll else []),
        f"Overlap  {scores['overlap_percent']:.0f}%; Bz correlates at {scores['correlation']:.3f}",
    ]
    return plain("\n".join(lines))


def pixels_text(scores: Json) -> Text:
    left_out = left_out_text({why: scores[f"left_out_{why}"] for why in _REASONS})
    text = plain(f"Scored {scores['pixels']:,} pixels; left out {left_out or 'none'}.")
    if (trained := scores["scored_trained"]) is None:
        text.append(f" {UNMARKED}", "bold yellow")
    elif trained:
        text.append(f" Too good: the network was trained on {trained:,} of them.", "bold yellow")
    return text


def _table(metrics: Json, prefix: str, title: str) -> Sheet:
    rows = (
        (
            name,
            shown_unit(name),
            figure(m[f"{prefix}mae"]),
            fixed(m[f"{prefix}pa"], 2),
            fixed(m[f"{prefix}r2"], 5),
            fixed(m[f"{prefix}ppmcc"], 5),
            fixed(m["strong_pixels"], 0) if prefix else m["outlier_difference"],
        )
        for name, m in metrics.items()
    )
    last = "Strong pixels" if prefix else "Outlier diff."
    sheet = table(("Quantity", "Unit", "MAE", "PA (%)", "R²", "PPMCC", last), rows, left=2)
    sheet.title, sheet.title_justify = title or None, "left"
    return sheet
