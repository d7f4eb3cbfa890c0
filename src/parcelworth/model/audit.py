"""From a run to the numbers in its report and its review workbook."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from parcelworth.evidence.effects import Effect, Scatter, effect_of
from parcelworth.evidence.findings import Findings, Maps, Miss, Sizes
from parcelworth.evidence.groups import as_groups
from parcelworth.evidence.maps import Squares
from parcelworth.evidence.reasons import break_down
from parcelworth.evidence.residuals import MOST_PLACES, Residuals
from parcelworth.features.rows import LOCATION, Array
from parcelworth.model.fitting import Run
from parcelworth.model.model import Model
from parcelworth.schema import Meaning, Role
from parcelworth.tables import as_text, match_names
from parcelworth.training.folds import NO_FOLD

EFFECTS_SHOWN = 6
ROWS_A_PLACE = 30  # for a ratio study of it to say something
REVIEWED, REVIEW_REASONS = 1000, 3
SETTINGS = ("target", "metric", "effort", "recipe", "as_of", "own_sales", "where")


class Audit:
    """Looks only at rows that may be scored; for a forecast, at the year of its backtest."""

    def __init__(self, run: Run) -> None:
        self.run, self.lesson, self.schema = run, run.lesson, run.lesson.schema
        validation, price = run.validation, run.lesson.price
        if self.lesson.forecast and len(validation.later):
            tested, value = validation.later, validation.later_value
        else:
            tested, value = np.flatnonzero(validation.scored), validation.value[validation.scored]
        value = run.model.ensemble.scale.rounded(value)
        has_ratio = (value > 0) & (price[tested] > 0)
        self.tested = tested[has_ratio]
        self.residuals = Residuals(value[has_ratio], price[self.tested])

    def findings(self) -> Findings:
        model, residuals, place = self.run.model, self.residuals, self._place
        unused = [column.name for column in self.schema.named(Role.UNUSED)]
        index = model.ensemble.index
        return Findings(
            facts=model.facts,
            settings={k: v for k in SETTINGS if (v := getattr(self.lesson.config, k))},
            notes=[note for note in model.facts["notes"] if not _mentions(note, unused)],
            unused_columns=len(unused),
            tested=len(self.tested),
            value_against_price=Scatter.of(residuals.price, residuals.value),
            study=residuals.study(as_groups(self._cells(place, self.tested)) if place else None),
            place=place,
            maps=self._maps(),
            index=index if model.ensemble.scale.logged else None,
            effects=self._effects(),
            sizes=self._sizes(),
            by_value=residuals.by(residuals.value),
            by_thinness=residuals.by(self._company()),
            by_protests=residuals.by(self._protests()),
            worst=self._worst(),
        )

    def _cells(self, name: str, positions: Array) -> pl.Series:
        return self.lesson.prepared.table[name].gather(self.lesson.used[positions])

    @cached_property
    def _place(self) -> str | None:
        """The finest place code whose study would cover half the rows, or else the most."""
        rows = self.lesson.rows

        def covered(place: str) -> float:
            counts = np.sort(np.bincount(rows.features[place].values)[1:])[-MOST_PLACES:]
            return min(counts[counts >= ROWS_A_PLACE].sum() / len(rows), 0.5)

        return max(rows.places[::-1], key=covered, default=None)

    @cached_property
    def _squares(self) -> Squares | None:
        xy = self.lesson.rows.xy
        return None if xy is None else Squares.of(xy[self.tested])

    def _maps(self) -> Maps | None:
        squares, projection = self._squares, self.lesson.encoder.projection
        if squares is None or projection is None:
            return None
        rows = self.lesson.training_rows.take(self.tested[squares.examples()])
        found = break_down(self.run.model.ensemble, rows, np.full(len(rows), NO_FOLD), exact=False)
        logs = dict(zip(found.columns, found.effects.T, strict=True)).get(LOCATION)
        return Maps(
            squares,
            "m" if projection.in_degrees else "",
            squares.medians(self.residuals.miss + 1),
            np.exp(logs) if logs is not None and logs.any() else None,
        )

    def _effects(self) -> list[Effect]:
        breakdown, effects = self.run.breakdown, list[Effect]()
        latest = self.lesson.encoder.latest
        latest |= {LOCATION: self._place} if self._place else {}
        for name, importance in breakdown.importance().items():
            if name in latest and importance > 0 and len(effects) < EFFECTS_SHOWN:
                cells = self._cells(latest[name], self.run.explained)
                if cells.dtype != pl.String:  # as the model saw it: a year built of 0 is blank
                    seen = self.lesson.rows.features[latest[name]].values[self.run.explained]
                    cells = pl.Series(seen, nan_to_null=True)
                logs = breakdown.effects[:, breakdown.columns.index(name)]
                effects += filter(None, [effect_of(name, cells, logs)])
        return effects

    def _sizes(self) -> Sizes | None:
        if not (name := self.schema.meaning(Meaning.AREA)):
            return None
        area, price = self.lesson.rows.features[name].values[self.tested], self.residuals.price
        area = np.where(area > 0, area.astype(float), np.nan)
        whole, rate = Scatter.of(area, price), Scatter.of(area, price / area)
        name = self.run.model.intake.users_name(name)
        return Sizes(name, whole, rate) if whole and rate else None

    def _company(self) -> Array:
        """How many rows share each row's place, or failing that its square of the map."""
        rows, company = self.lesson.rows, np.full(len(self.tested), np.nan)
        if self._place:
            codes = rows.features[self._place].values
            return np.where(codes > 0, np.bincount(codes)[codes], np.nan)[self.tested]
        for members in self._squares.members if self._squares else []:
            company[members] = len(members)
        return company

    def _protests(self) -> Array:
        features = self.lesson.rows.features.values()
        yearly = (f.values for f in features if f.meaning == Meaning.PROTEST and not f.levels)
        return sum(
            (np.nan_to_num(year[self.tested]) for year in yearly), np.zeros(len(self.tested))
        )

    def _worst(self) -> list[Miss]:
        worst, schema, lesson = self.residuals.worst(), self.schema, self.lesson
        used = lesson.used[self.tested[worst]]
        table = lesson.prepared.table[used]
        names = [schema.one(Role.ID), schema.one(Role.ADDRESS), self._place]
        shown = {name: table[name] for name in names if name}
        if not schema.one(Role.ID) and not lesson.forecast:
            shown = {"row": pl.Series(lesson.prepared.rows[used] + 1), **shown}
        if not schema.is_roll and (sold := schema.sale_dates(table)) is not None:
            shown["date"] = sold
        return [
            Miss(
                {k: as_text(c)[i] for k, c in shown.items()},
                self.residuals.price[j],
                self.residuals.value[j],
            )
            for i, j in enumerate(worst)
        ]


def most_doubtful(model: Model, cells: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """The workbook's rows. `values` has a row for each of `cells`; the unvalued come first."""
    figures = values.select("value", "low", "high", "confidence", "fsd", "flags")
    chosen = figures.with_row_index("row").sort(
        "confidence", "fsd", "value", "row", descending=[False, True, True, False]
    )[:REVIEWED]
    names = {
        str(role): name for role in (Role.ID, Role.ADDRESS) if (name := model.schema.one(role))
    }
    cells = match_names(cells[chosen["row"]], names.values())
    reasons = model.appraise(cells, reasons=REVIEW_REASONS).select("^(reason|amount)_[0-9]$")
    known = [
        as_text(cells[name]).alias(role) for role, name in names.items() if name in cells.columns
    ]
    return pl.DataFrame([chosen["row"] + 1, *known, *chosen.drop("row"), *reasons])


def _mentions(note: str, names: list[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", note) for name in names)
