"""The one fold loop: fit a recipe on each split, blend its members, calibrate, and score."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from parcelworth.errors import InputError, ParcelworthWarning
from parcelworth.features.rows import Array, Rows, batches, sample
from parcelworth.training.blend import MOST_ROWS, Blend, HeldOut
from parcelworth.training.calibration import Calibration, Spread
from parcelworth.training.chain import Chain
from parcelworth.training.ensemble import Ensemble, forecast_doubt, market_index, with_hints
from parcelworth.training.folds import later_sales
from parcelworth.training.metrics import error
from parcelworth.training.recipe import Recipe
from parcelworth.training.tuning import tuned
from parcelworth.training.workers import Workers

BATCH = 50_000
CALIBRATION_ROWS = 45_000
DIVERGED = 30  # a member this many times farther off than a constant has blown up


@dataclass(frozen=True)
class Validation:
    """Values of training rows from fits, and blends, that never saw them."""

    fold: Array
    value: Array
    scored: Array  # true for the rows that tuning never saw; only they may be scored
    later: Array  # positions of the later sales that may be scored
    later_value: Array
    sampled: Array  # positions of the rows that have a `spread`
    spread: Spread
    hinted: Rows  # the sampled rows, with what the calibration read
    members: dict[str, float]  # each one's own error
    notes: list[str] = field(default_factory=list)


class Fit(NamedTuple):
    chain: Chain
    estimates: dict[str, Array]  # for the rows that were held out
    hints: dict[str, Array]


def fit_split(data: tuple[Recipe, Rows, Array], held: Array) -> Fit:
    recipe, rows, y = data
    used = slice(None) if not held.any() else ~held
    chain = Chain.fit(recipe.steps, rows.take(used), y[used])[0]
    estimates: dict[str, list[Array]] = {k: [] for k in recipe.members if k in chain.learners}
    hints: dict[str, list[Array]] = {}
    # The fit on every row is tried on a few of them, so that it too is seen not to blow up.
    judged = np.flatnonzero(held) if held.any() else sample(len(rows), 200)
    for part in batches(len(judged), BATCH):
        found = chain.transform(rows.take(judged[part]))
        for name in estimates:
            estimates[name].append(found.estimates[name])
        for name in set(recipe.hints).intersection(found.features):
            hints.setdefault(name, []).append(found.features[name].values)
    joined = {name: np.concatenate(parts) for name, parts in estimates.items()}
    for name, values in joined.items():
        if not np.abs(values - y[judged]).mean() <= DIVERGED * (y.std() + 1e-3):
            chain.failures[name] = "it diverged"
    return Fit(chain, joined, {name: np.concatenate(parts) for name, parts in hints.items()})


def train(
    recipe: Recipe, rows: Rows, price: Array, fold: Array, metric: str, workers: Workers
) -> tuple[Ensemble, Validation]:
    scale, count, y = recipe.scale, len(rows), recipe.scale.forward(price)
    shared, rows = Chain.fit(recipe.shared, rows, y)
    later = later_sales(rows.time)
    splits = [fold == k for k in range(fold.max() + 1)] + ([] if later is None else [later])
    with tuned(recipe, rows, price, metric, workers) as (recipe, scored, tuning_notes):
        final, *fits = workers.run(
            "Fitting", fit_split, (recipe, rows, y), [np.zeros(count, bool), *splits]
        )
    members, notes = _survivors(recipe, [final, *fits])
    hinted = [name for name in recipe.hints if all(name in fit.hints for fit in [final, *fits])]

    # The rows in their own order, then the later sales once more, as forecasts.
    position = np.concatenate([np.flatnonzero(held) for held in splits])
    order = np.concatenate([np.argsort(position[:count]), np.arange(count, len(position))])
    position, is_later = position[order], order >= count
    estimates = {k: np.concatenate([fit.estimates[k] for fit in fits])[order] for k in members}
    hints = {k: np.concatenate([fit.hints[k] for fit in fits])[order] for k in hinted}
    held = HeldOut(estimates, price[position], is_later)
    blend, value = _cross_blend(recipe, held, fold[position], metric)
    miss = scale.log(held.price) - scale.log(value)

    def with_their_hints(index: Array) -> Rows:
        own = {name: estimates[name][index] for name in blend.weights}
        clues = {name: values[index] for name, values in hints.items()}
        return with_hints(rows.take(position[index]), value[index], own, clues, scale)

    sampled = np.flatnonzero(scored)[sample(scored.sum(), CALIBRATION_ROWS)]
    judged = with_their_hints(sampled)
    calibration, spread = Calibration.fit(judged, miss[sampled], workers)
    last_sale = None if rows.time is None else float(rows.time.max())
    ahead = np.flatnonzero(is_later & scored[position])
    if later is not None and rows.time is not None and len(ahead):
        forecasts = with_their_hints(ahead)
        doubt = forecast_doubt(forecasts, market_index(fits[-1].chain), rows.time[~later].max())
        calibration = calibration.with_drift(forecasts, miss[ahead], *doubt)

    if zeros := np.count_nonzero((value[:count] <= 0) & (price > 0)):
        notes.append(
            f"Warning: '{recipe.name}' put {zeros:,} of {count:,} training rows at zero or less. "
            "A model fitted in money can do that to the cheapest properties: check values of 0."
        )
    whole, *folds = (fit.chain.pruned(blend.weights) for fit in [final, *fits[: fold.max() + 1]])
    own_errors = {
        k: error(metric, scale.back(estimates[k][:count][scored]), price[scored]) for k in members
    }
    return (
        Ensemble(recipe.name, scale, shared, whole, folds, blend, hinted, calibration, last_sale),
        Validation(
            fold,
            value[:count],
            scored,
            position[ahead],
            value[ahead],
            sampled,
            spread,
            judged,
            own_errors,
            tuning_notes + notes,
        ),
    )


def _survivors(recipe: Recipe, fits: list[Fit]) -> tuple[list[str], list[str]]:
    """The members that worked in every fit, and a note on each learner that did not."""
    failures = {name: why for fit in fits for name, why in fit.chain.failures.items()}
    notes = [f"Warning: the learner '{name}' was dropped: {why}." for name, why in failures.items()]
    members = [name for name in recipe.members if name not in failures]
    if not members:
        raise InputError(" ".join(["No model could be fitted to this table.", *notes]))
    for note in notes:
        warnings.warn(note, ParcelworthWarning, stacklevel=2)
    return members, notes


def _cross_blend(recipe: Recipe, held: HeldOut, fold: Array, metric: str) -> tuple[Blend, Array]:
    """The blend of all rows, and each row's value under a blend of the other folds."""

    def blend_of(chosen: Array) -> Blend:
        index = np.flatnonzero(chosen)
        return recipe.blender(held.take(index[sample(len(index), MOST_ROWS)]), recipe.scale, metric)

    value = np.empty(len(fold))
    for k in np.unique(fold):
        value[fold == k] = blend_of(fold != k)(held.take(fold == k).estimates)
    return blend_of(fold >= 0), recipe.scale.back(value)
