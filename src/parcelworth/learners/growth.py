"""Next year's roll: last year's values carried forward, and trees on what that misses."""

from dataclasses import dataclass

import numpy as np

from parcelworth.features.groups import NestedMeans
from parcelworth.features.history import (
    AREA_CHANGE,
    BUILDING,
    LAND,
    TOTAL,
    YEARS_STANDING,
    last,
    log_change,
)
from parcelworth.features.neighbours import local
from parcelworth.features.rows import LOCATION, Array, Reasons, Rows, learned, number, sample
from parcelworth.features.scale import Scale
from parcelworth.learners.learner import Learner, share_out
from parcelworth.learners.trees import Trees
from parcelworth.schema.columns import Meaning

LEVEL_ROWS = 40_000
JUST_BUILT = 2  # years in which a building may still be part-way onto the roll
AREA_POWER = 0.8  # an addition is worth a little less, by the foot, than the house
EXPECTED_LAND, EXPECTED_BUILDING = "(expected land)", "(expected building)"
REMAINDER = "(remainder)"
IS_NEW, REBUILT = "(new parcel)", "(change from building work)"


@dataclass
class Level:
    """What a parcel like this was worth last year, from its description and neighbours alone."""

    part: str
    means_: NestedMeans = learned()
    trees_: Trees = learned()

    def fit(self, rows: Rows) -> "Level":
        value = log_change(rows.features[last(self.part)].values, np.ones(1)) - self._size(rows)
        self.means_ = NestedMeans(rows.places, 2.0)
        self.means_.fit(rows, value)
        known = np.flatnonzero(~np.isnan(value))
        known = known[sample(len(known), LEVEL_ROWS)]
        rows, value = rows.take(known), value[known]
        columns = [
            name
            for name, feature in rows.features.items()
            if not name.startswith("(")
            and not feature.is_place
            and not _is_money(feature.values, rows)
        ]
        params = {"learning_rate": 0.15, "num_leaves": 15, "min_data_in_leaf": 10, "max_bin": 63}
        self.trees_ = Trees(
            "level",
            params=params,
            rounds=100,
            patience=None,
            huber=2,
            columns=columns or rows.places[:1] or [IS_NEW],
        )
        self.trees_.fit(rows, value - self._place(rows))
        return self

    def predict(self, rows: Rows) -> Array:
        return np.exp(self._size(rows) + self._place(rows) + self.trees_.predict(rows))

    def reasons(self, rows: Rows, exact: bool) -> Reasons:
        return self.trees_.reasons(rows, exact) | {
            LOCATION: self.means_.effects(rows)[0].sum(axis=1)
        }

    def _place(self, rows: Rows) -> Array:
        return self.means_.centre_ + self.means_.effects(rows)[0].sum(axis=1)

    def _size(self, rows: Rows) -> Array:
        area = rows.meaning(Meaning.AREA)
        if self.part != BUILDING or area is None:
            return np.zeros(len(rows))
        size = rows.features[area].values
        return np.log(np.where(size > 0, size, 1000.0))


def _is_money(values: Array, rows: Rows) -> bool:
    """Whether a column moves with last year's value, as a taxable value does: new parcels lack it."""
    share = log_change(values.astype(np.float32), rows.features[last(TOTAL)].values)
    share = share[~np.isnan(share)]
    return len(share) > len(rows) / 2 and abs(np.median(share)) < 1.5


@dataclass
class Carried(Learner):
    """Land and building each grow as their neighbours' did, unless the parcel itself changed.

    A new parcel or building takes its level from its description, an addition grows with its
    area, and a demolished building is worth nothing.
    """

    scale: Scale = Scale()
    levels_: dict[str, Level] = learned()
    typical_: float = learned()
    usual_growth_: float = learned()

    def fit(self, rows: Rows, residual: Array) -> None:
        parts = [LAND, BUILDING] if local(LAND) in rows.features else [TOTAL]
        rows = rows.with_features({IS_NEW: number(_is_new(rows))})
        self.levels_ = {part: Level(part).fit(rows) for part in parts}
        self.typical_ = float(np.median(residual))
        self.usual_growth_ = float(np.median(rows.features[local(TOTAL)].values))

    def fit_transform(self, rows: Rows, y: Array) -> Rows:
        self.fit(rows, y)
        return self.transform(rows)

    def predict(self, rows: Rows) -> Array:
        return self.transform(rows).estimates[self.name]

    def transform(self, rows: Rows) -> Rows:
        new, total = _is_new(rows), rows.features[last(TOTAL)]
        rows = rows.with_features({IS_NEW: number(new, *total.sources)})
        was = {p: np.nan_to_num(rows.features[last(p)].values).clip(0) for p in self.levels_}
        was = {part: values.astype(np.float64) for part, values in was.items()}
        # Where the parts are not on record, or exceed the total, the total is what counts.
        whole = np.where(new, sum(was.values()), total.values)
        summed = sum(was.values())
        if LAND in was:
            was[LAND] = np.where(summed > 0, was[LAND], whole)
            was = {p: v * np.minimum(whole / np.maximum(summed, 1e-9), 1) for p, v in was.items()}
        rest = np.maximum(whole - sum(was.values()), 0)
        now = self._after_changes(rows, was, unknown=whole <= 0)
        grown = {p: now[p] * np.exp(rows.features[local(p)].values) for p in now}
        expected = self.scale.log(sum(grown.values()) + rest)
        work = self.scale.log(sum(now.values()) + rest) - self.scale.log(whole)
        area = rows.features.get(rows.meaning(Meaning.AREA) or "", total)
        made = {
            "(expected value)": number(expected, *total.sources),
            "(expected growth)": number(
                np.where(whole > 0, expected - self.scale.log(whole) - work, np.nan), LOCATION
            ),
            REBUILT: number(np.where(whole > 0, work, np.nan), *area.sources),
        }
        if LAND in grown:
            made |= {
                EXPECTED_BUILDING: number(grown[BUILDING], *rows.features[last(BUILDING)].sources),
                EXPECTED_LAND: number(grown[LAND], *rows.features[last(LAND)].sources),
                REMAINDER: number(rest, *total.sources),
            }
        if f"({TOTAL} peers' growth)" in rows.features:
            by_peers = sum(
                now[p] * np.exp(rows.features[f"({p} peers' growth)"].values) for p in now
            )
            gap = self.scale.log(by_peers + rest) - expected
            made["(peers against place)"] = number(np.where(whole > 0, gap, np.nan), LOCATION)
            rows = rows.with_estimate("peers", expected + np.where(whole > 0, gap, 0))
        return rows.with_estimate(self.name, expected).with_features(made)

    def _after_changes(self, rows: Rows, was: dict[str, Array], unknown: Array) -> dict[str, Array]:
        """Last year's value of the parcel as it now stands."""

        def column(name: str | None) -> Array:
            known = name in rows.features
            return rows.features[name].values if name and known else np.full(len(rows), np.nan)

        change, area = np.nan_to_num(column(AREA_CHANGE)), column(rows.meaning(Meaning.AREA))
        built = (area > 0) & ((change == 1) | (column(YEARS_STANDING) <= JUST_BUILT))
        level = {part: np.zeros(len(rows)) for part in was}
        if (needed := unknown | built).any():
            for part, values in level.items():
                values[needed] = self.levels_[part].predict(rows.take(needed))
        if TOTAL in was:
            return {
                TOTAL: np.where(unknown | built, np.maximum(level[TOTAL], was[TOTAL]), was[TOTAL])
            }
        resized = np.where(change > 0, 1 / np.maximum(1 - change, 0.2), 1 + change) ** AREA_POWER
        kept = was[BUILDING] * np.where(built, 1, resized)
        building = np.where(
            built | (unknown & (area != 0)), np.maximum(level[BUILDING], kept), kept
        )
        return {LAND: np.where(unknown, level[LAND], was[LAND]), BUILDING: building}

    def reasons(self, rows: Rows, exact: bool) -> Reasons:
        names = ["(expected growth)", REBUILT, last(TOTAL)]
        growth, work = np.nan_to_num(rows.matrix(names[:2], np.float64) - [self.usual_growth_, 0]).T
        rise = rows.estimates[self.name] - self.typical_
        new = np.isnan(rows.features[REBUILT].values)
        reasons = rows.credit(names, np.column_stack([growth, work, (rise - growth - work) * ~new]))
        if new.any():
            described = list(self.levels_.values())[-1].reasons(rows.take(new), exact)
            parts = np.column_stack(list(described.values()))
            parts = share_out(parts, rise[new] - parts.sum(axis=1))
            for source, amount in zip(described, parts.T, strict=True):
                reasons.setdefault(source, np.zeros(len(rows)))[new] += amount
        return reasons


def _is_new(rows: Rows) -> Array:
    return ~(rows.features[last(TOTAL)].values > 0)


@dataclass
class GrowthTrees(Trees):
    """Trees in which a parcel counts by its value to the power `emphasis`.

    They correct growth and never a level, so very dear parcels are not pulled toward the mean.
    Under a Poisson objective they aim at the mean in money, although they work in logs.
    """

    emphasis: float = 0.0
    most_rows: int = 250_000

    def fit(self, rows: Rows, residual: Array) -> None:
        level = rows.estimate(self.on)
        weight = np.exp(
            self.emphasis * (np.minimum(level, np.quantile(level, 0.998)) - np.median(level))
        )
        if len(rows) > self.most_rows:
            # Keep the parcels that matter most, and let the sampled ones stand for the rest.
            unusual = rows.features[REBUILT].values != 0
            need = np.sqrt(weight) * np.where(unusual, 8, 1)
            chance = np.minimum(need * self.most_rows / need.sum(), 1)
            kept = np.random.default_rng(0).random(len(rows)) < chance
            rows, residual, weight = rows.take(kept), residual[kept], (weight / chance)[kept]
        if self.params.get("objective") == "poisson":
            residual = np.exp(np.minimum(residual, 2.0))
        self.grow(rows, residual, weight / weight.mean())


def split_value(rows: Rows, value: Array) -> dict[str, Array]:
    """Land and building values that, with any remainder, add up to the total."""
    if EXPECTED_LAND not in rows.features:
        return {}
    land, building, rest = rows.matrix([EXPECTED_LAND, EXPECTED_BUILDING, REMAINDER], np.float64).T
    rest = np.minimum(rest.round(), np.floor(value))
    # Land follows its neighbours more closely than a building does, so it takes less of a surprise.
    surprise = value - rest - land - building
    land += surprise * land / np.maximum(land + 2 * building, 1e-9)
    land = np.clip(land.round(), 0, value - rest)
    return {"land_value": land, "building_value": value - rest - land, "other_value": rest}
