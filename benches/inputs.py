"""Seeded inputs, with each column ready in the form that each library likes best."""

from functools import cached_property

import numpy as np
import polars as pl
import torch


class Data:
    """`y` and `p` are the truth and the prediction, `w` the weights and `q` the queries."""

    def __init__(self, y, p, w=None, q=None, **options):
        self.y, self.p, self.w, self.q, self.options = y, p, w, q, options

    @cached_property
    def flags(self):
        return self.y.astype(bool)

    @cached_property
    def frame(self):
        columns = {"y": self.y, "p": self.p, "w": self.w, "q": self.q}
        return pl.DataFrame({name: each for name, each in columns.items() if each is not None})

    @cached_property
    def series(self):
        """As rapidstats takes them."""
        as_flags = lambda column: column.cast(pl.Boolean) if column.dtype.is_integer() else column  # noqa: E731
        return as_flags(self.frame["y"]), as_flags(self.frame["p"])

    @cached_property
    def tensors(self):
        """The prediction first, as in PyTorch."""
        return torch.from_numpy(self.p), torch.from_numpy(self.y)

    def select(self, expression):
        return self.frame.select(expression).item()


def scores(rows, share=0.3):
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < share
    truth[:2] = True, False
    return Data(truth.astype(np.int64), 1 / (1 + np.exp(0.5 - truth - rng.normal(size=rows))))


def labels(rows):
    data = scores(rows)
    return Data(data.y, (data.p > 0.5).astype(np.int64))


def classes(cells, count=10):
    """Probabilities of `count` classes, in about `cells` cells and at least 100 rows."""
    rng, rows = np.random.default_rng(0), max(cells // count, 100, count)
    truth, prob = rng.permutation(np.arange(rows) % count), rng.exponential(size=(rows, count))
    prob[np.arange(rows), truth] += rng.exponential(count / 4, rows)
    return Data(truth, prob / prob.sum(axis=1, keepdims=True))


def class_labels(rows, count=10):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(rows) % count)
    return Data(truth, np.where(rng.random(rows) < 0.7, truth, rng.permutation(truth)))


def multilabel(cells):
    data = scores(max(cells, 1000))
    truth = data.y.reshape(-1, 10)
    truth[np.arange(len(truth)), np.arange(len(truth)) % 10] = 1
    return Data(truth, data.p.reshape(-1, 10))


def queries(rows):
    data = multilabel(rows)
    return Data(data.y.ravel()[:rows], data.p.ravel()[:rows], q=np.arange(rows) // 20)


def values(rows):
    rng = np.random.default_rng(0)
    truth = rng.gamma(3, size=rows) + 0.1
    return Data(truth, truth * rng.lognormal(0, 0.3, rows))


def vectors(cells):
    data = values(max(cells, 1000))
    return Data(data.y.reshape(-1, 10), data.p.reshape(-1, 10))
