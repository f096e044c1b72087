"""The Milne-Eddington atmosphere."""
