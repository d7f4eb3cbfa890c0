"""Tuning estimators by Optuna, on a share of the parcels that no reported score comes from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Step
from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.errors import InputError
from parcelworth.features.hierarchical_means import inner_folds
from parcelworth.training.executor import Executor
from parcelworth.training.metrics import error
from parcelworth.training.pipeline import Pipeline
from parcelworth.training.recipe import Recipe, Tuning
from parcelworth.training.trials import TrialLog

SHARE = 0.3
MOST_ROWS = 60_000
FEWEST_ROWS = 150
ROWS_FOR_ONE_SPLIT = 5000  # with fewer, a trial is judged on every part in turn
PARTS = 3
BATCH = 5  # fixed, so that the trials do not depend on the number of workers
FIRST_ROUNDS = 100
HALVING = 3  # at each rung, one trial in this many goes on, with this many times the rounds


class Split(NamedTuple):
    """Rows that have been through the steps before the tuned estimator."""

    used: Dataset
    y: Array
    held: Dataset
    price: Array


class TuningData(NamedTuple):
    splits: list[Split]
    scale: TargetTransform
    metric: str


def tuning_rows(parcel: Array) -> Array:
    """Which rows tuning may see: whole parcels, and the same ones for every recipe."""
    parcels, position = np.unique(parcel, return_inverse=True)
    draw = np.random.default_rng(2).permutation(len(parcels))[position] / len(parcels)
    return draw < min(SHARE, MOST_ROWS / len(parcel))


@contextmanager
def tuned(
    recipe: Recipe, rows: Dataset, price: Array, metric: str, executor: Executor
) -> Iterator[tuple[Recipe, Array, list[str]]]:
    """The recipe with its best settings, which rows had no say in them, and what was chosen.

    The finished trials are kept on disk until the block ends well.
    """
    seen = tuning_rows(rows.parcel) if recipe.tuning else np.zeros(len(rows), bool)
    if seen.sum() < FEWEST_ROWS:
        skipped = [f"Tuning was skipped: it needs about {FEWEST_ROWS / SHARE:.0f} rows."]
        yield recipe, np.ones(len(rows), bool), skipped if recipe.tuning else []
        return
    rows, price = rows.take(seen), price[seen]
    log = TrialLog.of(rows, price, recipe.steps, recipe.tuning, recipe.scale, metric)
    notes = [f"Tuning saw {len(rows):,} rows. The scores come from the other {(~seen).sum():,}."]
    steps: list[Any] = list(recipe.steps)
    for tuning in recipe.tuning:
        at = [getattr(step, "name", None) for step in steps].index(tuning.estimator)
        earlier = Pipeline(steps[: at + 1]).pruned([tuning.estimator]).steps[:-1]
        parts = list(range(PARTS if len(rows) < ROWS_FOR_ONE_SPLIT else 1))
        splits = list(executor.stream(_split, (earlier, rows, price, recipe.scale), parts))
        data = TuningData(splits, recipe.scale, metric)
        with _optuna_quiet():
            best = _search(steps[at], tuning, data, log, executor)
        steps[at] = replace(steps[at], params=steps[at].params | best)
        chosen = ", ".join(f"{name} {value:.3g}" for name, value in best.items())
        notes.append(f"Tuned '{tuning.estimator}' in {tuning.trials} trials: {chosen}.")
    yield replace(recipe, steps=steps), ~seen, notes
    log.remove()


@contextmanager
def _optuna_quiet() -> Iterator[None]:
    from optuna import logging

    before = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        yield
    finally:
        logging.set_verbosity(before)


def _split(data: tuple[list[Step], Dataset, Array, TargetTransform], part: int) -> Split:
    steps, rows, price, scale = data
    held = inner_folds(rows, PARTS) == part
    y = scale.forward(price[~held])
    pipeline, used = Pipeline.fit(steps, rows.take(~held), y)
    return Split(used, y, pipeline.transform(rows.take(held)), price[held])


def _search(
    estimator: Any, tuning: Tuning, data: TuningData, log: TrialLog, executor: Executor
) -> dict[str, Any]:
    """Every choice is seeded, so a second run asks the same questions and the log answers them."""
    import optuna

    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.SuccessiveHalvingPruner(FIRST_ROUNDS, HALVING),
    )
    # The estimator's own settings compete too.
    own = {k: v for k, v in estimator.params.items() if k in tuning.space}
    study.enqueue_trial({k: v for k, v in own.items() if tuning.space[k].holds(v)})
    handle = executor.share(data)
    shared = replace(executor, share=lambda _: handle)  # sent once, not for every rung
    for done in range(0, tuning.trials, BATCH):
        executor.progress(f"Tuning {tuning.estimator}", done, tuning.trials)
        running = [study.ask() for _ in range(min(BATCH, tuning.trials - done))]
        params = {trial: estimator.params | _suggest(trial, tuning) for trial in running}
        for rounds in _rungs(estimator.rounds):
            tried = [replace(estimator, params=params[trial], rounds=rounds) for trial in running]
            losses = log.losses(tried, lambda new: shared.stream(_loss, data, new))
            # Best first, so that each trial is measured against all that beat it.
            ranked, running = sorted(zip(losses, running, strict=True), key=lambda x: x[0]), []
            for loss, trial in ranked:
                trial.report(loss, rounds)
                if rounds == estimator.rounds:
                    study.tell(trial, loss)
                elif trial.should_prune():
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                else:
                    running.append(trial)
    executor.progress(f"Tuning {tuning.estimator}", tuning.trials, tuning.trials)
    return {name: study.best_params[name] for name in tuning.space}


def _suggest(trial: Any, tuning: Tuning) -> dict[str, Any]:
    return {
        name: (trial.suggest_int if span.whole else trial.suggest_float)(
            name, span.low, span.high, log=span.log
        )
        for name, span in tuning.space.items()
    }


def _rungs(most: int) -> Iterator[int]:
    rounds = FIRST_ROUNDS
    while 2 * rounds <= most:
        yield rounds
        rounds *= HALVING
    yield most


def _loss(data: TuningData, estimator: Any) -> float:
    values = []
    for split in data.splits:
        pipeline = Pipeline.fit([estimator], split.used, split.y)[0]
        if pipeline.failures:
            raise InputError(
                f"'{estimator.name}' cannot be tuned: {pipeline.failures[estimator.name]}"
            )
        values.append(data.scale.back(pipeline.transform(split.held).estimates[estimator.name]))
    price = np.concatenate([split.price for split in data.splits])
    return float(np.nan_to_num(error(data.metric, np.concatenate(values), price), nan=1e300))
