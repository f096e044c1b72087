"""The `cnn` for an atmosphere that changes with depth."""
