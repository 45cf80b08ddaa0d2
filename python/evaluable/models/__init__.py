"""Fits estimators and reads their outputs. Nothing here knows about metrics.

`specification` holds the unfitted estimator, and `training` prepares a task's rows for it.
`fitting` passes weights, groups and validation rows to the estimator and to the estimators nested
in it, which are called its parts. `fitted` asks the fitted estimator for predictions.
"""
