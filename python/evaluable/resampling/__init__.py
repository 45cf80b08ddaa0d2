"""`resample`: splits, callbacks, the run and its result."""
