"""From an observation to maps: the methods, and the tiles that feed them."""
