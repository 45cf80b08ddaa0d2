"""Facts about scikit-learn's splitters."""

from evaluable.libraries.scikit_learn.estimators import exact_name

# The key of the resampling that each splitter is equivalent to.
EQUIVALENTS = {
    "GroupShuffleSplit": "subsampling",
    "RepeatedKFold": "repeated_cv",
    "RepeatedStratifiedKFold": "repeated_cv",
    "ShuffleSplit": "subsampling",
    "StratifiedShuffleSplit": "subsampling",
    "TimeSeriesSplit": "time_series",
}
GROUP_SPLITTERS = {
    "GroupKFold",
    "GroupShuffleSplit",
    "LeaveOneGroupOut",
    "LeavePGroupsOut",
    "StratifiedGroupKFold",
}


def takes_groups(splitter: object) -> bool:
    """Returns whether the splitter should be passed groups. An unknown splitter always is."""
    name = exact_name(splitter)
    return name is None or name in GROUP_SPLITTERS


def reads_features(splitter: object) -> bool:
    """Returns whether the splitter may read the features, as opposed to only counting the rows."""
    return exact_name(splitter) is None


def is_leave_one_out(splitter: object) -> bool:
    return exact_name(splitter) == "LeaveOneOut"


def expects_rows_in_time_order(splitter: object) -> bool:
    return exact_name(splitter) == "TimeSeriesSplit"
