"""The small data sets that scikit-learn ships, as tasks."""

from evaluable._checks import one_of
from evaluable.data.task import Task

_CLASSIFICATION = ("breast_cancer", "digits", "iris", "wine")
_REGRESSION = ("diabetes",)


def tsk(key: str) -> Task:
    """The task "breast_cancer", "diabetes", "digits", "iris" or "wine".

    Classes have their names, and the positive class of "breast_cancer" is "malignant".
    """
    one_of(key, _CLASSIFICATION + _REGRESSION, "task")
    from sklearn import datasets

    data = getattr(datasets, f"load_{key}")(as_frame=True)
    if key in _REGRESSION:
        return Task(data.data, data.target, task_type="regr", id=key)
    labels = data.target_names[data.target.to_numpy()]
    positive = "malignant" if key == "breast_cancer" else None
    return Task(data.data, labels, positive=positive, task_type="classif", id=key)
