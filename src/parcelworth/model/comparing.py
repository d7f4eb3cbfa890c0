"""The ladder: baselines, recipes and the default engine, scored on the same folds and rows."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.model.facts import judged_on, judged_values
from parcelworth.model.fitting import choose_folds
from parcelworth.model.lesson import Lesson
from parcelworth.model.valuer import table_of
from parcelworth.schema import Config
from parcelworth.schema.joins import join_details
from parcelworth.training.ladder import timed_rungs
from parcelworth.training.metrics import errors
from parcelworth.training.recipes import check_recipe, choose_recipe
from parcelworth.training.train import train
from parcelworth.training.workers import Workers, open_workers


def compare(
    table: Any,
    target: str,
    *,
    recipes: Sequence[str] = (),
    lookup: Sequence[str] = (),
    cv: Any = None,
    cluster: str | None = None,
    n_jobs: int | None = None,
    config: Config | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """A row for each rung: its errors, its `gain` over the rung before, and its `seconds`.

    `cv` is a scikit-learn splitter. `settings`, such as `metric`, overrule those of `config`.
    """
    given = Config.checked((config or Config()).model_dump() | settings | {"target": target})
    check_recipes(given, recipes)
    (cells,), _ = join_details([table_of(table)], given)
    with open_workers(cluster, n_jobs=n_jobs) as workers:
        rungs = climb(cells, given, workers, recipes, lookup, cv)["rungs"]
    return pl.DataFrame(rungs, infer_schema_length=None)


def check_recipes(config: Config, asked: Sequence[str]) -> None:
    for name in (*asked, config.recipe, "default"):
        check_recipe(config.model_copy(update={"recipe": name}))


def climb(
    cells: pl.DataFrame,
    config: Config,
    workers: Workers,
    asked: Sequence[str],
    lookup: Sequence[str],
    splitter: Any = None,
) -> dict[str, Any]:
    """The `rungs`, with the `metric`, the number of `rows` that were scored, and `notes`."""
    lesson = Lesson.of(cells, config, None)
    schema, config, rows, price = lesson.schema, lesson.config, lesson.training_rows, lesson.price
    columns, metric = _lookup_columns(lesson, lookup), config.metric
    others = (name for name in (*asked, config.recipe) if name and name != "default")
    recipes = {
        name: choose_recipe(schema, rows, price, config.model_copy(update={"recipe": name}))
        for name in dict.fromkeys(["ridge", "trees", *others, "default"])
    }
    fold = choose_folds(lesson, recipes["default"].folds, splitter)

    notes, values, seconds, masks = list(lesson.prepared.notes), {}, {}, []
    for name, recipe in recipes.items():
        start = time.perf_counter()
        validation = train(recipe, rows, price, fold, metric, workers)[1]
        values[name], seconds[name] = judged_values(lesson, validation), time.perf_counter() - start
        judged_fold, mask = judged_on(lesson, validation)
        masks.append(mask)
        notes += recipe.notes + validation.notes
    # If any recipe tunes, no rung is scored on the rows that it tuned on.
    scored = np.all(masks, axis=0)

    timed = list(timed_rungs(schema, lesson.rows, price, judged_fold, scored, metric, columns))
    timed += [
        ({"name": name, **errors(value[scored], price[scored])}, seconds[name])
        for name, value in values.items()
    ]
    rungs: list[dict[str, Any]] = []
    for rung, taken in timed:
        before = rungs[-1][metric] if rungs else 0
        gain = 1 - rung[metric] / before if before else None
        rungs.append(rung | {"gain": gain, "seconds": taken})
    return {"metric": metric, "rows": int(scored.sum()), "rungs": rungs, "notes": notes}


def _lookup_columns(lesson: Lesson, names: Sequence[str]) -> list[str]:
    if len(names) > 2:
        raise InputError(f"A lookup table takes one or two columns, not {len(names)}.")
    features = {name.lower(): name for name in lesson.rows.features}
    for name in names:
        if name.lower() not in features:
            hint = suggestion(name, features.values()) or " `parcelworth inspect` lists them."
            raise InputError(f"The lookup column '{name}' is not a feature.{hint}")
    return [features[name.lower()] for name in names]
