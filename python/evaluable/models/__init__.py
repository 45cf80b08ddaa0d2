"""From an unfitted estimator to a fitted model and its outputs. Nothing here knows metrics.

`specification` holds the unfitted estimator, `training` prepares a task's rows for it, `fitting`
brings weights, groups and validation rows to its parts, and `fitted` asks it for predictions.
"""
