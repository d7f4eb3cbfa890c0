"""Assembling explanations from a model's reasons and its stored sales."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from parcelworth.evidence.comparables import Pool, adjust, line_names
from parcelworth.evidence.explanation import Cell, Change, Comparable, Explanation, Reason
from parcelworth.evidence.reasons import Breakdown, break_down
from parcelworth.features.encoder import dates
from parcelworth.features.rows import LOCATION, MARKET, Array, joined
from parcelworth.model.intake import Intake, Subjects
from parcelworth.schema import Meaning, Role
from parcelworth.training.ensemble import Ensemble

TRAITS_SHOWN = 6


class Explainer:
    def __init__(
        self,
        intake: Intake,
        ensemble: Ensemble,
        sales: pl.DataFrame,
        parcels: Array,
        facts: dict[str, Any],
    ) -> None:
        self.intake, self.schema, self.ensemble = intake, intake.schema, ensemble
        self.kind = facts["kind"]
        sold = intake.as_trained.subjects(sales)
        rows, fold = replace(sold.rows, parcel=parcels), intake.owners.folds[parcels]
        self.sales = sold._replace(rows=rows, fold=fold, parcel=parcels)
        self.price = sales[self.schema.target].to_numpy()
        self.lines, self.id = line_names(self.schema), self.schema.one(Role.ID)
        self.shown = intake.encoder.latest
        self.pool = Pool.of(self.sales.rows, sorted(self.shown.values()), facts["importance"])
        traits = [self.shown[name] for name in facts["importance"] if name in self.shown]
        self.traits = traits[:TRAITS_SHOWN]
        if place := rows.telling_place:
            self.traits.append(place)
            self.shown[LOCATION] = place

    def explain(self, subjects: Subjects, values: pl.DataFrame) -> list[Explanation]:
        if not len(values):
            return []
        rows, scale = subjects.rows, self.ensemble.scale
        exact = break_down(self.ensemble, rows, subjects.fold, exact=True)
        grids = self._grids(subjects)
        when = [None] * len(rows) if rows.time is None else dates(rows.time).cast(pl.String)
        projection = self.intake.encoder.projection
        explanations = []
        for i, (cells, figures) in enumerate(
            zip(subjects.table.to_dicts(), values.to_dicts(), strict=True)
        ):
            valued = figures["value"] is not None
            grid = grids[i] if valued else []
            indicated = np.sum([sale.adjusted_price * sale.weight for sale in grid])
            explanations.append(
                Explanation(
                    id=cells.get(self.id or ""),
                    address=cells.get(self.schema.one(Role.ADDRESS) or ""),
                    kind=self.kind,
                    as_of=when[i],
                    **{
                        k: figures[k]
                        for k in ("value", "low", "high", "confidence", "fsd", "flags")
                    },
                    traits=self._traits(cells),
                    base=float(scale.rounded(exact.base[i])) if valued else None,
                    reasons=self._reasons(exact, i, cells, when[i]) if valued else [],
                    comparables=grid,
                    comparables_value=float(scale.rounded(indicated)) if grid else None,
                    changes=self._changes(cells, figures["value"]),
                    distance_unit="m" if projection and projection.in_degrees else "",
                )
            )
        return explanations

    def _traits(self, cells: dict[str, Any]) -> dict[str, Cell]:
        return {self.intake.users_name(name): _plain(cells[name]) for name in self.traits}

    def _reasons(self, found: Breakdown, i: int, cells: dict[str, Any], when: Cell) -> list[Reason]:
        amounts = self.ensemble.scale.rounded(found.amounts[i])
        figures = {k: _plain(cells[name]) for k, name in self.shown.items()} | {MARKET: when}
        return [
            Reason(found.columns[j], float(amounts[j]) + 0.0, figures.get(found.columns[j]))
            for j in np.argsort(-np.abs(amounts), kind="stable")
        ]

    def _changes(self, cells: dict[str, Any], value: float | None) -> list[Change]:
        last = self.schema.meaning(Meaning.LAST_VALUE)
        if last is None:
            return []
        changes, year = [Change("value", cells[last], value)], self.schema.target_year or 0
        for series, years in self.schema.series.items():
            if year in years and year - 1 in years:
                before, after = (_plain(cells[years[y]]) for y in (year - 1, year))
                changes += [Change(series, before, after)] if before != after else []
        return changes

    def _grids(self, subjects: Subjects) -> list[list[Comparable]]:
        count, sales = len(subjects.rows), self.sales
        picks = [
            self.pool.likest(subjects.rows.take(slice(i, i + 1)), subjects.parcel[i])
            for i in range(count)
        ]
        chosen, weight = (np.concatenate(parts) for parts in zip(*picks, strict=True))
        whose = np.repeat(np.arange(count), [len(pick[0]) for pick in picks])
        distinct, which = np.unique(chosen, return_inverse=True)
        everyone = joined(subjects.rows, sales.rows.take(distinct))
        fold = np.concatenate([subjects.fold, sales.fold[distinct]])
        breakdown = break_down(self.ensemble, everyone, fold, exact=False)
        amounts = adjust(breakdown, whose, count + which, self.price[chosen], self.schema)
        offsets = np.full((len(chosen), 2), np.nan)
        if everyone.xy is not None:
            offsets = everyone.xy[count + which] - everyone.xy[whose]
        table = sales.table[chosen]
        sold = None if self.schema.is_roll else self.schema.sale_dates(table)
        grids: list[list[Comparable]] = [[] for _ in range(count)]
        for j, cells in enumerate(table.to_dicts()):
            sale_date = None if sold is None else sold[j]
            grids[whose[j]].append(
                self._comparable(cells, sale_date, offsets[j], amounts[j], weight[j])
            )
        return grids

    def _comparable(
        self, cells: dict[str, Any], sold: date | None, offset: Array, amounts: Array, weight: float
    ) -> Comparable:
        price, rounded = cells[self.schema.target], self.ensemble.scale.rounded
        east, north, distance = (
            None if np.isnan(length) else round(float(length), 1)
            for length in (*offset, np.hypot(*offset))
        )
        return Comparable(
            id=cells.get(self.id or ""),
            address=cells.get(self.schema.one(Role.ADDRESS) or ""),
            date=str(sold) if sold else None,
            distance=distance,
            east=east,
            north=north,
            traits=self._traits(cells),
            price=price,
            adjustments=dict(zip(self.lines, (rounded(amounts) + 0.0).tolist(), strict=True)),
            adjusted_price=float(rounded(price + rounded(amounts).sum())),
            weight=float(weight),
        )


def _plain(cell: Any) -> Cell:
    return str(cell) if isinstance(cell, date) else cell
