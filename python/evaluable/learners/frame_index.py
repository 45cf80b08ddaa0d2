"""The index of the user's pandas frame, which `Prediction.to_frame(index=True)` carries."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable.data.columns import library_of
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows

if TYPE_CHECKING:
    import pandas

_BY_POSITION = "Use to_frame() instead: its row_ids are positions in the data, as for frame.iloc"


class FrameIndex(NamedTuple):
    """The index of the whole frame that was predicted, or the reason why it is not available."""

    labels: "pandas.Index[Any] | None" = None
    why_missing: str = "these predictions do not know the data that they were made from"

    @classmethod
    def of_table(cls, table: Any) -> "FrameIndex":
        """Returns the index of a pandas frame or series. Other tables have none."""
        if library_of(table) == "pandas" and hasattr(table, "iloc"):
            # A view, so that renaming the user's index later does not rename this one.
            return cls(table.index.view())
        return cls(None, f"the data is of type {type(table).__name__}, which has no pandas index")

    @classmethod
    def of_task(cls, data: Dataset, row_ids: Rows, truth: Any) -> "FrameIndex":
        """Returns the index of a task's frame, provided that the predicted rows are the task's."""
        if data.table is None:
            return cls(None, "the task's data was discarded, or left out of a saved result")
        index = cls.of_table(data.table)
        if index.labels is None or _are_rows_of(data, row_ids, truth):
            return index
        return cls(None, "these predictions are not for the rows of the result's task")

    def take(self, row_ids: Rows) -> "pandas.Index[Any]":
        """Returns the labels of these rows.

        Raises:
            ValueError: There is no index, or its labels do not identify the rows.
        """
        if self.labels is None:
            raise ValueError(f"index=True is not possible: {self.why_missing}. {_BY_POSITION}")
        if not self.labels.is_unique:
            raise ValueError(
                "index=True is not possible: the frame's index has repeated labels, so a join "
                f"would pair predictions with the wrong rows. {_BY_POSITION}"
            )
        return self.labels.take(row_ids)


def _are_rows_of(data: Dataset, row_ids: Rows, truth: Any) -> bool:
    """Returns whether the truth is the task's. A callback may have swapped in other predictions."""
    is_in_range = ((row_ids >= 0) & (row_ids < data.total_rows)).all()
    return bool(is_in_range) and np.array_equal(data.roles.target.values[row_ids], truth)
