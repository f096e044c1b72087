"""The training loop that networks and surrogates share."""
