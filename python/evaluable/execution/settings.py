"""The settings of other libraries that can change a result, and are sent along with the work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from evaluable.libraries import pandas, pytorch
from evaluable.libraries.scikit_learn import estimators as scikit_learn


class Settings(NamedTuple):
    """A snapshot of the settings of scikit-learn, NumPy, pandas and PyTorch."""

    sklearn_config: dict[str, Any]
    numpy_errors: Any
    pandas_options: dict[str, Any]
    torch_dtype: str | None

    @classmethod
    def current(cls) -> "Settings":
        return cls(
            sklearn_config=scikit_learn.current_config(),
            numpy_errors=np.geterr(),
            pandas_options=pandas.current_options(),
            torch_dtype=pytorch.default_dtype(),
        )

    @contextmanager
    def in_this_process(self) -> Iterator[None]:
        """Applies the settings that all threads share."""
        with (
            pandas.using_options(self.pandas_options),
            pytorch.using_default_dtype(self.torch_dtype),
        ):
            yield

    @contextmanager
    def on_this_thread(self) -> Iterator[None]:
        """Applies the settings that each thread has for itself."""
        with np.errstate(**self.numpy_errors), scikit_learn.using_config(self.sklearn_config):
            yield
