"""Where residuals come from: tables of many formats, maps, and fitted spectra."""
