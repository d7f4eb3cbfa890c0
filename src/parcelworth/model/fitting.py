"""From a table of sales, or a roll, to a fitted model and the record of how it did."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.evidence.reasons import Breakdown, break_down
from parcelworth.features.encoder import dates
from parcelworth.features.rows import Array, sample
from parcelworth.model.facts import gather_facts
from parcelworth.model.intake import Intake
from parcelworth.model.lesson import Lesson
from parcelworth.model.model import Model
from parcelworth.model.refusals import read_what_can_be
from parcelworth.schema import Config
from parcelworth.schema.forecast import shifted
from parcelworth.schema.names import moved
from parcelworth.tables import CellError
from parcelworth.training.folds import NO_FOLD, random_folds, splitter_folds
from parcelworth.training.owners import Owners
from parcelworth.training.recipes import choose_recipe
from parcelworth.training.support import Support
from parcelworth.training.train import Validation, train
from parcelworth.training.workers import Workers

EXPLAINED_ROWS = 600
ROLL_COMPARABLES = 60_000


@dataclass(frozen=True)
class Run:
    model: Model
    lesson: Lesson
    validation: Validation
    explained: Array  # positions in the lesson of a sample of rows
    breakdown: Breakdown  # of that sample

    def own_values(self, workers: Workers) -> Iterator[pl.DataFrame]:
        """A value for each row of the training file, from the fold that left it out."""
        lesson, cells = self.lesson, self.lesson.cells
        if lesson.forecast:
            yield from self.model.appraise_all([cells], workers)
            return
        fold = np.full(len(cells), NO_FOLD)
        fold[lesson.prepared.rows[lesson.used]] = self.validation.fold
        remarks = pl.Series([None] * len(cells), dtype=pl.String)
        remarks = remarks.scatter(lesson.prepared.rows, lesson.prepared.flags)
        done = 0
        for values in self.model.appraise_all([cells], workers, folds=fold):
            both = pl.concat_str(
                "flags", remarks.slice(done, len(values)), separator="; ", ignore_nulls=True
            )
            yield values.with_columns(both.replace("", None))
            done += len(values)


def fit_model(
    cells: pl.DataFrame,
    config: Config,
    workers: Workers,
    parcels: pl.DataFrame | None = None,
    splitter: Any = None,
) -> Run:
    """`parcels` limits the features to its columns. `splitter` replaces the random folds."""
    workers.progress("Reading the columns", 0, 1)
    lesson = Lesson.of(cells, config, parcels)
    if parcels is not None or lesson.forecast:
        _try_reading(lesson)
    settings = config.without_mention_of(lesson.prepared.protected)
    workers.progress("Reading the columns", 1, 1)
    schema, config, rows, price = lesson.schema, lesson.config, lesson.training_rows, lesson.price
    as_of = _valuation_date(lesson)
    recipe = choose_recipe(schema, rows, price, config)
    fold = choose_folds(lesson, recipe.folds, splitter)
    ensemble, validation = train(recipe, rows, price, fold, config.metric, workers)

    explained = sample(len(rows), EXPLAINED_ROWS)
    final = np.full(len(explained), NO_FOLD)
    breakdown = break_down(ensemble, rows.take(explained), final, exact=False)
    intake = Intake(
        schema=schema,
        encoder=lesson.encoder,
        owners=Owners.fit(lesson.ids, lesson.rows, fold),
        long_form=lesson.long_form,
        forecast=lesson.forecast,
        as_of=as_of,
        all_as_of=config.as_of is not None or lesson.forecast,
        own_sales=config.own_sales or lesson.forecast,
        uses_order=lesson.uses_order,
    )
    support = Support.fit(lesson.rows, validation.hinted, breakdown.importance(), schema)
    model = Model(
        intake,
        ensemble,
        support,
        *_comparables(lesson),
        lesson.prepared.where,
        {},
        settings.model_dump(mode="json"),
    )
    facts = gather_facts(model, lesson, validation, breakdown, recipe.notes)
    return Run(replace(model, facts=facts), lesson, validation, explained, breakdown)


class ParcelsError(CellError):
    """The cell is one of the parcels to value, and not of the training table."""


def _try_reading(lesson: Lesson) -> None:
    """A doubt about the parcels that only the user can settle must not cost them the fit."""
    cells = shifted(lesson.cells, -1) if lesson.forecast else lesson.cells
    try:
        read_what_can_be(lambda cells: lesson.schema.read(cells, partial=True), cells, strict=False)
    except CellError as error:
        name = moved(error.column, int(lesson.forecast))
        raise ParcelsError(error.row, name, error.value, error.problem) from None


def choose_folds(lesson: Lesson, count: int, splitter: Any) -> Array:
    if splitter is None or (isinstance(splitter, int) and splitter > 1):
        return random_folds(lesson.rows.parcel, splitter or count)
    # The splitter must see the rows in the user's order.
    given = np.argsort(lesson.used)
    fold = np.empty(len(given), int)
    fold[given] = splitter_folds(splitter, lesson.price[given], lesson.rows.parcel[given])
    return fold


def _valuation_date(lesson: Lesson) -> date | None:
    if lesson.forecast:
        return date((lesson.schema.target_year or 0) + 1, 1, 1)
    if lesson.rows.time is not None:
        return lesson.config.as_of or dates(lesson.rows.time.max(keepdims=True)).item()
    if lesson.config.as_of:
        raise InputError(
            "--as-of needs sale dates, and the training table has none. Name their column with "
            "--date, or leave out --as-of."
        )
    return None


def _comparables(lesson: Lesson) -> tuple[pl.DataFrame, Array]:
    """Every sale; or of a roll, whose parcels are many and alike, a sample of the latest year."""
    kept = np.flatnonzero(lesson.used < len(lesson.prepared.rows))
    if lesson.schema.is_roll:
        kept = kept[sample(len(kept), ROLL_COMPARABLES)]
    price = pl.Series(lesson.schema.target, lesson.price[kept])
    return lesson.prepared.table[lesson.used[kept]].with_columns(price), lesson.rows.parcel[kept]
