"""The default engine for sales: smooth structure first, then comparables, then trees."""

from functools import partial
from typing import Any

import numpy as np

from parcelworth.features.property import ForTrees, Totals
from parcelworth.features.rows import MARKET, Rows, Step
from parcelworth.features.scale import Scale
from parcelworth.features.scores import Scores
from parcelworth.learners.boosters import XGBoost
from parcelworth.learners.formula import Formula
from parcelworth.learners.kriging import SUMMARIES, Kriging
from parcelworth.learners.learner import Learner
from parcelworth.learners.net import Net
from parcelworth.learners.places import PlaceEffects
from parcelworth.learners.process import ExactProcess
from parcelworth.learners.trees import Trees
from parcelworth.learners.trend import Trend
from parcelworth.training.blend import stack
from parcelworth.training.recipe import Recipe, Span, Tuning

SMALL_ROWS = 3000  # the exact process costs the cube of the rows
LARGE_ROWS = 60_000
FEWEST_LOCATED = 60
TRIALS = 15
# What usually does best on a small table, whose own rows say little about the weights.
SMALL_WEIGHTS = {"exact process": 0.5, "plain trees": 0.3, "trees": 0.1, "kriging": 0.1}
KRIGING = {"quick": (16, 16), "standard": (40, 60), "best": (64, 120)}  # neighbours, learning steps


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
    count, quick, best = len(rows), effort == "quick", effort == "best"
    mapped = 0 if rows.xy is None else int(np.count_nonzero(~np.isnan(rows.xy[:, 0])))
    located = mapped >= FEWEST_LOCATED
    local = "kriging" if located else "places"
    neighbours, lessons = KRIGING[effort]
    large = count > LARGE_ROWS and not best
    kriging = Kriging(local, "trend", "places", neighbours * (3 if large else 4) // 4, lessons)

    steps: list[Step] = [Totals(), Scores(), Trend("trend")]
    if not quick or count <= SMALL_ROWS:
        steps.append(Formula("formula", MARKET, scale.unit))
    if not quick and count <= SMALL_ROWS * (2 if best else 1):
        steps.append(ExactProcess("exact process", MARKET))
    steps += [PlaceEffects("places", "trend"), ForTrees()]
    before, after = _trees(count, local, effort, mapped > 0.7 * count)
    steps += [*before, *([kriging] if located else []), *after]
    if not quick:
        steps.append(Net("net", local, most_rows=40_000))
    if best:
        steps += [Net("wide net", local, (256, 128), 30, seed=1), xgboost(count, local)]

    members = [step.name for step in steps if isinstance(step, Learner)]
    folds = 2 if quick and large else 3 if quick or large else 5
    tuning = tuning_of("trees", count) if best else []
    blender = partial(stack, prior=SMALL_WEIGHTS if "exact process" in members else None)
    return Recipe(
        "default", scale, steps, members, blender, hints=list(SUMMARIES), folds=folds, tuning=tuning
    )


def _trees(count: int, local: str, effort: str, mapped: bool) -> tuple[list[Trees], list[Trees]]:
    """Trees that see only the property, and trees that also see its comparable sales."""
    if effort == "quick":
        params = tree_params(count, 0.12)
        return [], [Trees("trees", local, params, 50, None, huber=3, most_rows=LARGE_ROWS)]
    if count <= SMALL_ROWS:
        # A tenth of a small table cannot say when to stop, so slow trees run for a set time.
        slow = tree_params(count, 0.025) | {"feature_fraction": 0.25, "bagging_fraction": 0.7}
        brisk = tree_params(count, 0.05)
        on_formula = Trees("formula trees", "formula", brisk, 800, patience=None, huber=1.5)
        plain = Trees("plain trees", MARKET, slow, 500, patience=None, huber=2)
        return [on_formula, plain], [Trees("trees", local, slow, 160, patience=None, huber=2)]
    if count > LARGE_ROWS and effort == "standard":
        params, most = tree_params(count, 0.12), max(LARGE_ROWS, count // 2)
        plain = Trees("plain trees", "trend", params, 250, most_rows=most)
        return [plain], [Trees("trees", local, params, 150, huber=3, most_rows=most)]
    # Set schedules scored better than early stopping, whose held-out tenth is a noisy judge.
    care = 2 if effort == "best" or not mapped else 1  # without a map, trees do most of the work
    haste = (3 if count > LARGE_ROWS else 1) / care

    def trees(name: str, on: str, rate: float, rounds: int) -> Trees:
        params = tree_params(count, rate * haste) | {"min_data_in_leaf": 12, "lambda_l2": 20.0}
        return Trees(name, on, params, rounds * care, patience=None, huber=5)

    plain = trees("plain trees", MARKET, 0.06, 450)
    return [plain], [trees("trees", local, 0.03, 250), trees("level trees", MARKET, 0.04, 300)]


def xgboost(count: int, on: str) -> XGBoost:
    params = {
        "learning_rate": 0.08 if count > LARGE_ROWS else 0.03,
        "max_depth": int(np.clip(np.log2(count) / 2 - 1, 3, 8)),
        "min_child_weight": 10,
        "subsample": 0.8,
        "colsample_bynode": 0.4,
        "reg_lambda": 10.0,
        "max_bin": 127,
    }
    return XGBoost("xgboost", on, params, rounds=700)


def tuning_of(trees: str, count: int) -> list[Tuning]:
    """The search that `best` makes over the chief LightGBM member, and over XGBoost."""
    leaves = tree_params(count, 0)["num_leaves"]
    shape = {
        "num_leaves": Span(max(leaves // 3, 3), leaves * 3, log=True),
        "min_data_in_leaf": Span(3, 150, log=True),
        "feature_fraction": Span(0.1, 0.8),
        "lambda_l2": Span(0.1, 200.0, log=True),
    }
    depth = {
        "max_depth": Span(2, 10),
        "min_child_weight": Span(1.0, 150.0, log=True),
        "colsample_bynode": Span(0.1, 0.8),
    }
    return [Tuning(trees, shape, TRIALS), Tuning("xgboost", depth, TRIALS)]
