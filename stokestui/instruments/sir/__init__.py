"""The files of the inversion code SIR (Ruiz Cobo and del Toro Iniesta 1992)."""
