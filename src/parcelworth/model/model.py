"""A fitted model: all that the command line, the service and Python ask of one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from parcelworth.evidence.explanation import Explanation
from parcelworth.evidence.reasons import break_down
from parcelworth.features.rows import Array, Rows, batches
from parcelworth.learners.carried import split_value
from parcelworth.model.explainer import Explainer
from parcelworth.model.intake import Intake, Subjects
from parcelworth.model.refusals import outside, read_what_can_be
from parcelworth.schema import Role, Schema
from parcelworth.schema.sql import Derived
from parcelworth.tables import CellError, ReadOptions, restated
from parcelworth.tables.names import as_given
from parcelworth.tables.options import UNSTATED
from parcelworth.training.ensemble import Ensemble, forecast_doubt
from parcelworth.training.folds import NO_FOLD
from parcelworth.training.support import Support
from parcelworth.training.workers import Workers

BATCH = 10_000
BELOW_ZERO = "the recipe gives no positive value"
IMPOSSIBLE = "not valued: its figures are impossible"
ALL_BLANK = "not valued: every column is blank"


class Batch(NamedTuple):
    """Rows that have been read, and are ready to be valued anywhere."""

    table: pl.DataFrame
    refusals: dict[int, str]
    before: pl.DataFrame  # the user's columns that go before the value, and after it
    after: pl.DataFrame
    reasons: int
    folds: Array | None = None  # the fit that left each out, where ids cannot tell

    def part(self, rows: slice) -> "Batch":
        within = range(len(self.table))[rows]
        refusals = {row - rows.start: why for row, why in self.refusals.items() if row in within}
        folds = None if self.folds is None else self.folds[rows]
        tables = (self.before[rows], self.after[rows])
        return Batch(self.table[rows], refusals, *tables, self.reasons, folds)


@dataclass(frozen=True)
class Model:
    intake: Intake
    ensemble: Ensemble
    support: Support
    sales: pl.DataFrame  # the comparables: typed training rows, with the target
    sale_parcels: Array  # the parcel number of each
    where: Derived | None  # the class of property that it was trained on
    facts: dict[str, Any]  # what metrics.json holds
    settings: dict[str, Any] = field(default_factory=dict)  # the Config that it was fitted with

    @property
    def schema(self) -> Schema:
        return self.intake.schema

    def styled(self, decimal: str | None, day_first: bool | None) -> "Model":
        """The same model, told how to read cells that have two readings."""
        schema = replace(
            self.schema,
            readings=restated(self.schema.readings, decimal, day_first),
            derived=self.schema.derived.restated(decimal, day_first),
            output_derived=self.schema.output_derived.restated(decimal, day_first),
        )
        where = self.where and self.where.restated(decimal, day_first)
        return replace(self, intake=replace(self.intake, schema=schema), where=where)

    def read_options(self, stated: ReadOptions = UNSTATED) -> ReadOptions:
        """How to read a file of parcels: as the user says now, or else as they said in training."""
        encoding = stated.encoding or self.settings.get("encoding")
        return replace(stated, encoding=encoding, for_model=True)

    def subjects(self, cells: pl.DataFrame) -> Subjects:
        return self.intake.subjects(self._read(cells).table)

    def appraise(
        self, cells: pl.DataFrame, *, reasons: int = 0, partial: bool = False, strict: bool = False
    ) -> pl.DataFrame:
        """The columns of values.csv, with the top `reasons` if asked for.

        With `partial`, absent columns count as blank. A row with an unreadable cell is flagged and
        not valued, or with `strict` raises CellError.
        """
        return self._appraise_batch(self._read(cells, reasons, partial, strict))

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
                # Read before dividing: one row may show how the dates of all are written.
                whole = self._read(cells, reasons, first_row=done)
                whole = whole._replace(folds=None if folds is None else folds[done:])
                size = int(np.clip(len(cells) / workers.count + 1, 1000, BATCH))
                yield from map(whole.part, batches(len(cells), size))
                done += len(cells)

        return workers.stream(Model._appraise_batch, self, jobs())

    def explain(
        self, cells: pl.DataFrame, *, partial: bool = False, recorded: pl.DataFrame | None = None
    ) -> list[Explanation]:
        """Each row's value, with its reasons and its comparable sales.

        For a what-if, `recorded` holds the same parcels unchanged, so that they are still known
        for themselves and do not see their own prices.
        """
        batch = self._read(cells, partial=partial, strict=True)
        unchanged = None if recorded is None else self._read(recorded, partial=partial).table
        subjects = self.intake.subjects(batch.table, unchanged)
        return self._explainer.explain(
            subjects, self.appraise_subjects(subjects, 0, batch.refusals)
        )

    def _read(
        self,
        cells: pl.DataFrame,
        reasons: int = 0,
        partial: bool = False,
        strict: bool = False,
        first_row: int = 0,
    ) -> Batch:
        others = outside(self.where, cells, strict) if self.where else {}
        cells = self.intake.align(cells)
        try:
            table, refusals = read_what_can_be(
                lambda c: self.schema.read(c, partial), cells, strict
            )
        except CellError as error:
            column = self.intake.users_name(error.column)
            raise CellError(first_row + error.row, column, error.value, error.problem) from None
        given = {name.lower() for name in cells.columns}
        ids = [table[c.name] for c in self.schema.named(Role.ID) if c.name.lower() in given]
        outputs = self.schema.outputs(cells) if self.schema.output_names else pl.DataFrame()
        after = [column for column in outputs if column.name not in {c.name for c in ids}]
        return Batch(table, others | refusals, pl.DataFrame(ids), pl.DataFrame(after), reasons)

    def _appraise_batch(self, batch: Batch) -> pl.DataFrame:
        subjects = self.intake.subjects(batch.table)
        if batch.folds is not None:
            fold = np.where(batch.folds == NO_FOLD, subjects.fold, batch.folds)
            subjects = subjects._replace(fold=fold)
        values = self.appraise_subjects(subjects, batch.reasons, batch.refusals)
        before, after = (
            [c.alias(f"{c.name} (input)") if c.name in values.columns else c for c in table]
            for table in (batch.before, batch.after)
        )
        return as_given(pl.DataFrame([*before, *values, *after]))

    def appraise_subjects(
        self, subjects: Subjects, reasons: int = 0, refusals: dict[int, str] | None = None
    ) -> pl.DataFrame:
        rows, fold = subjects.rows, subjects.fold
        ensemble, scale = self.ensemble, self.ensemble.scale
        value, hinted = ensemble.value(rows, fold)
        flags, strangeness, blank = self.support.check(rows, hinted, self.intake.users_name)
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
        extras = split_value(hinted, value, scale)
        if reasons:
            extras |= self._top_reasons(rows, fold, reasons)

        for row in np.flatnonzero(value <= 0).tolist() if not scale.logged else []:
            flags[row] = "; ".join(filter(None, [BELOW_ZERO, flags[row]]))
        refused = dict.fromkeys(np.flatnonzero(~np.isfinite(high)).tolist(), IMPOSSIBLE)
        refused |= dict.fromkeys(np.flatnonzero(blank).tolist(), ALL_BLANK) | (refusals or {})
        for row, why in refused.items():
            flags[row] = why
        columns = [pl.Series(name, values) for name, values in (figures | extras).items()]
        if refused:
            columns = [column.scatter(sorted(refused), None) for column in columns]
        columns.insert(len(figures), pl.Series("flags", flags, pl.String))
        return pl.DataFrame(columns)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.intake, self.ensemble, self.sales, self.sale_parcels, self.facts)

    def _top_reasons(self, rows: Rows, fold: Array, count: int) -> dict[str, Any]:
        found, top = break_down(self.ensemble, rows, fold, exact=False), dict[str, Any]()
        ranked = np.argsort(-np.abs(found.amounts), axis=1, kind="stable")[:, :count]
        for rank, column in enumerate(ranked.T, 1):
            amounts = found.amounts[np.arange(len(rows)), column]
            top[f"reason_{rank}"] = pl.Series(found.columns, dtype=pl.String).gather(column)
            top[f"amount_{rank}"] = self.ensemble.scale.rounded(amounts)
        return top
