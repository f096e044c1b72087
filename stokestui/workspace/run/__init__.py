"""Making items: one step, the scans of a series, and parts of either on a cluster."""
