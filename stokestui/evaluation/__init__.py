"""How well one set of maps agrees with another."""

from stokestui.evaluation.metrics import compare, on_result, outliers, paired

__all__ = ["compare", "on_result", "outliers", "paired"]
