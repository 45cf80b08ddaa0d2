"""Joins files of predictions to files of labels and to those of a baseline."""

from evaluable.files.joining.matching import Dropped
from evaluable.files.joining.sides import baseline_column
from evaluable.files.joining.source import JoinedSource, joined

__all__ = ["Dropped", "JoinedSource", "baseline_column", "joined"]
