"""Scores files of predictions. pyarrow reads them, so no name ever becomes part of a query."""

from evaluable._checks import extra

extra("pyarrow", "files")
