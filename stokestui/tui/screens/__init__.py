"""The screens that fill the terminal, and the form."""
