"""The default engine for sales: smooth structure first, then comparables, then trees."""

from typing import Any

import numpy as np

from parcelworth.features.property import ForTrees, Totals
from parcelworth.features.rows import MARKET, Rows, Step
from parcelworth.features.scale import Scale
from parcelworth.features.scores import Scores
from parcelworth.learners.formula import Formula
from parcelworth.learners.kriging import SUMMARIES, Kriging
from parcelworth.learners.learner import Learner
from parcelworth.learners.net import Net
from parcelworth.learners.places import PlaceEffects
from parcelworth.learners.process import ExactProcess
from parcelworth.learners.trees import Trees
from parcelworth.learners.trend import Trend
from parcelworth.training.recipe import Recipe

SMALL_ROWS = 3000  # the exact process costs the cube of the rows
LARGE_ROWS = 60_000
FEWEST_LOCATED = 60


def tree_params(count: int, rate: float) -> dict[str, Any]:
    return {
        "learning_rate": rate,
        "num_leaves": int(np.clip(np.sqrt(count) / 4, 6, 63)),
        "min_data_in_leaf": int(np.clip(count / 100, 5, 30)),
        "feature_fraction": 0.35,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "lambda_l2": 5.0,
        "max_bin": 127,
    }


def sales_engine(rows: Rows, scale: Scale, effort: str) -> Recipe:
    count, quick = len(rows), effort == "quick"
    located = rows.xy is not None and np.count_nonzero(~np.isnan(rows.xy[:, 0])) >= FEWEST_LOCATED
    local = "kriging" if located else "places"
    steps: list[Step] = [Totals(), Scores(), Trend("trend"), Formula("formula", MARKET, scale.unit)]
    small = count <= SMALL_ROWS
    if small:
        steps.append(ExactProcess("exact process", MARKET))
    steps += [PlaceEffects("places", "trend"), ForTrees()]
    comparables = [Kriging(local, "trend", fallback="places")] if located else []
    if small:
        # A tenth of a small table cannot say when to stop, so slow trees run for a set time.
        slow = tree_params(count, 0.025) | {"feature_fraction": 0.25, "bagging_fraction": 0.7}
        steps.append(Trees("formula trees", "formula", tree_params(count, 0.05), huber=1.5))
        steps.append(Trees("plain trees", MARKET, slow, 500, patience=None, huber=2))
        steps += [*comparables, Trees("trees", local, slow, 160, patience=None, huber=2)]
    elif count <= LARGE_ROWS:
        params = tree_params(count, 0.05)
        steps += [Trees("plain trees", MARKET, params, 600), *comparables]
        steps.append(Trees("trees", local, params, 600, huber=3))
        steps.append(Trees("level trees", MARKET, params, 600, huber=4))
    else:
        steps += [Trees("plain trees", "trend", tree_params(count, 0.2), 250), *comparables]
        steps.append(Trees("trees", local, tree_params(count, 0.1), 200, huber=3))
    steps.append(Net("net", local))
    members = [step.name for step in steps if isinstance(step, Learner)]
    folds = 3 if count > LARGE_ROWS else 5
    return Recipe("default", scale, steps, members, hints=list(SUMMARIES), folds=folds)
