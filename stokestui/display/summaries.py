"""What an observation, a result, a model or a comparison holds, in a few lines."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group
from rich.table import Table

from stokestui.display.text import facts, figure, fixed, plain, table
from stokestui.plots.chart import Chart, Series
from stokestui.quantities import FLAG_NAMES, Flag, shown_unit

if TYPE_CHECKING:
    from stokestui.maps import Maps
    from stokestui.networks.description import Description, History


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
        ]
    )


def _corrections(made: Mapping[str, Any]) -> list[str]:
    forms = {
        "vacuum": "vacuum wavelengths to air, by {:+.3f} Å",
        "slope": "a slope of {:+.2%} per Å",
        "wavelength": "wavelengths by {:+.4f} Å",
        "crosstalk": "cross-talk of {0[0]:+.1e}, {0[1]:+.1e}, {0[2]:+.1e} from I",
        "cavity": "a cavity map of {:.2f} km/s RMS",
        "observer": "the observer's {:+.3f} km/s",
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
    counts = dict.fromkeys(Flag, 0)
    for flags in (maps.rows("FLAGS", span) for span in maps.strips() if "FLAGS" in maps):
        counts = {f: count + int(np.count_nonzero(flags & f.value)) for f, count in counts.items()}
    for flag, count in counts.items():
        if count:
            share = figure(100 * count / math.prod(maps.shape), 2)
            notes.append(f"{count:,} flagged ({share}%): {FLAG_NAMES[flag]}")
    return Group(
        table(("Map", "Unit", "1%", "Median", "99%"), rows, left=2), "", plain("\n".join(notes))
    )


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
