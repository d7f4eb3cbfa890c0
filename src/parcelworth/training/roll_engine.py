"""The default engine for rolls: a change, not a level."""

from typing import Any

from parcelworth.features.history import ORDER, History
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
from parcelworth.training.engine import tree_params, tuning_of, xgboost
from parcelworth.training.recipe import Recipe

COUNTY_ROWS = 100_000
MANY_CELLS = 2_000_000
HINTS = [IS_NEW, WORK, GROWTH, *EXPECTED.values(), REMAINDER, "(total peers' scatter)"]


def roll_engine(rows: Rows, history: History, scale: Scale, metric: str, effort: str) -> Recipe:
    count, quick = len(rows), effort == "quick"
    lean = quick or (count > COUNTY_ROWS and effort == "standard")
    steps: list[Step] = [LocalGrowth(scale), AgainstNeighbours()]
    parts = parts_of(history.transform(rows.take(slice(1))))
    # Peers are dear, and worth most where it is known who lies next door.
    adjacent = rows.xy is not None or ORDER in rows.features
    steps += [Peers(part, scale) for part in parts[: int(adjacent) if lean else None]]
    steps.append(Carried("carried", scale=scale))

    def trees(name: str, on: str, rounds: int, huber: float | None, **params: Any) -> GrowthTrees:
        params = tree_params(count, 0.1) | {"max_bin": 63} | params
        return GrowthTrees(name, on, params, rounds, None, huber, by_value=metric != "rmsle")

    if lean:
        rounds, rate = (50, 0.3) if quick else (130, 0.16)
        steps.append(trees("trees", "carried", rounds, 6, learning_rate=rate))
    else:
        # Random split points smooth over the few huge changes that every roll has.
        random = {"extra_trees": True, "min_data_in_leaf": 5, "feature_fraction": 0.5}
        mean = {"objective": "poisson"} if metric == "rmse" else {"learning_rate": 0.06}
        steps += [
            trees("trees", "carried", 220, 5, max_bin=127),
            WithPeers("peers", "carried"),
            trees("peer trees", "peers", 250, 15, **random),
            trees("mean trees", "carried", 250, None, lambda_l2=20.0, **random, **mean),
        ]
    tuning = []
    if effort == "best":
        steps.append(xgboost(count, "carried"))
        tuning = tuning_of("trees", count)
    members = [step.name for step in steps if isinstance(step, Learner)]
    folds = 3 if lean or count * len(rows.features) > MANY_CELLS else 5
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
