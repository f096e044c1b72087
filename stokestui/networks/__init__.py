"""Networks that learn an inversion from its results."""
