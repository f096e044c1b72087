"""Each item as pages of tables and plots, which the application shows and `export` saves."""
