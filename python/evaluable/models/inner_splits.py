"""Makes the splits inside an estimator, as in a search, follow the task's groups and order."""

from evaluable._errors import SetupError
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.libraries.base import Estimator, fit_parameters, name_of
from evaluable.libraries.imbalanced_learn import is_sampler
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn import splitters
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling, splits_of


def takes_groups(estimator: Estimator) -> bool:
    return hasattr(estimator, "fit") and "groups" in fit_parameters(estimator)


def reads_roles(estimator: Estimator) -> bool:
    """Returns whether groups or times could affect the estimator's own fit."""
    return (hasattr(estimator, "cv") and not is_sampler(estimator)) or takes_groups(estimator)


def inner_resampling(estimator: Estimator, has_groups: bool, has_order: bool) -> Resampling | None:
    """Returns a resampling to replace the estimator's `cv`, or `None` to leave `cv` as it is.

    A number of folds does not say how to split, so the task's groups and order decide. A splitter
    is kept as the user chose it, and is given the groups or the order if it uses them.
    """
    if not hasattr(estimator, "cv") or is_sampler(estimator):
        return None
    cv = estimator.cv
    if isinstance(cv, Resampling):
        return None if cv.is_for_particular_rows else cv
    if hasattr(cv, "get_n_splits"):
        uses_order = has_order and splitters.expects_rows_in_time_order(cv)
        uses_groups = has_groups and splitters.takes_groups(cv)
        return as_resampling(cv, allow_leak=True) if uses_order or uses_groups else None
    if not (has_groups or has_order):
        return None
    if share := scikit_learn.held_out_share_of(estimator):
        return Resampling("holdout", ratio=1 - share)
    if (folds := scikit_learn.folds_of(estimator)) is None:
        return None
    if has_order and scikit_learn.predicts_every_row(estimator):
        raise SetupError(
            f"the task has an order, but {name_of(estimator)} predicts every training row from the "
            "others, later ones included; if that is meant, give it a splitter, such as "
            f"cv=KFold({folds})"
        )
    return Resampling("time_series" if has_order else "cv", folds=folds)


def inner_pairs(
    estimator: Estimator, resampling: Resampling, data: Dataset, seed: int
) -> list[tuple[Rows, Rows]]:
    """Returns the splits of the rows in view as the list of positions that `cv=` takes."""
    try:
        return list(splits_of(resampling, data, seed).pairs())
    except ValueError as error:
        raise SetupError(
            f"the cv of {name_of(estimator)} does not suit the task: {error}"
        ) from None
