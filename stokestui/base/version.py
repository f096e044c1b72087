__version__ = "0.1.0"
PROGRAM = f"stokestui {__version__}"
