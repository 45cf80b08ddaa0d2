"""Paired differences between two models, on all rows and in each slice of several slicings."""
