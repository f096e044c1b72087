"""Metrics as JSON and CSV."""

import csv
import io
import json
from pathlib import Path

from stokestui.base.files import write_text
from stokestui.data.quantities import unit_of
from stokestui.evaluation.metrics import Metrics


def metrics_csv(metrics: Metrics) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["quantity", "unit", *metrics["B"]])
    writer.writerows([name, unit_of(name), *row.values()] for name, row in metrics.items())
    return text.getvalue()


def write_metrics(metrics: Metrics, folder: Path) -> None:
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    write_text(folder / "metrics.csv", metrics_csv(metrics))
