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

EXACT_ROWS = 3000  # the exact process costs the cube of the rows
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
    large = count > LARGE_ROWS
    located = rows.xy is not None and np.count_nonzero(~np.isnan(rows.xy[:, 0])) >= FEWEST_LOCATED
    steps: list[Step] = [Totals(), Scores(), Trend("trend"), Formula("formula", MARKET, scale.unit)]
    if count <= EXACT_ROWS:
        steps.append(ExactProcess("exact process", MARKET))
    steps += [PlaceEffects("places", "trend"), ForTrees()]
    params = tree_params(count, 0.1 if large else 0.05)
    steps.append(Trees("plain trees", MARKET, params))
    steps.append(Trees("trend trees", "trend", params))
    base = "places"
    if located:
        base = "kriging"
        steps.append(Kriging(base, "trend", fallback="places"))
    steps.append(Trees("trees", base, params, huber=2.0))
    steps.append(Net("net", base))
    members = [step.name for step in steps if isinstance(step, Learner)]
    return Recipe("default", scale, steps, members, hints=list(SUMMARIES), folds=3 if large else 5)
