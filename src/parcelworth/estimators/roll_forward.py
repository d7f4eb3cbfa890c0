"""Rolling last year's values forward by local trend factors: the starting point for this year's."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import (
    LOCATION,
    MARKET,
    ORDER,
    Array,
    Dataset,
    Reasons,
    add_reasons,
    learned,
    number,
)
from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.estimators.base import Estimator, apportion
from parcelworth.estimators.level import LevelModel, Siblings
from parcelworth.estimators.new_parcels import NewParcels
from parcelworth.features.history import (
    AREA_CHANGE,
    BUILDING,
    LAND,
    MISSED,
    TOTAL,
    YEARS_BACK,
    YEARS_STANDING,
    growth,
    last,
)
from parcelworth.features.neighbours import local
from parcelworth.features.peers import by_peers
from parcelworth.schema.columns import Meaning

IS_NEW, GROWTH, WORK = "(new parcel)", "(expected growth)", "(change from building work)"
EXPECTED = {LAND: "(expected land)", BUILDING: "(expected building)"}
REMAINDER = "(remainder)"
PEERS_GAP = "(peers against place)"


@dataclass(kw_only=True)
class RollForward(Estimator):
    """Land and building each grow as their neighbours' did, unless the parcel itself changed.

    A new parcel or building takes its level from its description, an addition grows with its
    area, and a demolished building is worth nothing.
    """

    scale: TargetTransform
    just_built: int = 2  # years in which a building may still be only partly on the roll
    building_share: float = 0.7  # of the value, where the roll does not say
    area_power: float = 0.8  # an addition is worth a little less, by the foot, than the house
    levels_: dict[str, LevelModel] = learned()
    new_parcels_: NewParcels = learned()
    siblings_: Siblings | None = learned()
    typical_: float = learned()
    usual_growth_: float = learned()
    catch_up_: Array = learned()  # the roll's growth over each number of missed years

    def fit(self, rows: Dataset, residual: Array) -> None:
        parts = [LAND, BUILDING] if local(LAND) in rows.features else [TOTAL]
        self.levels_ = {part: LevelModel(part).fit(rows) for part in parts}
        self.typical_ = float(np.median(residual))
        self.usual_growth_ = float(np.median(rows.features[local(TOTAL)].values))
        past = (_column(rows, growth(TOTAL, back)) for back in range(1, YEARS_BACK + 1))
        rates = [
            self.usual_growth_ if np.isnan(rate).all() else np.nanmedian(rate) for rate in past
        ]
        self.catch_up_ = np.exp(np.cumsum([0, *rates]))
        if MARKET in rows.features[local(TOTAL)].sources:  # a forecast's growth is a reason itself
            self.typical_, self.usual_growth_ = self.typical_ - self.usual_growth_, 0.0
        self.new_parcels_ = NewParcels.fit(rows, self.scale.back(residual))
        self.siblings_, new = None, self.new_parcels_(rows) & (residual > 0)
        if ORDER in rows.features and new.any():
            self.siblings_ = Siblings.of(
                rows.take(new), residual[new] - self.predict(rows.take(new))
            )

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        self.fit(rows, y)
        return self.transform(rows)

    def predict(self, rows: Dataset) -> Array:
        return self.transform(rows).estimates[self.name]

    def transform(self, rows: Dataset) -> Dataset:
        log, total = self.scale.log, rows.features[last(TOTAL)]
        was, rest = self._last_year(rows)
        whole, new = sum(was.values(), rest), self.new_parcels_(rows)
        now = self._after_changes(rows, was, new)
        grown = {part: now[part] * np.exp(rows.features[local(part)].values) for part in now}
        expected, standing = log(sum(grown.values(), rest)), log(sum(now.values(), rest))

        area = rows.features.get(rows.meaning(Meaning.AREA) or "", total)
        rises, rise = int(any(f.direction for f in rows.features.values())), expected - standing
        if rises:  # the growth of the parcel as it was, which no improvement can move
            plain = (was[part] * np.exp(rows.features[local(part)].values) for part in was)
            rise = log(sum(plain, rest)) - log(whole)
        made = {
            IS_NEW: number(new, *total.sources),
            "(expected value)": number(expected, *total.sources, direction=rises),
            GROWTH: number(np.where(new, np.nan, rise), *rows.features[local(TOTAL)].sources),
            WORK: number(
                np.where(new, np.nan, standing - log(whole)), *area.sources, direction=rises
            ),
        }
        if LAND in grown:
            made[REMAINDER] = number(rest, *total.sources)
            for part, name in EXPECTED.items():
                made[name] = number(
                    grown[part], *rows.features[last(part)].sources, direction=rises
                )
        rates = {
            part: rows.features.get(by_peers(part), rows.features[local(part)]) for part in now
        }
        peers = (now[part] * np.exp(rates[part].values) for part in now)
        gap = np.where(new, 0, log(sum(peers, rest)) - expected)
        made[PEERS_GAP] = number(gap, LOCATION, direction=None if rises else 0)
        return rows.with_estimate(self.name, expected).with_features(made)

    def _last_year(self, rows: Dataset) -> tuple[dict[str, Array], Array]:
        """Each part's last value, and the rest of the total. If they disagree, the total wins."""
        was = {
            part: np.fmax(rows.features[last(part)].values, np.float64(0)) for part in self.levels_
        }
        total, summed = rows.features[last(TOTAL)].values, np.sum(list(was.values()), axis=0)
        whole = np.where(total > 0, total, summed)
        fitting = np.minimum(whole / np.maximum(summed, 1e-9), 1)
        catch_up = self.catch_up_[rows.features[MISSED].values.astype(int)]
        was, whole = {part: was[part] * fitting * catch_up for part in was}, whole * catch_up
        if LAND in was:
            was[LAND] = np.where(summed > 0, was[LAND], whole)
        return was, np.maximum(whole - np.sum(list(was.values()), axis=0), 0)

    def _after_changes(self, rows: Dataset, was: dict[str, Array], new: Array) -> dict[str, Array]:
        """Last year's value of the parcel as it now stands."""
        change, area = (
            np.nan_to_num(_column(rows, AREA_CHANGE)),
            _column(rows, rows.meaning(Meaning.AREA)),
        )
        built = (area > 0) & ((change == 1) | (_column(rows, YEARS_STANDING) <= self.just_built))
        built &= np.sum(list(was.values()), axis=0) > 0  # an exempt parcel stays at nothing
        level = {part: np.zeros(len(rows)) for part in was}
        if (needed := new | built).any():
            described = rows.take(needed)
            shift = self.siblings_(described) * new[needed] if self.siblings_ else 0
            for part, values in level.items():
                values[needed] = np.exp(self.levels_[part].predict(described) + shift)
        resized = np.where(change > 0, 1 / np.maximum(1 - change, 0.2), np.maximum(1 + change, 0))
        resized = np.where(built, 1, resized**self.area_power)
        if TOTAL in was:
            kept = was[TOTAL] * (1 + self.building_share * (resized - 1))
            return {TOTAL: np.maximum(level[TOTAL], kept)}
        kept = was[BUILDING] * resized
        building = np.where(area == 0, kept, np.maximum(level[BUILDING], kept))
        return {
            LAND: np.where(new, np.maximum(level[LAND], was[LAND]), was[LAND]),
            BUILDING: building,
        }

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        rise, new = rows.estimates[self.name] - self.typical_, rows.features[IS_NEW].values > 0
        known = np.nan_to_num(rows.matrix([GROWTH, WORK], np.float64) - [self.usual_growth_, 0])
        last_value = (rise - known.sum(axis=1)) * ~new
        reasons = rows.credit([GROWTH, WORK, last(TOTAL)], np.column_stack([known, last_value]))
        if new.any():
            described = {LOCATION: np.zeros(new.sum())}
            for level in self.levels_.values():
                add_reasons(described, level.reasons(rows.take(new), exact), 1 / len(self.levels_))
            parts = np.column_stack(list(described.values()))
            parts = apportion(parts, rise[new] - parts.sum(axis=1))
            for source, amount in zip(described, parts.T, strict=True):
                reasons.setdefault(source, np.zeros(len(rows)))[new] += amount
        return reasons


@dataclass
class PeerAdjustment(Estimator):
    """Moves a carried value from its place's growth to its peers'."""

    def fit(self, rows: Dataset, residual: Array) -> Array:
        return self.predict(rows)

    def predict(self, rows: Dataset) -> Array:
        return rows.features[PEERS_GAP].values

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        return {LOCATION: self.predict(rows)}


def _column(rows: Dataset, name: str | None) -> Array:
    feature = rows.features.get(name or "")
    return feature.values if feature else np.full(len(rows), np.nan)
