"""Tables of coefficients, which surrogates learn from: read, made and summarised."""
