"""Learners, and the one way to ask a fitted model for predictions."""
