"""Ways in which one piece of work serves several fits. Each is a subclass of `base.Shortcut`."""

from evaluable.libraries.base import name_of, package_of
from evaluable.sharing.shortcuts.base import Shortcut
from evaluable.sharing.shortcuts.catboost import CatBoostTrees
from evaluable.sharing.shortcuts.ensembles import (
    AdaBoostStages,
    BaggingMembers,
    BoostingStages,
    ForestTrees,
    HistogramStages,
)
from evaluable.sharing.shortcuts.lightgbm import LightGBMTrees
from evaluable.sharing.shortcuts.neighbours import Neighbours
from evaluable.sharing.shortcuts.ridge import RidgePenalties
from evaluable.sharing.shortcuts.tokens import Tokens
from evaluable.sharing.shortcuts.xgboost import XGBoostTrees

SHORTCUTS: tuple[Shortcut, ...] = (
    AdaBoostStages(),
    BaggingMembers(),
    BoostingStages(),
    CatBoostTrees(),
    ForestTrees(),
    HistogramStages(),
    LightGBMTrees(),
    Neighbours(),
    RidgePenalties(),
    Tokens(),
    XGBoostTrees(),
)
_BY_CLASS = {(each.package, name): each for each in SHORTCUTS for name in each.classes}


def shortcut_for(step: object, user_sees_models: bool) -> tuple[Shortcut | None, str]:
    """Returns `(shortcut, obstacle)` for a step.

    The shortcut is `None` if there is none for the step's class, or if the obstacle rules it out.
    """
    shortcut = _BY_CLASS.get((package_of(step), name_of(step)))
    if shortcut is None:
        return None, ""
    if user_sees_models and not shortcut.gives_real_models:
        return None, f"a callback or store_models needs a real {name_of(step)}"
    obstacle = shortcut.obstacle(step)  # type: ignore[arg-type]
    return (None, obstacle) if obstacle else (shortcut, "")
