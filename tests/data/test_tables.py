"""Rows of a table are what its own library gives, in memory of their own."""

import numpy as np
import pandas as pd
import pytest

from evaluable.data import tables

VALUES = np.arange(24).reshape(6, 4)
FRAMES = {
    "one matrix": pd.DataFrame(VALUES),
    "by rows": pd.DataFrame(VALUES, copy=False),
    "truth values": pd.DataFrame(VALUES > 9, columns=list("abcd")),
    "named index": pd.DataFrame(VALUES * 0.5).rename_axis("id"),
    "shifted index": pd.DataFrame(VALUES, pd.RangeIndex(3, 9)),
    "text index": pd.DataFrame(VALUES, list("aabbcc")),
    "levels": pd.DataFrame(VALUES, columns=pd.MultiIndex.from_product([[1, 2], [3, 4]])),
    "mixed": pd.DataFrame(VALUES).astype({0: "float32", 1: "category"}),
    "nullable": pd.DataFrame({"a": range(6)}, dtype="Int64"),
    "arrow": pd.DataFrame({"a": range(6)}, dtype="int64[pyarrow]"),
    "categories": pd.DataFrame({"a": range(6)}, dtype="category"),
    "sparse": pd.DataFrame({"a": range(1, 7)}).astype("Sparse[int64]"),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize("rows", [[4, 1, 1], [0, 1, 2, 3, 4, 5]])
def test_the_rows_of_a_frame_are_those_that_pandas_takes(frame, rows):
    got = tables.row_taker(frame)(np.array(rows))
    pd.testing.assert_frame_equal(got, frame.take(rows))
    if isinstance(frame.dtypes.iloc[0], np.dtype):
        assert not np.shares_memory(got.iloc[:, 0], frame.iloc[:, 0])
