"""How well one set of maps agrees with another."""

from stokestui.evaluation.comparison import compared
from stokestui.evaluation.metrics import compare, limits_of, outliers
from stokestui.evaluation.overlaying import on_result

__all__ = ["compare", "compared", "limits_of", "on_result", "outliers"]
