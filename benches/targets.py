"""The headline targets, each beside its peers in this one run. Words as arguments pick rows.

Every result is checked against its peer's before it is timed, and our validation is always on.
"""

import compileall
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import polars_ds as pds
import rapidstats.metrics as rapid
import scors
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from table import FIVE, binary, cancer, main, race, row
from timing import best_times, shown


def rank_peers(name, rows, polars_ds):
    truth, score = binary(rows)
    flags, frame = truth.astype(bool), pl.DataFrame({"y": truth.astype(np.uint32), "s": score})
    series = pl.Series(flags), frame["s"]
    return {
        "rapidstats": lambda: getattr(rapid, name)(*series),
        "polars-ds": lambda: frame.select(polars_ds).item(),
        "scors": lambda: getattr(scors, name)(flags, score),
    }


@row("Exact ROC AUC, 10M float64")
def _():
    peers = rank_peers("roc_auc", 10**7, pds.query_roc_auc("y", "s"))
    return race(lambda: ev.metrics.roc_auc(*binary(10**7)), peers, 10)


@row("Average precision, 10M")
def _():
    expression = pds.query_binary_metrics("y", "s").struct.field("avg_precision")
    peers = rank_peers("average_precision", 10**7, expression)
    return race(lambda: ev.metrics.average_precision(*binary(10**7)), peers, 8, tolerance=1e-6)


@row("Log loss, 10M")
def _():
    truth, prob = binary(10**7)
    frame = pl.DataFrame({"y": truth, "p": prob})
    peer = {"polars-ds": lambda: frame.select(pds.query_log_loss("y", "p")).item()}
    return race(lambda: ev.metrics.log_loss(truth, prob), peer, 15)


@row("Confusion matrix, 10M int64")
def _():
    truth, prob = binary(10**7)
    predicted = (prob > 0.5).astype(np.int64)

    def peer():
        found = rapid.confusion_matrix(truth, predicted)
        return [[found.tn, found.fp], [found.fn, found.tp]]

    return race(lambda: ev.metrics.confusion_matrix(truth, predicted), {"rapidstats": peer}, 8)


@row("MSE, 10M")
def _():
    truth, response = np.random.default_rng(0).normal(size=(2, 10**7))
    frame = pl.DataFrame({"y": truth, "p": response})
    error = (pl.col("y") - pl.col("p")).pow(2).mean()
    peers = {"polars": lambda: frame.select(error).item()}
    return race(lambda: ev.metrics.mse(truth, response), peers, 3)


@row("ROC AUC, 1,000 rows")
def _():
    truth, score = binary(1000)
    flags = truth.astype(bool)
    return race(
        lambda: ev.metrics.roc_auc(flags, score), {"scors": lambda: scors.roc_auc(flags, score)}, 2
    )


@row("`update`, 32 rows, five binary metrics")
def _():
    import torch
    from torcheval import metrics as te

    truth, prob = (column.reshape(-1, 32) for column in binary(32_000))
    batches = list(zip(truth, prob, strict=True))
    tensors = [(torch.from_numpy(p), torch.from_numpy(y)) for y, p in batches]
    ours = ev.Accumulator(["accuracy", "precision", "recall", "f1", "roc_auc"])
    theirs = [
        te.BinaryAccuracy(),
        te.BinaryPrecision(),
        te.BinaryRecall(),
        te.BinaryF1Score(),
        te.BinaryAUROC(),
    ]

    def stream():
        ours.reset()
        for y, p in batches:
            ours.update(y, prob=p)

    def peer():
        for metric in theirs:
            metric.reset()
        with torch.inference_mode():
            for p, y in tensors:
                for metric in theirs:
                    metric.update(p, y)

    stream(), peer()
    np.testing.assert_allclose(
        list(ours.result().values()), [m.compute() for m in theirs], rtol=1e-6
    )
    mine, name, other, *verdict = race(stream, {"torcheval": peer}, 40, tolerance=None)
    return mine / len(batches), name, other / len(batches), *verdict


@row("Accuracy, macro F1 and top-3, a batch of 65,536 x 10 float32")
def _():
    import torch
    from torcheval import metrics as te

    rng = np.random.default_rng(0)
    truth, logits = rng.integers(10, size=65_536), rng.normal(size=(65_536, 10)).astype(np.float32)
    tensors = torch.from_numpy(logits), torch.from_numpy(truth)
    ours = ev.Accumulator(["accuracy", "f1_macro", ev.msr("top_k_accuracy", k=3)])
    theirs = [
        te.MulticlassAccuracy(),
        te.MulticlassF1Score(num_classes=10, average="macro"),
        te.MulticlassAccuracy(k=3),
    ]

    def peer():
        return [metric.update(*tensors) for metric in theirs]

    ours.update(truth, logits=logits)
    np.testing.assert_allclose(
        list(ours.result().values()), [m.compute() for m in peer()], rtol=1e-5
    )
    return race(lambda: ours.update(truth, logits=logits), {"torcheval": peer}, 8, tolerance=None)


def together(names):
    def scoring(metrics):
        def work():
            accumulator = ev.Accumulator(metrics)
            accumulator.update(binary(10**7)[0], prob=binary(10**7)[1])
            return accumulator.result()

        return work

    works = {name: scoring([name]) for name in names}
    assert scoring(names)() == {name: work()[name] for name, work in works.items()}
    times = best_times({"all": scoring(names), **works}, seconds=0.4)
    dearest = max(names, key=times.get)
    ratio = times["all"] / times[dearest]
    return (
        times["all"],
        f"`{dearest}` alone",
        times[dearest],
        f"{ratio:.2f} times",
        "1.5 times",
        ratio <= 1.5,
    )


EIGHT = ["accuracy", "precision", "recall", "f1", "mcc", "specificity", "log_loss", "brier"]
row("Ten binary metrics together, 10M")(
    lambda: together([*EIGHT, "balanced_accuracy", "cohen_kappa"])
)
row("The same with ROC AUC and average precision")(
    lambda: together([*EIGHT, "roc_auc", "average_precision"])
)


@row("`evaluate`, a step of 32 rows")
def _():
    truth, prob = binary(320_000)
    features, weights, steps = np.column_stack([prob, prob]), np.array([0.5, 0.5]), 10_000
    evaluator = ev.Evaluator(lambda batch: batch @ weights, output="prob")

    def ours():
        return evaluator.evaluate(features, truth, batch_size=32, metrics=list(FIVE))

    def bare(model=evaluator.model):
        for start in range(0, len(truth), 32):
            model(features[start : start + 32]), truth[start : start + 32]

    assert abs(ours()["accuracy"] - np.mean((prob > 0.5) == truth)) < 1e-12
    mine, loop = (time / steps for time in best_times({"ours": ours, "bare": bare}).values())
    return mine, "bare loop", loop, f"+{shown(mine - loop)}", "+3 us", mine - loop <= 3e-6


def per_hook(hook):
    features, steps = np.zeros(20_000), 20_000
    evaluator, context = ev.Evaluator(lambda batch: batch), ev.SessionRunContext(None)

    def evaluating(hooks):
        return lambda: evaluator.evaluate(
            features, features, batch_size=1, metrics=["mse"], hooks=hooks
        )

    def own():
        for _ in range(steps):
            hook.before_run(context), hook.after_run(context, None)

    hooked, plain, alone = (
        time / steps
        for time in best_times(
            {"hooked": evaluating([hook]), "plain": evaluating([]), "own": own}
        ).values()
    )
    extra = hooked - plain - alone
    return (
        hooked,
        "no hook, plus its own time",
        plain + alone,
        f"+{shown(extra)}",
        "+1 us",
        extra <= 1e-6,
    )


class Watching(ev.SessionRunHook):
    def __init__(self, args):
        self.args = args

    def before_run(self, run_context):
        return self.args

    def after_run(self, run_context, run_values):
        self.seen = run_values


row("`evaluate`, a step with a hook")(lambda: per_hook(Watching(None)))
row("`evaluate`, a step with a hook that fetches labels and outputs")(
    lambda: per_hook(Watching(ev.SessionRunArgs(["labels", "outputs"])))
)


@row("`evaluate`, one batch through logistic regression, five metrics")
def _():
    truth, prob = binary(32)
    features = np.column_stack([prob, prob])
    model = LogisticRegression().fit(features, truth)
    evaluator = ev.Evaluator(model)
    works = {
        "ours": lambda: evaluator.evaluate(features, truth, metrics=list(FIVE)),
        "bare": lambda: model.decision_function(features),
    }
    mine, bare = best_times(works).values()
    return (
        mine,
        "one call of the model",
        bare,
        f"+{shown(mine - bare)}",
        "+200 us",
        mine - bare <= 2e-4,
    )


def torch_loop(size, target):
    import torch
    import torchmetrics.classification as tm
    from torcheval import metrics as te

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
    batches = [(torch.randn(size, 32), torch.randint(10, (size,))) for _ in range(100)]
    evaluator, macro = ev.Evaluator(model, output="logits"), {"num_classes": 10, "average": "macro"}
    metrics = [
        "accuracy",
        ev.msr("top_k_accuracy", k=3),
        *(ev.msr(name, average="macro", zero_division=0) for name in ("precision", "recall", "f1")),
    ]

    def loop(library, top, **options):
        theirs = [
            library.MulticlassAccuracy(num_classes=10, average="micro", **{top: k}, **options)
            for k in (1, 3)
        ]
        theirs += [
            getattr(library, f"Multiclass{name}")(**macro, **options)
            for name in ("Precision", "Recall", "F1Score")
        ]
        model.eval()
        with torch.inference_mode():
            for features, truth in batches:
                logits = model(features)
                for metric in theirs:
                    metric.update(logits, truth)
        return [float(metric.compute()) for metric in theirs]

    peers = {
        "torcheval": lambda: loop(te, "k"),
        "torchmetrics": lambda: loop(tm, "top_k", validate_args=False),
    }
    return race(
        lambda: list(evaluator.evaluate(input_fn=batches, metrics=metrics).values())[:5],
        peers,
        target,
        1e-5,
        2,
    )


row("`evaluate`, a torch MLP with five metrics, 100 batches of 32")(lambda: torch_loop(32, 2))
row("`evaluate`, the same with batches of 4,096")(lambda: torch_loop(4096, 1))


@row("Stratified 10-fold, 1M rows, all index arrays")
def _():
    truth, features = binary(10**6)[0], np.empty((10**6, 1))
    ours, theirs = (
        ev.rsmp("cv", folds=10, seed=0),
        StratifiedKFold(10, shuffle=True, random_state=0),
    )

    def balance(splitter):
        return sorted(
            (len(train), truth[test].sum()) for train, test in splitter.split(features, truth)
        )

    assert balance(ours) == balance(theirs)
    peers = {
        "scikit-learn": lambda: list(theirs.split(features, truth)),
        "scikit-learn, unshuffled": lambda: list(StratifiedKFold(10).split(features, truth)),
    }
    return race(lambda: list(ours.split(features, truth)), peers, 3, tolerance=None)


@row("`resample`, dummy, 100 iterations, five metrics")
def _():
    features, truth, resampling, folds = cancer()

    def ours():
        result = ev.resample(ev.Task(features, truth), DummyClassifier(), resampling)
        return list(result.aggregate(list(FIVE)).values())

    def peer(n_jobs):
        found = cross_validate(
            DummyClassifier(), features, truth, cv=folds, scoring=FIVE, n_jobs=n_jobs
        )
        return [abs(found[f"test_{name}"].mean()) for name in FIVE]

    peers = {f"cross_validate, n_jobs={n}": lambda n=n: peer(n) for n in (1, 2)}
    return race(ours, peers, 10, tolerance=1e-12, seconds=2)


@row("The same with a tree, two threads")
def _():
    features, truth, resampling, folds = cancer()
    tree = DecisionTreeClassifier(random_state=0)

    def ours():
        result = ev.resample(ev.Task(features, truth), tree, resampling, n_jobs=2)
        return result.aggregate(list(FIVE))["accuracy"]

    def fit_and_predict(fold):
        return clone(tree).fit(features[fold[0]], truth[fold[0]]).predict(features[fold[1]])

    def bare():
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(fit_and_predict, folds))

    hits = [np.mean(found == truth[test]) for found, (_, test) in zip(bare(), folds, strict=True)]
    assert abs(ours() - np.mean(hits)) < 1e-12
    mine, pool = best_times({"ours": ours, "bare": bare}, seconds=4, rounds=8).values()
    return mine, "bare two-thread pool", pool, f"{mine / pool - 1:+.1%}", "+5%", mine <= 1.05 * pool


@row("`import evaluable.metrics`")
def _():
    compileall.compile_dir(ev.__path__[0], quiet=1)  # as pip does on installing

    def importing(name):
        return lambda: subprocess.run([sys.executable, "-c", f"import {name}"], check=True)

    names = ("evaluable.metrics", "numpy")
    mine, numpy = best_times({name: importing(name) for name in names}, 2).values()
    return mine, "`import numpy`", numpy, f"+{shown(mine - numpy)}", "+30 ms", mine - numpy <= 0.03


if __name__ == "__main__":
    main()
