"""An observation: its facts, its mean profile and its quick-look maps."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table

from stokestui.base.errors import InputError
from stokestui.plots.chart import Chart, Series
from stokestui.views.maps import MapView, ranges_table
from stokestui.views.page import Page, stacked
from stokestui.views.text import facts, figure
from stokestui.workspace.records import Json

if TYPE_CHECKING:
    from stokestui.data.maps import Maps

QUICK_LOOKS = "CONTINUUM", "POLARISATION", "CIRCULAR"


class ObservationView(MapView):
    file = "observation.json"
    model_label = "true"

    @cached_property
    def maps(self) -> "Maps":
        """The quick looks, and the true atmosphere if it is simulated."""
        from stokestui.data.maps import Maps  # astropy is slow to import
        from stokestui.instruments.inspection import quick_look

        looks = quick_look(self.observation)
        with suppress(InputError):
            return Maps(looks.sources() | self.workspace.maps(self.name).sources(), looks.cards)
        return looks

    def title(self, choice: str) -> str:
        return super().title(choice if choice in QUICK_LOOKS else f"True {choice}")

    def brief(self) -> Page:
        return _page(self.content)

    def summary(self, short: bool = False) -> RenderableType:
        if self.depth is None:
            return super().summary(short)
        return stacked([*self.brief(), [ranges_table(self.shown)]])

    def pages(self, choice: str) -> dict[str, Page]:
        return {"Map": [[self.image(choice)]], "Summary": self._measured}

    @cached_property
    def _measured(self) -> Page:
        """The summary of the files as they are now, which needs no run."""
        return _page(self.observation.summary())


def _page(summary: Json) -> Page:
    return [[observation_facts(summary)], [profile_chart(summary)]]


def observation_summary(summary: Json) -> Group:
    return stacked(_page(summary))


def observation_facts(summary: Json) -> Table:
    wavelength, (rows, columns), files = summary["wavelength"], summary["shape"], summary["files"]
    gaps, made = np.diff(wavelength), summary.get("calibration", {})
    steps = " to ".join(dict.fromkeys(f"{gap:.4g}" for gap in (gaps.min(), gaps.max())))
    span = f"from {wavelength[0]:.3f} to {wavelength[-1]:.3f} Å, {steps} Å apart"
    noise = (f"{s} {value:.2e}" for s, value in zip("IQUV", summary["noise"], strict=True))
    return facts(
        [
            ("Instrument", summary["instrument"]),
            ("Date", summary["date"] or "unknown"),
            (
                "Size",
                f"{rows} rows × {columns} columns, in {files} {'file' if files == 1 else 'files'}",
            ),
            ("Wavelengths", f"{len(wavelength)}, {span}"),
            ("Lines", ", ".join(f"{name} at {at} Å" for name, at in summary["lines"].items())),
            ("Continuum", f"{figure(summary['continuum'], 4)} counts"),
            ("Noise", f"{', '.join(noise)} of the continuum"),
            ("PSF", f"{fwhm:.3g} Å wide" if (fwhm := made.get("psf_fwhm")) else "none"),
            ("Corrected", ", ".join(corrections(made)) or "nothing"),
            *basis_facts(summary),
        ]
    )


def basis_facts(summary: Json) -> Iterator[tuple[str, str]]:
    """What the calibration could not do, and what it rests on."""
    if withheld := summary.get("withheld"):
        yield (
            "Not corrected",
            f"{', '.join(withheld)}: the frame has too little quiet Sun or continuum",
        )
    if summary.get("quiet_sun") is False:
        yield "Quiet Sun", "none, so the continuum, unless given, is that of the brightest part"
    if dead := summary.get("dead_wavelengths"):
        yield "Left out", f"{', '.join(f'{at:.3f}' for at in dead)} Å, where nothing was measured"
    if zero := summary.get("velocity_zero"):
        yield "Velocities", f"relative to {zero}"


def corrections(made: Json) -> list[str]:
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


def profile_chart(summary: Json) -> Chart:
    profile = summary["mean_profile"]
    return Chart(
        [Series(summary["wavelength"], profile, colour="cyan")],
        x_label="Å",
        y_label="Mean quiet-Sun I, in continuum units",
        height=14,
        y_range=(0.95 * min(profile), 1.12 * max(profile)),
        markers=[(place, name) for name, place in summary["lines"].items()],
    )
