"""The table of a run's predictions, and the scores, intervals and comparisons that it gives."""
