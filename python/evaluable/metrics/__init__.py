"""One function for each metric. `docs/metrics.md` lists them."""

from evaluable.metrics._functions import *  # noqa: F403
from evaluable.metrics._functions import __all__ as __all__
