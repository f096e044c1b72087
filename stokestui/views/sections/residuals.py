"""Residuals: the mixture fits and KS tests of each series."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from rich.console import Group, RenderableType
from rich.table import Table

from stokestui.plots import residuals as plots
from stokestui.plots.residuals import Fit
from stokestui.residuals.verdict import LAW_NAMES, KsTest, outcome
from stokestui.views.page import Page, Row, stacked
from stokestui.views.scores import left_out_text
from stokestui.views.text import Shown, facts, figure, fixed, plain, table
from stokestui.views.view import View

_COLOURS = {"fits": "green", "rejected": "red", "no verdict": "yellow"}


class ResidualView(View):
    file = "fit.json"

    @cached_property
    def choices(self) -> list[str]:
        return list(self.content)

    def brief(self) -> Page:
        return [[verdicts(self.content)]]

    def summary(self, short: bool = False) -> RenderableType:
        """In short, the verdict on each series, and all their tests in one table."""
        if not short:
            return details(self.content)
        more = plain("`stokestui show` adds the histograms and the fits.", "dim")
        return stacked([[verdicts(self.content), ks_overview(self.content), more]])

    def pages(self, choice: str) -> dict[str, Page]:
        fit = self.content[choice]
        verdict, windows = plain(f"{choice}: {fit['verdict']}", "bold"), plots.window_histogram(fit)
        split = {"Split": split_page(fit)} if "split" in fit else {}
        return {
            "KS tests": [[ks_overview(self.content)], [verdict], [ks_table(fit)]],
            **split,
            "Histograms": [[plots.histogram(fit), plots.histogram(fit, log=True)]],
            "Fits": [
                [facts(_sample_facts(fit))],
                [estimates_table(fit), intervals_table(fit)],
            ],
            "Q-Q": [[plots.quantiles(fit), *filter(None, [windows])]],
            "Sample size": [[size_table(fit)], [plots.distances(fit)]],
        }

    def report(self) -> Page:
        rows: list[Row] = [[ks_overview(self.content)]]
        for pages in map(self.pages, self.choices):
            rows += [
                *pages["KS tests"][1:],
                *pages["Fits"],
                [*pages["Histograms"][0], *pages["Q-Q"][0]],
                *pages.get("Split", ()),
            ]
        return rows


def verdicts(fits: Mapping[str, Fit]) -> Table:
    return facts(
        (name, f"{fit['verdict']} {fit['split']['verdict']}" if "split" in fit else fit["verdict"])
        for name, fit in fits.items()
    )


def split_page(fit: Fit) -> Page:
    split, unit = fit["split"], _in_unit(fit)
    rows = (
        (
            *map(figure, (each["low"], each["high"])),
            fixed(each["n"], 0),
            *map(figure, (each["centre"], each["sigma"])),
            fixed(each["s"], 2),
        )
        for each in split["bins"]
    )
    first = f"From {split['by']}{_in_unit(split)}"
    sheet = table((first, "To", "Values", f"Centre{unit}", f"sigma{unit}", "s"), rows, left=0)
    return [[plain(split["verdict"], "bold")], [sheet], *filter(None, [plots.split_charts(fit)])]


def details(fits: Mapping[str, Fit]) -> Group:
    parts: list[RenderableType] = []
    for name, fit in fits.items():
        parts += [
            plain(name, "bold underline"),
            plain(fit["verdict"], "bold"),
            facts(_sample_facts(fit)),
        ]
        charts = plots.histogram(fit), plots.histogram(fit, log=True), plots.window_histogram(fit)
        tables = ks_table(fit), estimates_table(fit), intervals_table(fit), size_table(fit)
        parts += ["", stacked([[*tables, *filter(None, charts)]]), ""]
        if "split" in fit:
            parts += [stacked(split_page(fit)), ""]
    return Group(*parts, ks_overview(fits)) if len(fits) > 1 else Group(*parts)


def ks_overview(fits: Mapping[str, Fit]) -> Table:
    def cell(test: KsTest) -> RenderableType:
        mark = {"fits": "ok", "rejected": "no", "no verdict": " ?"}[outcome(test)]
        return plain(f"{test['d']:.4f} {mark}", _COLOURS[outcome(test)])

    rows = (
        (
            name,
            fit["unit"],
            figure(fit["likelihood"]["sigma"]),
            fixed(fit["likelihood"]["s"], 2),
            *map(cell, fit["ks"].values()),
        )
        for name, fit in fits.items()
    )
    result = table(
        ("Series", "Unit", "sigma", "s", "Gaussian", "Laplace", "Lognormal", "Finite"), rows, left=2
    )
    result.caption = "KS distance D. At 5%: ok fits, no is rejected, ? has no verdict."
    if shares := [fit["sampled_share"] for fit in fits.values() if "sampled_share" in fit]:
        result.caption += f" Sampled, from at least {_percent(min(shares))} of the values."
    return result


def _sample_facts(fit: Fit) -> Iterator[tuple[str, str]]:
    origin = "; simulated" if fit.get("simulated") else ""
    yield "Values", f"{fit['n']:,}, and {fit['gaps']:,} gaps{origin}"
    if share := fit.get("sampled_share"):
        yield "Sampled", f"these are {_percent(share)} of all the values, from all over the frame"
    if left_out := left_out_text(fit.get("left_out", {})):
        yield "Left out", left_out
    yield "Centre", f"{_with_unit(fit['centre'], fit)}, the median, is removed"
    if fit["rounding"]:
        yield ("Rounding", f"to steps of {fit['rounding']:.3g}, which the fits allow for")
    if count := fit["wild"]["n"]:
        listed = ", ".join(f"{value:g}" for value in fit["wild"]["values"][:5])
        yield (
            "Set aside",
            f"{count} that the mixture rules out: {listed}{', ...' if count > 5 else ''}",
        )
    if fit["likelihood"]["s"] == 0 or fit["moments"]["s"] == 0:
        yield "Tails", "no heavier than a Gaussian's"
    em = fit["em"]
    parts = (
        f"{weight:.1%} of sigma {figure(sigma)}{f' at {figure(mean)}' if mean else ''}"
        for weight, sigma, mean in zip(em["weights"], em["sigmas"], em["means"], strict=True)
    )
    yield "Finite mixture", ", ".join(parts)
    if sensor := fit["sensor"]:
        yield (
            "Sensor",
            (
                f"sigma is {figure(sensor['ratio'])} times its {_with_unit(sensor['noise'], fit)},"
                f" which leaves {_with_unit(sensor['outside'], fit)} to outside effects."
                f" The sensor makes {sensor['variance_share']:.1%} of the variance."
            ),
        )
        if sensor["time_below"] > 0.05:
            yield (
                "",
                f"The scale is below it {sensor['time_below']:.0%} of the time: is it overstated?",
            )


def ks_table(fit: Fit) -> Table:
    rows = (
        (
            LAW_NAMES[law],
            fixed(test["d"], 4),
            _p(test["p"]),
            _p(test["p_naive"]),
            plain(outcome(test), _COLOURS[outcome(test)]),
        )
        for law, test in fit["ks"].items()
    )
    return table(("KS test", "D", "p", "Textbook p", "At 5%"), rows)


def estimates_table(fit: Fit) -> Table:
    estimates = {"likelihood": fit["likelihood"], "moments (Khokhlov)": fit["moments"]}
    for windows in fit["windows"]:
        size = f"{windows['count']} windows of {windows['size']:.3g} {windows['unit']}"
        estimates |= {
            f"{size} (Khokhlov)": windows["paper"],
            f"{size} (corrected)": windows["corrected"],
        }
    rows = (
        (name, figure(found["sigma"]), fixed(found["s"], 3)) if found else (name, "too few", "-")
        for name, found in estimates.items()
    )
    return table(("Lognormal mixture by", f"sigma{_in_unit(fit)}", "s"), rows)


def intervals_table(fit: Fit) -> Table:
    rows = (
        (f"{level}% within", *map(figure, widths.values()))
        for level, widths in fit["intervals"].items()
    )
    return table((f"Errors{_in_unit(fit)}", "Mixture", "Gaussian", "Observed"), rows)


def size_table(fit: Fit) -> Table:
    laws = "gaussian", "lognormal_mixture"
    rows = (
        (
            fixed(row["n"], 0),
            *(
                cell
                for law in laws
                for cell in (fixed(row["ks"][law]["d"], 4), outcome(row["ks"][law]))
            ),
        )
        for row in fit["by_size"]
    )
    return table(("Sample size", "Gaussian D", "At 5%", "Mixture D", "At 5%"), rows, left=0)


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _with_unit(value: float, fit: Fit) -> str:
    return f"{figure(value)} {fit.get('unit', '')}".strip()


def _in_unit(fit: Fit) -> str:
    return plots.labelled("", fit)


def _p(value: float | None) -> Shown:
    return Shown(value, "<0.001") if value is not None and value < 0.001 else fixed(value, 3)
