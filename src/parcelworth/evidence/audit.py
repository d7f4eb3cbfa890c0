"""From a fit to the numbers in its report."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import LOCATION, Array
from parcelworth.dataset.training_set import TrainingSet
from parcelworth.evidence.effects import Effect, Scatter, effect_of
from parcelworth.evidence.groups import as_groups
from parcelworth.evidence.maps import Squares
from parcelworth.evidence.reasons import Attribution, attribute
from parcelworth.evidence.residuals import MOST_PLACES, Residuals
from parcelworth.io import as_text
from parcelworth.model.model import Model
from parcelworth.schema import Meaning, Role
from parcelworth.training.cross_fit import Holdout

EFFECTS_SHOWN = 6
ROWS_A_PLACE = 30  # for a ratio study of it to say something
SETTINGS = ("target", "metric", "effort", "recipe", "as_of", "own_sales", "where")


@dataclass(frozen=True)
class Maps:
    squares: Squares
    unit: str  # "m", or "" for the unit of projected coordinates
    ratio: Array  # for each square, the median of value over price
    location: Array | None  # and the multiple of value that is put down to location


@dataclass(frozen=True)
class Sizes:
    column: str
    price: Scatter
    price_per_area: Scatter


@dataclass(frozen=True)
class Outlier:
    names: dict[str, Any]  # what identifies the row: its id, address, place and date
    price: float
    value: float


class Audit:
    """The report's numbers, from the rows behind the headline score.

    What the data cannot support is None, or empty. `attribution` is of the rows `explained`.
    """

    def __init__(
        self,
        model: Model,
        training: TrainingSet,
        holdout: Holdout,
        explained: Array,
        attribution: Attribution,
    ) -> None:
        self.model, self.training, self.schema = model, training, training.schema
        self.explained, self.attribution = explained, attribution
        tested, price = np.flatnonzero(holdout.scored), training.price
        value = model.ensemble.scale.rounded(holdout.value[tested])
        has_ratio = (value > 0) & (price[tested] > 0)
        self.tested = tested[has_ratio]
        self.residuals = residuals = Residuals(value[has_ratio], price[self.tested])

        self.settings = {
            name: value for name in SETTINGS if (value := getattr(training.config, name))
        }
        self.unused = [column.name for column in self.schema.named(Role.UNUSED)]
        self.notes = [note for note in model.card.notes if not _mentions(note, self.unused)]
        self.value_against_price = Scatter.of(residuals.price, residuals.value)
        self.study = residuals.study(
            as_groups(self._cells(self.place, self.tested)) if self.place else None
        )
        self.index = model.ensemble.index if model.ensemble.scale.logged else None
        self.by_value = residuals.by(residuals.value)
        self.by_thinness = residuals.by(self._company())
        self.by_protests = residuals.by(self._protests())

    def _cells(self, name: str, positions: Array) -> pl.Series:
        return self.training.screened.table[name].gather(self.training.used[positions])

    @cached_property
    def place(self) -> str | None:
        """The finest place code whose study would cover half the rows, or else the most."""
        rows = self.training.rows

        def covered(place: str) -> float:
            counts = np.sort(np.bincount(rows.features[place].values)[1:])[-MOST_PLACES:]
            return min(counts[counts >= ROWS_A_PLACE].sum() / len(rows), 0.5)

        return max(rows.places[::-1], key=covered, default=None)

    @cached_property
    def _squares(self) -> Squares | None:
        xy = self.training.rows.xy
        return None if xy is None else Squares.of(xy[self.tested])

    @cached_property
    def maps(self) -> Maps | None:
        squares, projection = self._squares, self.model.preprocessor.encoder.projection
        if squares is None or projection is None:
            return None
        rows = self.training.rows.take(self.tested[squares.examples()])
        found = attribute(self.model.ensemble.in_sample, rows, exact=False)
        logs = dict(zip(found.columns, found.effects.T, strict=True)).get(LOCATION)
        return Maps(
            squares,
            "m" if projection.in_degrees else "",
            squares.medians(self.residuals.relative_error + 1),
            np.exp(logs) if logs is not None and logs.any() else None,
        )

    @cached_property
    def effects(self) -> list[Effect]:
        attribution, effects = self.attribution, list[Effect]()
        latest = self.model.preprocessor.encoder.latest
        latest |= {LOCATION: self.place} if self.place else {}
        for name, importance in attribution.importance().items():
            if name in latest and importance > 0 and len(effects) < EFFECTS_SHOWN:
                cells = self._cells(latest[name], self.explained)
                if cells.dtype != pl.String:  # as the model saw it: a year built of 0 is blank
                    seen = self.training.rows.features[latest[name]].values[self.explained]
                    cells = pl.Series(seen, nan_to_null=True)
                logs = attribution.effects[:, attribution.columns.index(name)]
                effects += filter(None, [effect_of(name, cells, logs)])
        return effects

    @cached_property
    def sizes(self) -> Sizes | None:
        if not (name := self.schema.meaning(Meaning.AREA)):
            return None
        area, price = self.training.rows.features[name].values[self.tested], self.residuals.price
        area = np.where(area > 0, area.astype(float), np.nan)
        whole, rate = Scatter.of(area, price), Scatter.of(area, price / area)
        name = self.model.preprocessor.users_name(name)
        return Sizes(name, whole, rate) if whole and rate else None

    def _company(self) -> Array:
        """How many rows share each row's place, or failing that its square of the map."""
        rows, company = self.training.rows, np.full(len(self.tested), np.nan)
        if self.place:
            codes = rows.features[self.place].values
            return np.where(codes > 0, np.bincount(codes)[codes], np.nan)[self.tested]
        for members in self._squares.members if self._squares else []:
            company[members] = len(members)
        return company

    def _protests(self) -> Array:
        features = self.training.rows.features.values()
        yearly = (f.values for f in features if f.meaning == Meaning.PROTEST and not f.levels)
        return sum(
            (np.nan_to_num(year[self.tested]) for year in yearly), np.zeros(len(self.tested))
        )

    @cached_property
    def worst(self) -> list[Outlier]:
        worst, schema, training = self.residuals.worst(), self.schema, self.training
        used = training.used[self.tested[worst]]
        table = training.screened.table[used]
        names = [schema.one(Role.ID), schema.one(Role.ADDRESS), self.place]
        shown = {name: table[name] for name in names if name}
        if not schema.one(Role.ID):
            shown = {"row": pl.Series(training.screened.rows.take(used, mode="wrap") + 1), **shown}
        if (sold := schema.sale_dates(table)) is not None:
            shown["date"] = sold
        return [
            Outlier(
                {k: as_text(c)[i] for k, c in shown.items()},
                self.residuals.price[j],
                self.residuals.value[j],
            )
            for i, j in enumerate(worst)
        ]


def _mentions(note: str, names: list[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", note) for name in names)
