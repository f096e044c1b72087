"""The content of study.json as tables."""

from collections.abc import Mapping
from typing import Any

from stokestui.data.quantities import shown_unit
from stokestui.views.summaries.text import Sheet, figure, fixed, table

METRICS = {
    "mae": "MAE",
    "pa": "PA (%)",
    "r2": "R²",
    "ppmcc": "PPMCC",
    "outlier_difference": "Outliers",
}
_DECIMALS = {"pa": 1, "r2": 4, "ppmcc": 4, "outlier_difference": 0}


def study_table(study: Mapping[str, Any], quantity: str, statistic: str = "mean") -> Sheet:
    """One quantity's metrics: their `mean` or their `std` over folds or images."""
    rows = (
        [row["test"], row["train"], row["model"], row["runs"]]
        + [
            fixed(value, _DECIMALS[key])
            if key in _DECIMALS and statistic == "mean"
            else figure(value)
            for key, value in row[statistic][quantity].items()
        ]
        for row in study["summary"]
    )
    headings = [*(METRICS | {"mae": f"MAE ({shown_unit(quantity)})"}).values()]
    result = table(["Test", "Train", "Model", "Runs", *headings], rows, left=3)
    result.title = f"{quantity}: {'means' if statistic == 'mean' else 'standard deviations'}"
    result.title_justify = "left"
    return result
