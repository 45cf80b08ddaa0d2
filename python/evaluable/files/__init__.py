"""Scores files of predictions.

Start at `score.py`. A `Source` cuts a file into pieces, a `Request` turns each batch of a piece
into the arguments of a metric stream, and `Scored` holds the mergeable result. pyarrow does the
reading, so a column name never becomes part of a query.
"""

from evaluable._checks import extra

extra("pyarrow")
