"""`resample` and `benchmark`, and the results that they return."""
