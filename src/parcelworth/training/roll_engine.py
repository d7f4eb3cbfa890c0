"""The default engine for rolls: a change, not a level."""

from typing import Any

from parcelworth.features.history import History
from parcelworth.features.neighbours import AgainstNeighbours, LocalGrowth, parts_of
from parcelworth.features.peers import Peers
from parcelworth.features.rows import Rows, Step
from parcelworth.features.scale import Scale
from parcelworth.learners.carried import (
    EXPECTED,
    GROWTH,
    IS_NEW,
    REMAINDER,
    WORK,
    Carried,
    WithPeers,
)
from parcelworth.learners.growth import GrowthTrees
from parcelworth.learners.learner import Learner
from parcelworth.learners.projection import MarketGrowth
from parcelworth.training.blend import evenly, stack
from parcelworth.training.engine import SMALL_ROWS, tree_params, tuning_of, xgboost
from parcelworth.training.recipe import Recipe

LARGE_ROWS = 100_000
HINTS = [IS_NEW, WORK, GROWTH, *EXPECTED.values(), REMAINDER, "(total peers' scatter)"]


def roll_engine(rows: Rows, history: History, scale: Scale, metric: str, effort: str) -> Recipe:
    count, quick, by_value = len(rows), effort == "quick", metric != "rmsle"
    lean = quick or (count > LARGE_ROWS and effort == "standard")
    parts = parts_of(history.transform(rows.take(slice(1))))
    steps: list[Step] = [LocalGrowth(scale), AgainstNeighbours()]
    steps += [Peers(part, scale) for part in (parts[:1] if lean else parts)]
    steps.append(Carried("carried", scale=scale))

    def trees(name: str, on: str, rate: float, rounds: int, **settings: Any) -> GrowthTrees:
        params = tree_params(count, rate) | settings.pop("params", {})
        patience = None if count <= SMALL_ROWS else 40
        return GrowthTrees(name, on, params, rounds, patience, by_value=by_value, **settings)

    steps.append(trees("trees", "carried", *((0.25, 60) if quick else (0.1, 250)), huber=5))
    if not lean:
        steps.append(WithPeers("peers", "carried"))
        steps.append(trees("peer trees", "peers", 0.1, 250, huber=5))
        mean = {"objective": "poisson", "learning_rate": 0.1} if metric == "rmse" else {}
        steps.append(trees("mean trees", "peers", 0.05, 150, params=mean))
    tuning = []
    if effort == "best":
        steps.append(xgboost(count, "carried"))
        tuning = tuning_of("trees", count)
    members = [step.name for step in steps if isinstance(step, Learner)]
    folds = 3 if lean else 5
    return Recipe("default", scale, steps, members, stack, [history], HINTS, folds, tuning=tuning)


def forecast_engine(rows: Rows, history: History, scale: Scale, metric: str) -> Recipe:
    """For a year in which no parcel has a value yet. The rows are several years' changes.

    What earlier years say about a parcel's growth may not last, so the trees get half a vote.
    """
    params = tree_params(len(rows), 0.1) | {"objective": "l1"}
    steps: list[Step] = [
        MarketGrowth(scale),
        Carried("carried", scale=scale),
        GrowthTrees("trees", "carried", params, rounds=150, by_value=metric != "rmsle"),
    ]
    members, hints = ["carried", "trees"], [IS_NEW, WORK]
    return Recipe("default", scale, steps, members, evenly, [history], hints, folds=3)
