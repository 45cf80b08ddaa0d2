"""Intervals and tests, from arrays of predictions or scores."""
