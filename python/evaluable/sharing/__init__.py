"""Fits several estimators on one split with less work than separate fits, and the same results.

A candidate is one unfitted estimator, such as one point of a grid search. `plan` finds the work
that candidates have in common, and orders them so that those that share work are neighbours.
`fits` then fits them in that order. It keeps only the work of the latest candidate: the fitted
first steps of its pipeline (`stages`), and what one of the `shortcuts` made for its last step.
"""
