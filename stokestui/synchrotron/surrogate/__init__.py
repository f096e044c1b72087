"""A small network in place of the exact calculation. Only its training needs torch."""
