"""`resample` and `benchmark`: from their arguments to their results."""
