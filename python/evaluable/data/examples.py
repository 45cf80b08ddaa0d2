"""The small data sets that scikit-learn ships, as tasks."""

from evaluable._checks import one_of
from evaluable.data.task import Task

_CLASSIFICATION = ("breast_cancer", "digits", "iris", "wine")
_REGRESSION = ("diabetes",)


def tsk(key: str) -> Task:
    """Loads one of scikit-learn's small data sets as a task. Nothing is downloaded.

    Args:
        key: "breast_cancer", "digits", "iris" or "wine" for classification, or "diabetes" for
            regression.

    Returns:
        A task over a pandas frame, with the names of the classes as its labels. The positive class
        of "breast_cancer" is "malignant".

    Raises:
        ValueError: The key is unknown.

    Example:
        >>> import evaluable as ev
        >>> task = ev.tsk("breast_cancer")
        >>> task.nrow, task.classes.tolist(), task.positive
        (569, ['benign', 'malignant'], 'malignant')
    """
    one_of(key, _CLASSIFICATION + _REGRESSION, "task")
    import pandas
    from sklearn import datasets

    data = getattr(datasets, f"load_{key}")(as_frame=True)
    if key in _REGRESSION:
        return Task(data.data, data.target, task_type="regr", id=key)
    labels = pandas.Series(data.target_names[data.target.to_numpy()], name="target")
    positive = "malignant" if key == "breast_cancer" else None
    return Task(data.data, labels, positive=positive, task_type="classif", id=key)
