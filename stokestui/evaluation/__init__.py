"""How well one set of maps agrees with another."""

from stokestui.evaluation.metrics import at_depth, compare, limits_of, on_result, outliers, paired

__all__ = ["at_depth", "compare", "limits_of", "on_result", "outliers", "paired"]
