"""Simple baselines, scored on the same folds as the model."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from parcelworth.features.rows import Array, Feature, Rows, sample
from parcelworth.features.scale import Scale
from parcelworth.features.tabular.fitted import or_else
from parcelworth.learners.baselines import Classes, Lookup
from parcelworth.schema import Meaning, Schema
from parcelworth.training.metrics import errors

BEST_CONSTANT = {"rmse": "mean", "mae": "median", "rmsle": "geometric mean"}
ROWS_TO_CHOOSE = 10_000
Rung = Callable[[Array, Array], Array | float]  # from the rows to learn from, values for others


def cheap_rungs(
    schema: Schema, rows: Rows, price: Array, fold: Array, scored: Array, metric: str
) -> list[dict[str, Any]]:
    """Each rung's `name` and errors, simplest first."""
    return [rung for rung, _ in timed_rungs(schema, rows, price, fold, scored, metric)]


def timed_rungs(
    schema: Schema,
    rows: Rows,
    price: Array,
    fold: Array,
    scored: Array,
    metric: str,
    lookup: Sequence[str] = (),
) -> Iterator[tuple[dict[str, Any], float]]:
    """The same, with seconds. `lookup` names the tables' columns, which are otherwise chosen."""
    splits = [
        (np.flatnonzero(fold != k), np.flatnonzero((fold == k) & scored))
        for k in np.unique(fold[scored])
    ]
    actual = np.concatenate([price[held] for _, held in splits])
    start = time.perf_counter()
    for name, rung in _rungs(schema, rows, price, lookup):
        value = np.concatenate([np.zeros(len(held)) + rung(used, held) for used, held in splits])
        best = {"best_constant": True} if name == BEST_CONSTANT[metric] else {}
        yield {"name": name, **errors(value, actual), **best}, time.perf_counter() - start
        start = time.perf_counter()


def _rungs(
    schema: Schema, rows: Rows, price: Array, lookup: Sequence[str]
) -> Iterator[tuple[str, Rung]]:
    scale, draws = Scale.of(price), np.random.default_rng(0)
    logs = scale.log(price)
    yield "random draw", lambda used, held: price[draws.choice(used, len(held))]
    yield "mean", lambda used, _: price[used].mean()
    yield "median", lambda used, _: np.median(price[used])
    yield "geometric mean", lambda used, _: scale.exp(logs[used].mean())

    def look_up(table: Rows, used: Array, held: Array) -> Array:
        learner = Lookup("table", columns=list(table.features))
        learner.learn(table.take(used), logs[used])
        return scale.exp(learner.predict(table.take(held)))

    classes: dict[str, Feature] = {}
    for name in lookup or _telling_columns(rows, logs):
        cut = Classes.of(rows, name)
        classes[f"column {len(classes)}"] = Feature(cut(rows), (name,), cut.count)
        title = " × ".join(feature.sources[0] for feature in classes.values())
        yield f"table by {title}", partial(look_up, Rows(dict(classes), rows.parcel))

    if schema.is_roll:
        last = _last_values(schema, rows)

        def carry(grown: bool, used: Array, held: Array) -> Array:
            both = used[last[used] > 0]
            growth = np.median(price[both] / last[both]) if grown and len(both) else 1.0
            return or_else(last[held] * growth, float(np.median(price[used])))

        yield "last value", partial(carry, False)
        yield "last value × median growth", partial(carry, True)


def _telling_columns(rows: Rows, logs: Array) -> list[str]:
    """The column that makes the best table alone, and the one that then adds most."""
    some = sample(len(rows), ROWS_TO_CHOOSE)
    rows, logs = rows.take(some), logs[some]
    codes = {name: Classes.of(rows, name)(rows) for name in rows.features}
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


def _last_values(schema: Schema, rows: Rows) -> Array:
    """Each parcel's latest known value."""
    latest = schema.meaning(Meaning.LAST_VALUE)
    years = next((list(s.values()) for s in schema.series.values() if latest in s.values()), [])
    values = rows.features[latest or ""].values.astype(np.float64)
    for name in reversed(years):
        values = or_else(values, rows.features[name].values)
    return values
