"""Tables and summaries, as Rich renderables."""
