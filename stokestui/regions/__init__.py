"""Active regions: maps on an equal-area grid, their currents and shear, and the SHARP indices."""
