"""How well one set of maps agrees with another."""

from stokestui.evaluation.metrics import compare, outliers, paired

__all__ = ["compare", "outliers", "paired"]
