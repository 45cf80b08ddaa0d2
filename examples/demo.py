"""Cross-validate a pipeline on the Wisconsin breast cancer data, then score it on held-out rows."""

from collections import Counter

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evaluable as ev

METRICS = ["accuracy", "f1", "roc_auc", "log_loss", "brier"]

task = ev.tsk("breast_cancer")
splits = ev.partition(task, 0.8, seed=1)
pipeline = make_pipeline(StandardScaler(), LogisticRegression())


def note_strongest(callback, context):
    coefficients = context.learner.model[-1].coef_[0]
    context.data_extra = {"strongest": context.task.feature_names[abs(coefficients).argmax()]}


rr = ev.resample(
    task.subset(splits.train),
    pipeline,
    ev.rsmp("cv", folds=5),
    callbacks=ev.callback_resample("strongest", on_resample_end=note_strongest),
    seed=1,
)
print(f"Logistic regression, 5 folds of {rr.task.nrow} rows, positive class {task.positive!r}\n")
table = rr.score(METRICS)
table.loc["mean"] = rr.aggregate(METRICS)
print(table.round(4).to_string())
print(
    "\nStrongest feature, by folds:", dict(Counter(extra["strongest"] for extra in rr.data_extra))
)

pipeline.fit(task.features(splits.train), task.truth(splits.train))
held_out = ev.Evaluator(pipeline, positive=task.positive).evaluate(
    task.features(splits.test), task.truth(splits.test), batch_size=32, metrics=METRICS
)
print(
    f"\nOn {len(splits.test)} held-out rows:",
    *(f"{name} {held_out[name]:.4f}" for name in METRICS),
    sep="\n  ",
)
