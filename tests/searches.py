"""Searches whose candidates learn nothing, so that a test decides their predictions."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

import evaluable as ev


class Column(RegressorMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, self.column]


def design_of(predictions, truth, folds=None, **roles):
    """Returns a design with a candidate for each column of predictions."""
    settings = [{"column": at} for at in range(predictions.shape[1])]
    task = ev.Task(predictions, truth, **roles)
    return ev.benchmark_grid(task, Column(), folds or ev.rsmp("cv", folds=5), settings)
