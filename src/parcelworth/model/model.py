"""A fitted model: all that the command line, the service and Python ask of one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from parcelworth.evidence.explanation import Explanation
from parcelworth.evidence.reasons import Breakdown, break_down
from parcelworth.features.rows import Array, Rows, batches
from parcelworth.learners.carried import split_value
from parcelworth.model.explainer import Explainer
from parcelworth.model.intake import Intake, Subjects
from parcelworth.model.refusals import read_what_can_be
from parcelworth.schema import Role, Schema
from parcelworth.tables import CellError
from parcelworth.training.ensemble import Ensemble, forecast_doubt
from parcelworth.training.folds import NO_FOLD
from parcelworth.training.support import Support
from parcelworth.training.workers import Workers

BATCH = 10_000
ALL_BLANK = "not valued: every column is blank"


class Batch(NamedTuple):
    cells: pl.DataFrame
    first_row: int
    reasons: int
    folds: Array | None


@dataclass(frozen=True)
class Model:
    intake: Intake
    ensemble: Ensemble
    support: Support
    sales: pl.DataFrame  # the comparables: typed training rows, with the target
    where: str | None  # the class of property that it was trained on
    facts: dict[str, Any]  # what metrics.json holds

    @property
    def schema(self) -> Schema:
        return self.intake.schema

    def styled(self, decimal: str | None, day_first: bool | None) -> "Model":
        """The same model, told how to read cells that have two readings."""
        said: dict[str, Any] = {} if decimal is None else {"decimal": decimal, "whole": False}
        said |= {} if day_first is None else {"day_first": day_first}
        readings = {name: replace(old, **said) for name, old in self.schema.readings.items()}
        schema = replace(self.schema, readings=readings)
        return replace(self, intake=replace(self.intake, schema=schema))

    def subjects(self, cells: pl.DataFrame, partial: bool = False) -> Subjects:
        """Read and encode rows. With `partial`, absent columns count as blank."""
        return self.intake.subjects(self.schema.read(self.intake.align(cells), partial))

    def appraise(
        self,
        cells: pl.DataFrame,
        *,
        reasons: int = 0,
        partial: bool = False,
        strict: bool = False,
        folds: Array | None = None,
    ) -> pl.DataFrame:
        """The columns of values.csv, with the top `reasons` if asked for.

        A row with an unreadable cell is flagged and not valued, or with `strict` raises CellError.
        `folds` says which fit left each row out, for training rows that look alike and have no id.
        """
        cells = self.intake.align(cells)
        table, refusals = read_what_can_be(self.schema, cells, self.where, partial, strict)
        subjects = self.intake.subjects(table)
        if folds is not None:
            subjects = subjects._replace(fold=np.where(folds == NO_FOLD, subjects.fold, folds))
        values = self.appraise_subjects(subjects, reasons, refusals)
        given = {name.lower() for name in cells.columns}
        before = [table[c.name] for c in self.schema.named(Role.ID) if c.name.lower() in given]
        after = self.schema.outputs(cells).get_columns() if self.schema.output_names else []
        before, after = (
            [c.alias(f"{c.name} (input)") if c.name in values.columns else c for c in columns]
            for columns in (before, after)
        )
        after = [column for column in after if column.name not in {c.name for c in before}]
        return pl.DataFrame([*before, *values.get_columns(), *after])

    def appraise_all(
        self,
        tables: Iterable[pl.DataFrame],
        workers: Workers,
        reasons: int = 0,
        folds: Array | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Like `appraise`, for any number of rows: in batches, side by side, in order."""

        def jobs() -> Iterator[Batch]:
            done = 0
            for cells in tables:
                size = int(np.clip(len(cells) / workers.count + 1, 1000, BATCH))
                for part in batches(len(cells), size):
                    own = None if folds is None else folds[done:][part]
                    yield Batch(cells[part], done + part.start, reasons, own)
                done += len(cells)

        return workers.stream(_appraise_batch, self, jobs())

    def appraise_subjects(
        self, subjects: Subjects, reasons: int = 0, refusals: dict[int, str] | None = None
    ) -> pl.DataFrame:
        rows, fold = subjects.rows, subjects.fold
        ensemble, scale = self.ensemble, self.ensemble.scale
        value, hinted = ensemble.value(rows, fold)
        flags, strangeness, blank = self.support.check(rows, hinted)
        variance, ahead = forecast_doubt(rows, ensemble.index, ensemble.last_sale)
        spread = ensemble.calibration.spread(hinted, variance + strangeness, ahead)
        low, high = (scale.exp(scale.log(value) + end) for end in (spread.low, spread.high))
        value = scale.rounded(value)
        figures = {
            "value": value,
            "low": scale.rounded(low),
            "high": scale.rounded(high),
            "confidence": spread.confidence.round(3),
            "fsd": spread.fsd.round(4),
        }
        extras = {name: scale.rounded(part) for name, part in split_value(hinted, value).items()}
        if reasons:
            extras |= self._top_reasons(rows, fold, reasons)

        refused = dict.fromkeys(np.flatnonzero(blank).tolist(), ALL_BLANK) | (refusals or {})
        for row, why in refused.items():
            flags[row] = why
        columns = [pl.Series(name, values) for name, values in (figures | extras).items()]
        if refused:
            columns = [column.scatter(sorted(refused), None) for column in columns]
        columns.insert(len(figures), pl.Series("flags", flags, pl.String))
        return pl.DataFrame(columns)

    def break_down(self, subjects: Subjects, exact: bool = True) -> Breakdown:
        return break_down(self.ensemble, subjects.rows, subjects.fold, exact)

    def explain(self, cells: pl.DataFrame, *, partial: bool = False) -> list[Explanation]:
        """Each row's value, with its reasons and its comparable sales."""
        table, refusals = read_what_can_be(
            self.schema, self.intake.align(cells), self.where, partial, strict=True
        )
        subjects = self.intake.subjects(table)
        return self._explainer.explain(subjects, self.appraise_subjects(subjects, 0, refusals))

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.intake, self.ensemble, self.sales, self.facts)

    def _top_reasons(self, rows: Rows, fold: Array, count: int) -> dict[str, Any]:
        found, top = break_down(self.ensemble, rows, fold, exact=False), dict[str, Any]()
        ranked = np.argsort(-np.abs(found.amounts), axis=1, kind="stable")[:, :count]
        for rank, column in enumerate(ranked.T, 1):
            amounts = found.amounts[np.arange(len(rows)), column]
            top[f"reason_{rank}"] = pl.Series(found.columns, dtype=pl.String).gather(column)
            top[f"amount_{rank}"] = self.ensemble.scale.rounded(amounts)
        return top


def _appraise_batch(model: Model, batch: Batch) -> pl.DataFrame:
    try:
        return model.appraise(batch.cells, reasons=batch.reasons, folds=batch.folds)
    except CellError as error:
        row = batch.first_row + error.row
        raise CellError(row, error.column, error.value, error.problem) from None
