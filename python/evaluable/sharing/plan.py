"""Finds the work that the candidates of one split have in common."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Estimator
from evaluable.models.specification import Specification
from evaluable.sharing.estimator_keys import key_of
from evaluable.sharing.shortcuts import shortcut_for
from evaluable.sharing.shortcuts.base import Shortcut

NOTHING_IN_COMMON = "no other candidate has work in common with it"
# Groups are divided until each worker has about this many, so that none waits long at the end.
_GROUPS_PER_WORKER = 2
_PLAIN_PIPELINE_ATTRIBUTES = {"steps", "memory", "transform_input", "verbose"}


class Route(NamedTuple):
    """The work that fitting one candidate takes, as a sequence of keys.

    If two routes start with the same keys, that part of the work is done once.

    Attributes:
        steps: A key for the type of pipeline, then one for each step before the last. A step that
            the shortcut absorbs is left out.
        first: The shortcut for the first step, whose work serves all splits.
        last: The shortcut for the last step.
        work: The keys of what `last` makes, the most widely shared first.
        size: Such as the number of trees. Among candidates with equal keys, the largest goes first.
        absorbs: Whether `last` also does the work of the step before its own.
        obstacle: Why a shortcut that exists for one of the steps cannot be used.
    """

    steps: tuple[Hashable, ...]
    first: Shortcut | None = None
    last: Shortcut | None = None
    work: tuple[Hashable, ...] = ()
    size: float = 0
    absorbs: bool = False
    obstacle: str = ""

    @property
    def keys(self) -> tuple[Hashable, ...]:
        return self.steps + self.work


def least_groups(workers: int, splits: int, other_work: int = 0) -> int:
    """Returns how many groups each split needs to keep the workers busy."""
    wanted = 0 if workers == 1 else _GROUPS_PER_WORKER * workers - other_work
    return max(1, math.ceil(wanted / max(splits, 1)))


def steps_of(estimator: Estimator) -> list[Estimator]:
    """Returns the steps of a pipeline that can be taken apart, or else the estimator alone."""
    is_plain = (
        registry.is_walked(estimator) and vars(estimator).keys() <= _PLAIN_PIPELINE_ATTRIBUTES
    )
    if not is_plain or estimator.verbose or not hasattr(estimator.steps[-1][1], "fit"):
        return [estimator]
    return [step for _, step in estimator.steps]


class Plan:
    """The routes of some candidates, which are all fitted on the same splits.

    Attributes:
        are_seen: Whether the user gets the fitted models. If so, they must be real estimators and
            not stand-ins.
    """

    def __init__(
        self, candidates: Iterable[Specification], splits: int, are_seen: bool, has_weights: bool
    ) -> None:
        self.are_seen = are_seen
        self._splits = splits
        self._has_weights = has_weights
        # Long keys are slow to compare, so each gets a number from 1. The number 0 is no key.
        self._numbers: dict[Hashable, int] = {}
        self._routes: dict[Specification, Route] = {}
        # How many routes start with each sequence of two or more keys.
        self._uses: Counter[tuple[Hashable, ...]] = Counter()
        self._sizes: dict[tuple[Hashable, ...], set[float]] = defaultdict(set)
        for specification in candidates:
            route = self._routes[specification] = self._route(specification, self._numbers)
            self._uses.update(route.keys[:end] for end in range(2, len(route.keys) + 1))
            self._sizes[route.keys].add(route.size)

    def _route(self, specification: Specification, numbers: dict[Hashable, int]) -> Route:
        """Returns a candidate's route, and adds any new keys to `numbers`."""
        estimator = specification.estimator
        *earlier, final = steps_of(estimator)
        if specification.is_featureless or specification.is_pairwise:
            return Route((0,))
        if self._has_weights and any(map(imbalanced_learn.is_sampler, earlier)):
            return Route((0,), obstacle="the weights that follow a sampler depend on later steps")
        first, first_obstacle = shortcut_for(earlier[0], self.are_seen) if earlier else (None, "")
        last, last_obstacle = shortcut_for(final, self.are_seen)
        if first and not (first.is_for_first_steps and self._splits > 1):
            first = None
        if last and last.is_for_first_steps:
            last = None
        absorbs = bool(last and earlier and last.absorbs(earlier[-1]))
        # An estimator gets another seed inside a pipeline than alone, so the two share nothing.
        container_key = None if final is estimator else key_of(type(estimator))
        step_keys = [container_key, *map(key_of, earlier)]
        absorbed_key = step_keys.pop() if absorbs else None
        work_keys = [(absorbed_key, key) for key in last.keys(final)] if last else []

        def numbered(all_keys: Sequence[Hashable]) -> tuple[Hashable, ...]:
            return tuple(numbers.setdefault(key, len(numbers) + 1) for key in all_keys)

        return Route(
            steps=numbered(step_keys),
            first=first,
            last=last,
            work=numbered(work_keys),
            size=last.size(final) if last else 0,
            absorbs=absorbs,
            obstacle=last_obstacle or first_obstacle,
        )

    def route_of(self, specification: Specification) -> Route:
        """Returns the route of a planned candidate, or of one that a callback has changed."""
        if (route := self._routes.get(specification)) is not None:
            return route
        numbers = dict(self._numbers)
        route = self._route(specification, numbers)
        # Two different unplanned keys could get the same number, so make them match nothing.
        steps, work = (
            tuple(key if key in range(len(self._numbers) + 1) else object() for key in keys)
            for keys in (route.steps, route.work)
        )
        return route._replace(steps=steps, work=work)

    def shares_last_step(self, route: Route) -> bool:
        """Returns whether another candidate can use some work of this route's last step."""
        return route.last is not None and self._uses[route.keys[: len(route.steps) + 1]] > 1

    def shares_with_others(self, route: Route) -> bool:
        """Returns whether another candidate starts with the same work."""
        return self._uses[route.keys[:2]] > 1

    def shares(self, route: Route) -> bool:
        """Returns whether the candidate gains from other candidates, or from other splits."""
        return route.first is not None or self.shares_with_others(route)

    def sizes_with(self, route: Route) -> frozenset[float]:
        """Returns the sizes of all planned candidates that have the keys of this route."""
        return frozenset(self._sizes.get(route.keys, ()))

    def groups(self, candidates: Sequence[Specification], least: int) -> list[list[int]]:
        """Returns the positions of the candidates, in groups that one worker fits in order.

        Groups that share only first steps are divided until there are about `least`.
        """
        routes = [self._routes[each] for each in candidates]
        order = sorted(range(len(routes)), key=lambda at: (routes[at].keys, -routes[at].size))

        def first_work(at: int) -> Hashable:
            return routes[at].keys[:2] if self.shares_with_others(routes[at]) else at

        def whole_fit(at: int) -> Hashable:
            return routes[at].keys if routes[at].last else at

        families = [list(members) for _, members in groupby(order, first_work)]
        groups_per_family = math.ceil(least / max(len(families), 1))
        groups = []
        for members in families:
            # Candidates that one fit serves always stay together.
            fits = [list(served) for _, served in groupby(members, whole_fit)]
            length = math.ceil(len(fits) / groups_per_family)
            for start in range(0, len(fits), length):
                groups.append([at for served in fits[start : start + length] for at in served])
        return sorted(groups, key=min)
