"""Scores a fitted model, or its checkpoints, over batches of data."""
