"""What the command line and the terminal application both show, as Rich renderables."""
