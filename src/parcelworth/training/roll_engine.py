"""The default engine for rolls: a change, not a level."""

from parcelworth.features.history import History
from parcelworth.features.neighbours import AgainstNeighbours, LocalGrowth, Peers, parts_of
from parcelworth.features.rows import Rows, Step
from parcelworth.features.scale import Scale
from parcelworth.learners.growth import (
    EXPECTED_BUILDING,
    EXPECTED_LAND,
    IS_NEW,
    REBUILT,
    REMAINDER,
    Carried,
    GrowthTrees,
)
from parcelworth.learners.learner import Learner
from parcelworth.learners.projection import MarketGrowth
from parcelworth.training.blend import evenly
from parcelworth.training.engine import tree_params
from parcelworth.training.recipe import Recipe


def roll_engine(rows: Rows, history: History, scale: Scale, metric: str, effort: str) -> Recipe:
    count = len(rows)
    large = count > 100_000
    parts = parts_of(history.transform(rows.take(slice(1))))
    steps: list[Step] = [LocalGrowth(scale), AgainstNeighbours()]
    steps += [Peers(part, scale) for part in parts]
    steps.append(Carried("carried", scale=scale))
    params = tree_params(count, 0.05)
    emphasis = 0.0 if metric == "rmsle" else 1.0
    steps.append(GrowthTrees("l2", "carried", params, emphasis=emphasis))
    steps.append(
        GrowthTrees(
            "poisson",
            "carried",
            params | {"objective": "poisson", "learning_rate": 0.1},
            emphasis=emphasis,
        )
    )
    steps.append(GrowthTrees("huber", "carried", params, huber=3, emphasis=emphasis))
    steps.append(GrowthTrees("l1", "carried", params | {"objective": "l1"}, emphasis=emphasis))
    steps.append(GrowthTrees("l1p", "peers", params | {"objective": "l1"}, emphasis=emphasis))
    members = [step.name for step in steps if isinstance(step, Learner)]
    hints = [IS_NEW, REBUILT, "(expected growth)", EXPECTED_LAND, EXPECTED_BUILDING, REMAINDER]
    return Recipe(
        "default", scale, steps, members, shared=[history], hints=hints, folds=3 if large else 5
    )


def forecast_engine(rows: Rows, history: History, scale: Scale, metric: str) -> Recipe:
    """For a year in which no parcel has a value yet. The rows are several years' changes.

    What earlier years say about a parcel's growth may not last, so the trees get half a vote.
    """
    params = tree_params(len(rows), 0.1) | {"objective": "l1"}
    steps: list[Step] = [
        MarketGrowth(scale),
        Carried("carried", scale=scale),
        GrowthTrees("trees", "carried", params, rounds=150, emphasis=float(metric != "rmsle")),
    ]
    members, hints = ["carried", "trees"], [IS_NEW, REBUILT]
    return Recipe("default", scale, steps, members, evenly, [history], hints, folds=3)
