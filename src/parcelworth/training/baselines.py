"""Simple baselines, scored on the same folds as the model."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Feature, sample
from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.dataset.training_set import TrainingSet
from parcelworth.estimators.baselines import Lookup, Strata
from parcelworth.training.cross_fit import Holdout
from parcelworth.training.metrics import errors

BEST_CONSTANT = {"rmse": "mean", "mae": "median", "rmsle": "geometric mean"}
ROWS_TO_CHOOSE = 10_000
Rung = Callable[[Array, Array], Array | float]  # from the rows to learn from, values for others


def score_baselines(
    training: TrainingSet, holdout: Holdout, more: Mapping[str, Rung], lookup: Sequence[str] = ()
) -> Iterator[tuple[dict[str, Any], float]]:
    """Each rung's `name` and errors, simplest first, and the seconds that it took.

    `more` are the task's own. `lookup` names the tables' columns, which are otherwise chosen.
    """
    fold, scored, price, metric = (
        holdout.fold,
        holdout.scored,
        training.price,
        training.config.metric,
    )
    splits = [
        (np.flatnonzero(fold != k), np.flatnonzero((fold == k) & scored))
        for k in np.unique(fold[scored])
    ]
    actual = np.concatenate([price[held] for _, held in splits])
    start = time.perf_counter()
    for name, rung in chain(_rungs(training.described, price, lookup), more.items()):
        value = np.concatenate([np.zeros(len(held)) + rung(used, held) for used, held in splits])
        best = {"best_constant": True} if name == BEST_CONSTANT[metric] else {}
        yield {"name": name, **errors(value, actual), **best}, time.perf_counter() - start
        start = time.perf_counter()


def _rungs(rows: Dataset, price: Array, lookup: Sequence[str]) -> Iterator[tuple[str, Rung]]:
    scale, draws = TargetTransform.of(price), np.random.default_rng(0)
    logs = scale.log(price)
    yield "random draw", lambda used, held: price[draws.choice(used, len(held))]
    yield "mean", lambda used, _: price[used].mean()
    yield "median", lambda used, _: np.median(price[used])
    yield "geometric mean", lambda used, _: scale.exp(logs[used].mean())

    def look_up(table: Dataset, used: Array, held: Array) -> Array:
        estimator = Lookup("table", columns=list(table.features))
        estimator.learn(table.take(used), logs[used])
        return scale.exp(estimator.predict(table.take(held)))

    classes: dict[str, Feature] = {}
    for name in lookup or _telling_columns(rows, logs):
        cut = Strata.of(rows, name)
        classes[f"column {len(classes)}"] = Feature(cut(rows), (name,), cut.count)
        title = " × ".join(feature.sources[0] for feature in classes.values())
        yield f"table by {title}", partial(look_up, Dataset(dict(classes), rows.parcel))


def _telling_columns(rows: Dataset, logs: Array) -> list[str]:
    """The column that makes the best table alone, and the one that then adds most."""
    some = sample(len(rows), ROWS_TO_CHOOSE)
    rows, logs = rows.take(some), logs[some]
    codes = {name: Strata.of(rows, name)(rows) for name in rows.features}
    cell, guess, chosen = np.zeros(len(rows), np.int64), np.full(len(rows), logs.mean()), []
    for _ in range(min(2, len(codes))):
        cells = {k: cell * (code.max() + 1) + code for k, code in codes.items() if k not in chosen}
        guesses = {name: _left_out_means(cell, logs, guess) for name, cell in cells.items()}
        best = min(guesses, key=lambda name: np.sum((guesses[name] - logs) ** 2))
        cell, guess = cells[best], guesses[best]
        chosen.append(best)
    return chosen


def _left_out_means(cell: Array, values: Array, fallback: Array) -> Array:
    position = np.unique(cell, return_inverse=True)[1]
    others = np.bincount(position)[position] - 1
    total = np.bincount(position, values)[position] - values
    return np.where(others > 0, total / np.maximum(others, 1), fallback)
