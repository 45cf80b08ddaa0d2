"""The cost of splits and of iterations, beside scikit-learn and a bare loop. Words pick rows."""

import numpy as np
import pandas as pd
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import evaluable as ev
from table import FIVE, cancer, main, race, row
from timing import best_times, shown

ROWS = 10**6
RNG = np.random.default_rng(0)
X, LABELS, GROUPS = (
    np.empty((ROWS, 1)),
    (RNG.random(ROWS) < 0.3).astype(int),
    RNG.integers(10_000, size=ROWS),
)


def drain(splitter, arguments, most=10):
    return [
        len(train) + len(test)
        for _, (train, test) in zip(range(most), splitter.split(X, *arguments), strict=False)
    ]


def splitting(title, ours, theirs, *arguments, target=3):
    def measure():
        sizes = drain(ours, arguments)

        def only_writing():
            for size in sizes:
                np.arange(size)

        works = {"ours": lambda: drain(ours, arguments), "floor": only_writing}
        if theirs is not None:
            assert len(drain(theirs, arguments)) == len(sizes)
            works["theirs"] = lambda: drain(theirs, arguments)
        times = best_times(works, 0.5)
        ratio, over = times.get("theirs", 0) / times["ours"], times["ours"] / times["floor"]
        if ratio < target and (theirs is None or over <= 1.3):
            return (
                times["ours"],
                "writing the arrays",
                times["floor"],
                f"{over:.1f} times",
                "1.3 times",
                over <= 1.3,
            )
        return (
            times["ours"],
            "scikit-learn",
            times["theirs"],
            f"{ratio:.1f}x",
            f"{target}x",
            ratio >= target,
        )

    row(f"{title}, 1M rows")(measure)


class Bootstrap:
    """scikit-learn's way, with `resample`."""

    def split(self, X):
        from sklearn.utils import resample

        for seed in range(10):
            train = resample(np.arange(ROWS), random_state=seed)
            yield train, np.flatnonzero(np.bincount(train, minlength=ROWS) == 0)


SHUFFLED = {"shuffle": True, "random_state": 0}
splitting("`cv`", ev.rsmp("cv", seed=0), sk.KFold(10, **SHUFFLED))
splitting("`cv`, stratified", ev.rsmp("cv", seed=0), sk.StratifiedKFold(10, **SHUFFLED), LABELS)
splitting("`cv`, 10,000 groups", ev.rsmp("cv", seed=0), sk.GroupKFold(10), None, GROUPS)
splitting(
    "`cv`, stratified groups",
    ev.rsmp("cv", seed=0),
    sk.StratifiedGroupKFold(10),
    LABELS,
    GROUPS,
    target=50,
)
splitting(
    "`repeated_cv`, 5 x 2, stratified",
    ev.rsmp("repeated_cv", folds=2, repeats=5, seed=0),
    sk.RepeatedStratifiedKFold(n_splits=2, n_repeats=5),
    LABELS,
)
splitting("`holdout`", ev.rsmp("holdout", seed=0), sk.ShuffleSplit(1, train_size=2 / 3))
splitting(
    "`subsampling`, stratified",
    ev.rsmp("subsampling", repeats=10, seed=0),
    sk.StratifiedShuffleSplit(10, train_size=2 / 3),
    LABELS,
)
splitting("`bootstrap`", ev.rsmp("bootstrap", repeats=10, seed=0), Bootstrap())
splitting("`loo`, ten splits", ev.rsmp("loo"), sk.LeaveOneOut())
splitting("`custom_cv`", ev.rsmp("custom_cv", f=GROUPS % 10), sk.PredefinedSplit(GROUPS % 10))
splitting("`time_series`", ev.rsmp("time_series", folds=10), sk.TimeSeriesSplit(10))
splitting("`insample`", ev.rsmp("insample"), None)


def bare_loop(model, features, truth, folds):
    rows = features.iloc if isinstance(features, pd.DataFrame) else features
    return lambda: [
        clone(model).fit(rows[train], truth[train]).predict(rows[test]) for train, test in folds
    ]


def overhead(model, table):
    features, truth, rule, folds = cancer()
    # The bare loop asks for no probabilities either.
    task, learner = ev.Task(table(features), truth), ev.Learner(model, predict_type="response")
    works = {
        "ours": lambda: ev.resample(task, learner, rule, n_jobs=1),
        "bare": bare_loop(model, table(features), truth, folds),
    }
    assert (works["ours"]().prediction().response == np.concatenate(works["bare"]())).all()
    mine, bare = (time / 100 for time in best_times(works, 2, 6).values())
    return (
        mine,
        "bare loop",
        bare,
        f"{'+' * (mine > bare)}{shown(mine - bare)}",
        "+60 us",
        mine - bare <= 6e-5,
    )


for model in (DummyClassifier(), GaussianNB()):
    for name, table in (("an array", np.asarray), ("a data frame", pd.DataFrame)):
        row(f"An iteration of {type(model).__name__} on {name}")(
            lambda m=model, t=table: overhead(m, t)
        )


@row("An empty callback stage")
def _():
    task, rule = ev.Task(np.zeros((20, 1)), np.arange(20.0)), ev.rsmp("repeated_cv", repeats=100)
    stages = {
        f"on_resample_{name}": lambda callback, context: None
        for name in ("begin", "before_train", "before_predict", "end")
    }
    callback, learner = ev.callback_resample("empty", **stages), ev.lrn("regr.featureless")
    works = {
        n: lambda n=n: ev.resample(task, learner, rule, [callback] * n, n_jobs=1) for n in (1, 0)
    }
    four, none = (time / 1000 for time in best_times(works).values())
    return (
        four,
        "no callback",
        none,
        f"+{shown((four - none) / 4)} each",
        "+2 us",
        four - none <= 8e-6,
    )


def logistic(through_adapter):
    features, truth, rule, folds = cancer()
    model = make_pipeline(StandardScaler(), LogisticRegression())

    def validated(module):
        found = module.cross_validate(model, features, truth, cv=folds, scoring=FIVE)
        return [abs(found[f"test_{name}"].mean()) for name in FIVE]

    def resampled():
        return list(
            ev.resample(ev.Task(features, truth), model, rule, n_jobs=1)
            .aggregate(list(FIVE))
            .values()
        )

    ours = (lambda: validated(ev)) if through_adapter else resampled
    return ours, lambda: validated(sk), bare_loop(model, features, truth, folds)


def against_bare(ours, _, bare):
    mine, loop = best_times({"ours": ours, "bare": bare}, 3, 6).values()
    return mine, "bare loop", loop, f"{mine / loop - 1:+.1%}", "+10%", mine <= 1.1 * loop


for title, adapted in (("`resample`", False), ("`ev.cross_validate`", True)):
    row(f"{title}, scaler + logistic regression, 100 iterations, five metrics")(
        lambda a=adapted: against_bare(*logistic(a))
    )
    row(f"{title}, the same")(
        lambda a=adapted: race(logistic(a)[0], {"cross_validate": logistic(a)[1]}, 2, seconds=3)
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
