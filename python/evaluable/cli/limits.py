"""Matches the limits on the command line with the metrics that are computed."""

from evaluable.cli.values import parse_metrics
from evaluable.gates.limits import INTERVAL_SUFFIXES, Limit
from evaluable.metrics.measure import Measure


def _measure_of(limit: Limit, measures: list[Measure]) -> Measure | None:
    """Returns the measure with the limit's id, or else with its name and parameters, or `None`."""
    by_id = {measure.id: measure for measure in measures}
    if found := by_id.get(limit.key) or by_id.get(limit.metric):
        return found
    if ":" not in limit.metric:
        return None
    (wanted,) = parse_metrics([limit.metric])
    return next((m for m in measures if (m.name, m.params) == (wanted.name, wanted.params)), None)


def measures_with_limits(written: list[str], limits: list[Limit]) -> list[Measure]:
    """Returns the measures of --metrics, followed by those that only a limit names."""
    listed = parse_metrics(written)
    others = dict.fromkeys(limit.metric for limit in limits if _measure_of(limit, listed) is None)
    return parse_metrics([*written, *others])


def resolved(limits: list[Limit], measures: list[Measure], has_intervals: bool) -> list[Limit]:
    """Returns the limits with the keys of their results.

    Raises:
        ValueError: If a limit names no measure, would pass the worse models, or needs an interval
            that is not computed.
    """
    found = []
    for limit in limits:
        if (measure := _measure_of(limit, measures)) is None:
            ids = ", ".join(each.id for each in measures)
            raise ValueError(f"{limit.metric} is not among the metrics, which are {ids}")
        suffix = "" if limit.key == measure.id else limit.suffix
        if suffix in INTERVAL_SUFFIXES and not has_intervals:
            raise ValueError(
                f"{limit.key} is a bound of an interval, so `evaluable score` needs --ci"
            )
        limit.require_sense(measure.minimize)
        found.append(limit._replace(key=measure.id + suffix))
    return found
