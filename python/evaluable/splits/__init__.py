"""Rules for splitting rows into training and test sets."""
