"""One module for each format of spectra or of maps."""
