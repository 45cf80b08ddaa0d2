"""Scores files of predictions.

Start at `score.py`. `keywords.py` makes a `Request`, `inputs.py` turns paths, URLs and tables into
`Source` objects, and `preparing.py` fits the two together as a `Job`. Sources cut themselves into
pieces, which `batches.py` decodes on threads. The request turns each batch into the arguments of a
metric stream, and `Scored` holds the mergeable result. pyarrow does the reading, so a column name
never becomes part of a query.
"""

from evaluable._checks import extra

extra("pyarrow")
