"""What metrics.json says about a run. Every score comes from rows that its model never saw."""

from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np

from parcelworth.evidence.reasons import Breakdown
from parcelworth.features.encoder import dates
from parcelworth.features.rows import Array, sample
from parcelworth.learners.formula import Formula
from parcelworth.model.lesson import Lesson
from parcelworth.model.model import Model
from parcelworth.training.calibration import CLOSE
from parcelworth.training.folds import later_sales
from parcelworth.training.ladder import cheap_rungs
from parcelworth.training.metrics import errors
from parcelworth.training.train import Validation

LIBRARIES = ("parcelworth", "polars", "numpy", "scipy", "scikit-learn", "lightgbm")
FORMULA_WINS = 0.25  # of the stack's weight
MOST_EXCLUDED = 20_000


def gather_facts(
    model: Model, lesson: Lesson, validation: Validation, breakdown: Breakdown, notes: list[str]
) -> dict[str, Any]:
    config, price, ensemble = lesson.config, lesson.price, model.ensemble
    scored = validation.scored
    facts: dict[str, Any] = {
        "target": config.target,
        "metric": config.metric,
        "kind": "forecast" if lesson.forecast else "roll" if model.schema.is_roll else "sales",
        "recipe": ensemble.recipe,
        "effort": config.effort,
        "rows": len(lesson.prepared.rows),
        "excluded": dict(lesson.prepared.ledger["reason"].value_counts().sort("reason").rows()),
        "validation": {
            **errors(validation.value[scored], price[scored]),
            "rows": int(scored.sum()),
        },
    }
    if len(later := validation.later) and lesson.rows.time is not None:
        first = dates(lesson.rows.time[later].min(keepdims=True)).item()
        scores = errors(validation.later_value, price[later])
        facts["later_sales"] = {**scores, "rows": len(later), "from": str(first)}
    if lesson.forecast and "later_sales" in facts:
        # Random folds know each year's market, which a forecast does not.
        facts["validation"] = facts.pop("later_sales")
    elif with_excluded := _with_excluded(model, lesson, validation):
        facts["with_excluded"] = with_excluded
    return facts | {
        "intervals": _intervals(model, lesson, validation),
        "baselines": cheap_rungs(
            model.schema, lesson.rows, price, *judged_on(lesson, validation), config.metric
        ),
        "members": {
            name: {"error": error, "weight": ensemble.blend.weights.get(name, 0.0)}
            for name, error in validation.members.items()
        },
        "formula": _formula(model),
        "importance": breakdown.importance(),
        "as_of": str(model.intake.as_of) if model.intake.as_of else None,
        "notes": [*lesson.prepared.notes, *_kept_but_odd(lesson), *notes, *validation.notes],
        "trained": str(date.today()),
        "versions": {name: version(name) for name in LIBRARIES},
    }


def judged_on(lesson: Lesson, validation: Validation) -> tuple[Array, Array]:
    """The folds, and the rows, behind the `validation` score. A forecast's is its backtest."""
    if not (lesson.forecast and len(validation.later)):
        return validation.fold, validation.scored
    later = np.asarray(later_sales(lesson.rows.time))
    return later.astype(int), later & validation.scored


def judged_values(lesson: Lesson, validation: Validation) -> Array:
    """Each row's value, from the folds of `judged_on`."""
    value = validation.value.copy()
    if lesson.forecast:
        value[validation.later] = validation.later_value
    return value


def _kept_but_odd(lesson: Lesson) -> list[str]:
    flags, notes = lesson.prepared.flags, []
    for flag in flags.drop_nulls().unique().sort():
        rows = lesson.prepared.rows[(flags == flag).arg_true()] + 1
        notes.append(f"Kept {len(rows):,} sales (such as row {rows[0]}) marked: {flag}.")
    return notes


def _with_excluded(model: Model, lesson: Lesson, validation: Validation) -> dict[str, Any] | None:
    """The score if the screened-out sales that have a price had counted too."""
    prepared = lesson.prepared
    left_out = np.flatnonzero(~prepared.usable & (prepared.target >= 0))
    if not len(left_out):
        return None
    scored = np.flatnonzero(validation.scored)
    # Both kinds of row keep the shares that they have in the file.
    share = min(len(scored) / len(lesson.price), MOST_EXCLUDED / len(left_out))
    some = left_out[sample(len(left_out), max(round(share * len(left_out)), 1))]
    kept = scored[sample(len(scored), round(share * len(lesson.price)))]
    _, rows, fold, _ = model.intake.as_trained.subjects(prepared.table[some])
    value = np.concatenate([validation.value[kept], model.ensemble.value(rows, fold)[0]])
    price = np.concatenate([lesson.price[kept], prepared.target[some]])
    return {**errors(value, price), "rows": len(price)}


def _intervals(model: Model, lesson: Lesson, validation: Validation) -> dict[str, Any]:
    scale, spread = model.ensemble.scale, validation.spread
    value, price = validation.value[validation.sampled], lesson.price[validation.sampled]
    miss = scale.log(price) - scale.log(value)
    covered = (spread.low <= miss) & (miss <= spread.high)
    close = np.abs(value - price) <= CLOSE * price
    by_value = np.array_split(np.argsort(value, kind="stable"), 5)
    by_confidence = np.array_split(np.argsort(spread.confidence, kind="stable"), 5)
    return {
        "coverage": float(covered.mean()),
        "coverage_by_value": [float(covered[fifth].mean()) for fifth in by_value],
        "confidence": [float(spread.confidence[fifth].mean()) for fifth in by_confidence],
        "within_10_percent": [float(close[fifth].mean()) for fifth in by_confidence],
        "rows": len(value),
    }


def _formula(model: Model) -> str | None:
    """The formula, if the members that rest on it carry real weight."""
    learners, weights = model.ensemble.final.learners, model.ensemble.blend.weights
    for name, learner in learners.items():
        resting = (w for k, w in weights.items() if name in (k, learners[k].on))
        if isinstance(learner, Formula) and sum(resting) >= FORMULA_WINS:
            return str(learner)
    return None
