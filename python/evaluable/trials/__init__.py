"""A run: its study, the trials and their four stages, and the store that keeps finished ones."""
