"""Finds the work that the candidates of one split have in common."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Estimator
from evaluable.models.specification import Specification
from evaluable.sharing.keys import key_of
from evaluable.sharing.shortcuts import shortcut_for
from evaluable.sharing.shortcuts.base import Shortcut

NOTHING_IN_COMMON = "no other candidate has work in common with it"
# Groups are divided until each worker has about this many, so that none waits long at the end.
_GROUPS_FOR_EACH_WORKER = 2
_PLAIN_PIPELINE = {"steps", "memory", "transform_input", "verbose"}


class Route(NamedTuple):
    """How one candidate is fitted. Equal beginnings of two routes are done once.

    Attributes:
        steps: A key for each step but the last that is fitted on its own, after one for the whole.
        first: The shortcut for the first of those steps, which serves all splits.
        last: The shortcut for the last step.
        work: The keys of what that shortcut makes, the most widely shared first.
        size: Of two candidates with the same `work`, the larger can serve the smaller.
        absorbs: Whether the shortcut does the work of the step before it too.
        obstacle: Why a shortcut that exists for one of its steps is not taken.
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
    wanted = 0 if workers == 1 else _GROUPS_FOR_EACH_WORKER * workers - other_work
    return max(1, math.ceil(wanted / max(splits, 1)))


def steps_of(estimator: Estimator) -> list[Estimator]:
    """Returns the steps of a pipeline that can be taken apart, or else the estimator alone."""
    is_plain = registry.is_walked(estimator) and vars(estimator).keys() <= _PLAIN_PIPELINE
    if not is_plain or estimator.verbose or not hasattr(estimator.steps[-1][1], "fit"):
        return [estimator]
    return [step for _, step in estimator.steps]


class Plan:
    """The routes of some candidates, which are all fitted to the same splits.

    Attributes:
        are_seen: Whether the user gets the fitted models, so that they must be real ones.
    """

    def __init__(
        self, candidates: Iterable[Specification], splits: int, are_seen: bool, has_weights: bool
    ) -> None:
        self.are_seen, self._splits, self._has_weights = are_seen, splits, has_weights
        # Long keys are slow to compare, so each gets a number.
        self._numbers: dict[Hashable, int] = {}
        self._routes: dict[Specification, Route] = {}
        self._uses: Counter[tuple[Hashable, ...]] = Counter()
        self._sizes: dict[tuple[Hashable, ...], set[float]] = defaultdict(set)
        for specification in candidates:
            route = self._routes[specification] = self._route(specification, self._numbers)
            self._uses.update(route.keys[:end] for end in range(2, len(route.keys) + 1))
            self._sizes[route.keys].add(route.size)

    def _route(self, specification: Specification, numbers: dict[Hashable, int]) -> Route:
        estimator = specification.estimator
        *earlier, final = steps_of(estimator)
        if specification.is_featureless or specification.is_pairwise:
            return Route((0,))
        if self._has_weights and any(map(imbalanced_learn.is_sampler, earlier)):
            return Route((0,), obstacle="the weights that follow a sampler depend on later steps")
        first, of_first = shortcut_for(earlier[0], self.are_seen) if earlier else (None, "")
        last, of_last = shortcut_for(final, self.are_seen)
        first = first if first and first.is_for_first_steps and self._splits > 1 else None
        last = last if last and not last.is_for_first_steps else None
        absorbs = bool(last and earlier and last.absorbs(earlier[-1]))
        # Seeds go by a part's place, which is another inside a pipeline.
        whole = None if final is estimator else key_of(type(estimator))
        keys = [whole, *map(key_of, earlier)]
        work = [(keys[-1] if absorbs else None, it) for it in last.keys(final)] if last else []

        def numbered(all_keys: Sequence[Hashable]) -> tuple[Hashable, ...]:
            return tuple(numbers.setdefault(key, len(numbers) + 1) for key in all_keys)

        steps, size = numbered(keys[: len(keys) - absorbs]), last.size(final) if last else 0
        return Route(steps, first, last, numbered(work), size, absorbs, of_last or of_first)

    def route_of(self, specification: Specification) -> Route:
        """Returns that of a planned candidate, or of one that a callback has changed."""
        if (route := self._routes.get(specification)) is not None:
            return route
        numbers = dict(self._numbers)
        route = self._route(specification, numbers)
        # A key that no planned candidate has is numbered anew each time, so it must match nothing.
        steps, work = (
            tuple(key if key in range(len(self._numbers) + 1) else object() for key in keys)
            for keys in (route.steps, route.work)
        )
        return route._replace(steps=steps, work=work)

    def shares_last_step(self, route: Route) -> bool:
        return route.last is not None and self._uses[route.keys[: len(route.steps) + 1]] > 1

    def shares_with_others(self, route: Route) -> bool:
        return self._uses[route.keys[:2]] > 1

    def shares(self, route: Route) -> bool:
        """Returns whether the candidate gains from other candidates, or from other splits."""
        return route.first is not None or self.shares_with_others(route)

    def sizes_with(self, route: Route) -> frozenset[float]:
        return frozenset(self._sizes.get(route.keys, ()))

    def groups(self, candidates: Sequence[Specification], least: int) -> list[list[int]]:
        """Returns the positions of the candidates, in groups that one worker fits in order.

        Groups that share only first steps are divided until there are about `least`.
        """
        routes = [self._routes[each] for each in candidates]
        order = sorted(range(len(routes)), key=lambda at: (routes[at].keys, -routes[at].size))

        def root(at: int) -> Hashable:
            return routes[at].keys[:2] if self.shares_with_others(routes[at]) else at

        def fit(at: int) -> Hashable:
            return routes[at].keys if routes[at].last else at

        roots = [list(members) for _, members in groupby(order, root)]
        pieces, groups = math.ceil(least / max(len(roots), 1)), []
        for members in roots:
            fits = [list(served) for _, served in groupby(members, fit)]
            length = math.ceil(len(fits) / pieces)
            for start in range(0, len(fits), length):
                groups.append([at for served in fits[start : start + length] for at in served])
        return sorted(groups, key=min)
