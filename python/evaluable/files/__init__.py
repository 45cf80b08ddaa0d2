"""Scores files of predictions.

Start at `score.py`. `sources.py` turns paths, URLs and tables into `Source` objects, which cut
themselves into pieces. `batches.py` decodes those on threads, a `Request` turns each batch into the
arguments of a metric stream, and `Scored` holds the mergeable result. pyarrow does the reading, so
a column name never becomes part of a query.
"""

from evaluable._checks import extra

extra("pyarrow")
