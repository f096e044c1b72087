"""The exact coefficients. Its kernel is cached by this folder, so all that it uses lies here."""
