"""The table of a run's predictions, and the scores, intervals and comparisons computed from it."""
