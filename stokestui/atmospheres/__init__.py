"""Model atmospheres: their parameters, first guesses and spectra."""
