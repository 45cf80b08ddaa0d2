"""Confidence intervals and significance tests, from arrays of predictions or scores."""
