"""The default engine for rolls: a change, not a level."""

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

LARGE_ROWS = 100_000
HINTS = [IS_NEW, WORK, GROWTH, *EXPECTED.values(), REMAINDER, "(total peers' scatter)"]


def roll_engine(rows: Rows, history: History, scale: Scale, metric: str, effort: str) -> Recipe:
    count, quick = len(rows), effort == "quick"
    lean = quick or (count > LARGE_ROWS and effort == "standard")
    steps: list[Step] = [LocalGrowth(scale), AgainstNeighbours()]
    parts = parts_of(history.transform(rows.take(slice(1))))
    # Peers are dear, and worth most where it is known who lies next door.
    adjacent = rows.xy is not None or ORDER in rows.features
    steps += [Peers(part, scale) for part in parts[: int(adjacent) if lean else None]]
    steps.append(Carried("carried", scale=scale))

    def trees(name: str, on: str, rate: float, rounds: int, huber: float | None) -> GrowthTrees:
        params = tree_params(count, rate) | ({"max_bin": 63} if lean else {})
        if huber is None and metric == "rmse":
            params |= {"objective": "poisson", "learning_rate": 2 * rate}
        return GrowthTrees(name, on, params, rounds, None, huber, by_value=metric != "rmsle")

    if lean:
        steps.append(trees("trees", "carried", *((0.3, 50) if quick else (0.16, 130)), huber=6))
    else:
        steps += [
            trees("trees", "carried", 0.1, 220, huber=5),
            WithPeers("peers", "carried"),
            trees("peer trees", "peers", 0.1, 220, huber=5),
            trees("mean trees", "peers", 0.05, 150, huber=None),
        ]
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
