"""A measure as a scikit-learn scorer."""

from typing import Any

from evaluable.data.columns import as_column
from evaluable.metrics.accumulator import scored, warn_undefined
from evaluable.metrics.measure import Measure
from evaluable.models.adapter import Adapter, named_outputs


class Scorer:
    """Called as `scorer(estimator, X, y)`. Higher is better, so a loss is negated."""

    def __init__(self, measure: Measure, positive: Any) -> None:
        if measure.minimize is None:
            raise ValueError(
                f"a scorer must know which way is better, and {measure.id} does not say; a metric "
                "written in Python takes msr(..., minimize=)"
            )
        self.measure, self.positive = measure, positive

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        model, y = Adapter(estimator), as_column(y, "y")
        classes = None if self.measure._is_of_values() else model.classes_with(y)
        outputs = named_outputs(model.function({self.measure._reads()}, classes)(X), "response")
        values, reasons = scored(
            [self.measure], classes, self.positive, y, sample_weight=sample_weight, **outputs
        )
        warn_undefined(reasons)
        return float(values[self.measure.id]) * (-1 if self.measure.minimize else 1)

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this of each scorer."""
        return True

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's routing for `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        return f"{self.measure!r}.scorer()"
