"""From the solver's answer for any atmosphere to maps, flags, errors and spectra."""
