"""Fits several estimators on one split with less work than one by one, and the same results.

A `plan` compares the candidates and orders them so that those with work in common are neighbours.
`fits` then fits them in that order, keeping only what the present one shares: the fitted first
`stages` of its pipeline, and what one of the `shortcuts` made for its last step.
"""
