"""What an observation, a result, a model or a comparison holds, in a few lines."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group
from rich.table import Table

from stokestui.data.quantities import Flag, flag_name, shown_unit
from stokestui.plots.chart import Chart, Series
from stokestui.views.summaries.text import facts, figure, fixed, plain, table

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.learning.history import History
    from stokestui.networks.description import Description


def observation_summary(summary: Mapping[str, Any]) -> Group:
    return Group(observation_facts(summary), "", profile_chart(summary))


def observation_facts(summary: Mapping[str, Any]) -> Table:
    wavelength, (rows, columns), files = summary["wavelength"], summary["shape"], summary["files"]
    gaps, made = np.diff(wavelength), summary.get("calibration", {})
    steps = " to ".join(dict.fromkeys(f"{gap:.4g}" for gap in (gaps.min(), gaps.max())))
    span = f"from {wavelength[0]:.3f} to {wavelength[-1]:.3f} Å, {steps} Å apart"
    noise = (f"{s} {value:.2e}" for s, value in zip("IQUV", summary["noise"], strict=True))
    return facts(
        [
            ("Instrument", summary["instrument"]),
            ("Date", summary["date"] or "unknown"),
            ("Size", f"{rows} rows × {columns} columns, in {files} file{'s' * (files != 1)}"),
            ("Wavelengths", f"{len(wavelength)}, {span}"),
            ("Lines", ", ".join(f"{name} at {at} Å" for name, at in summary["lines"].items())),
            ("Continuum", f"{figure(summary['continuum'], 4)} counts"),
            ("Noise", f"{', '.join(noise)} of the continuum"),
            ("PSF", f"{fwhm:.3g} Å wide" if (fwhm := made.get("psf_fwhm")) else "none"),
            ("Corrected", ", ".join(_corrections(made)) or "nothing"),
            *_basis(summary),
        ]
    )


def _basis(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if withheld := summary.get("withheld"):
        yield (
            "Not corrected",
            f"{', '.join(withheld)}: the frame has too little quiet Sun or continuum",
        )
    if summary.get("quiet_sun") is False:
        yield "Quiet Sun", "none, so the continuum is that of the frame's bright part"
    if dead := summary.get("dead_wavelengths"):
        yield "Left out", f"{', '.join(f'{at:.3f}' for at in dead)} Å, where nothing was measured"
    if zero := summary.get("velocity_zero"):
        yield "Velocities", f"relative to {zero}"


def _corrections(made: Mapping[str, Any]) -> list[str]:
    forms = {
        "vacuum": "vacuum wavelengths to air, by {:+.3f} Å",
        "slope": "a slope of {:+.2%} per Å",
        "wavelength": "wavelengths by {:+.4f} Å",
        "crosstalk": "cross-talk of {0[0]:+.1e}, {0[1]:+.1e}, {0[2]:+.1e} from I",
        "cavity": "a cavity map of {:.2f} km/s RMS",
        "observer": "the observer's {:+.3f} km/s",
        "observer_tilt": "{:.3f} km/s across the frame from the observer's sideways motion",
        "plus_q": "+Q at {:.1f}° from x",
    }
    return [form.format(made[key]) for key, form in forms.items() if key in made]


def profile_chart(summary: Mapping[str, Any], height: int = 14) -> Chart:
    profile = summary["mean_profile"]
    return Chart(
        [Series(summary["wavelength"], profile, colour="cyan")],
        x_label="Å",
        y_label="Mean quiet-Sun I, in continuum units",
        height=height,
        y_range=(0.95 * min(profile), 1.12 * max(profile)),
        markers=[(place, name) for name, place in summary["lines"].items()],
    )


def maps_summary(maps: "Maps") -> Group:
    rows = []
    for name in (
        "B",
        "INCLINATION",
        "AZIMUTH",
        "BZ",
        "FILLING_FACTOR",
        "FLUX_BZ",
        "BR",
        "VLOS",
        "CHI2",
    ):
        if name in maps and (values := _sample(maps, name)).size:
            rows.append((name, shown_unit(name), *map(figure, np.percentile(values, [1, 50, 99]))))
    notes = [f"{maps.shape[0]} rows × {maps.shape[1]} columns{', simulated' * maps.simulated}"]
    notes += [*_calibration_notes(maps.cards), *_flag_notes(maps)]
    return Group(
        table(("Map", "Unit", "1%", "Median", "99%"), rows, left=2), "", plain("\n".join(notes))
    )


def _calibration_notes(cards: Mapping[str, Any]) -> Iterator[str]:
    from stokestui.data.corrections import summary_of  # astropy is slow to import

    if "VELZERO" not in cards:
        return
    yield f"Corrected: {', '.join(_corrections(summary_of(cards))) or 'nothing'}"
    basis = {
        "withheld": str(cards.get("WITHHELD", "")).split(),
        "quiet_sun": cards.get("QUIETSUN"),
        "velocity_zero": cards["VELZERO"],
    }
    yield from (f"{label}: {text}" for label, text in _basis(basis))


def _flag_notes(maps: "Maps") -> Iterator[str]:
    counts, held, dropped = dict.fromkeys(Flag, 0), 0, 0
    for span in maps.strips() if "FLAGS" in maps else ():
        flags = maps.rows("FLAGS", span)
        counts = {f: count + int(np.count_nonzero(flags & f.value)) for f, count in counts.items()}
        if "BOUND" in maps:
            bits = maps.rows("BOUND", span)[flags & Flag.AT_BOUND.value > 0]
            held |= int(np.bitwise_or.reduce(bits.astype(int)))
        if "DROPPED" in maps:
            dropped += int(np.count_nonzero(maps.rows("DROPPED", span) > 0))
    for flag, count in counts.items():
        if count:
            share = figure(100 * count / math.prod(maps.shape), 2)
            yield f"{count:,} flagged ({share}%): {flag_name(flag, held, maps)}"
    if dropped:
        yield f"{dropped:,} fitted without some values: gaps, spikes, or a missing Q, U or V"


def _sample(maps: "Maps", name: str) -> np.ndarray:
    values = maps.rows(name, slice(None, None, 1 + math.prod(maps.shape) // 100_000))
    return values[np.isfinite(values)]


def metrics_table(metrics: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = (
        (
            name,
            shown_unit(name),
            figure(m["mae"]),
            fixed(m["pa"], 2),
            fixed(m["r2"], 5),
            fixed(m["ppmcc"], 5),
            m["outlier_difference"],
        )
        for name, m in metrics.items()
    )
    return table(
        ("Quantity", "Unit", "MAE", "PA (%)", "R²", "PPMCC", "Outlier diff."), rows, left=2
    )


def model_facts(description: "Description") -> Table:
    grid, training = description.grid, description.training
    pixels = f"{training.pixels:,} pixels and {training.variants:,} variants"
    errors = (f"{n} {figure(e)} {shown_unit(n)}" for n, e in training.validation_mae.items())
    return facts(
        [
            ("Kind", description.kind),
            ("For", f"{' and '.join(grid.lines)}, at {len(grid.wavelength)} wavelengths"),
            (
                "Trained on",
                f"{pixels}, for {training.epochs} epochs",
            ),
            ("Fields seen", " to ".join(map(figure, training.ranges["B"])) + " G"),
            ("Held-out MAE", ", ".join(errors)),
        ]
    )


def loss_chart(history: "History", height: int = 12) -> Chart:
    epoch, loss, validation = (
        [row[key] for row in history] for key in ("epoch", "loss", "validation_loss")
    )
    series = [
        Series(epoch, loss, "training", colour="cyan"),
        Series(epoch, validation, "validation", "points", "o", "magenta"),
    ]
    return Chart(series, "epoch", "Loss", height, log_y=True)
