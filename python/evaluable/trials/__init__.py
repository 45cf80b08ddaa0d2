"""Runs the iterations of `resample` and `benchmark`, with their callbacks and their store."""
