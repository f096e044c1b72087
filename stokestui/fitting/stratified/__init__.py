"""The fit of an atmosphere that changes with depth."""
