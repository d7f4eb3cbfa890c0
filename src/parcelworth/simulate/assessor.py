"""How a simulated county's parcels change, and how its assessor values them year by year."""

import numpy as np

from parcelworth.simulate.buildings import (
    AVERAGE_CONDITION,
    CONDITIONS,
    GRADES,
    draw_buildings,
)
from parcelworth.simulate.county import Places, draw_values, per_group

YEARS = range(2015, 2020)
SHARE_NEW = {2016: 0.015, 2017: 0.0145, 2018: 0.0145, 2019: 0.016}
MARKET_GROWTH = {2016: 0.055, 2017: 0.05, 2018: 0.015, 2019: 0.06}
SHARE_REVALUED = {2016: 0.5, 2017: 0.55, 2018: 0.3, 2019: 0.8}
SHARE_LAND_REVALUED = 0.4  # of the places that are revalued


class Assessor:
    """The state of every parcel. It starts in the first year; `advance` moves it on by one.

    The assessor's own opinion of a building is its cost times a local factor. The roll takes up
    that opinion only when the subneighbourhood is revalued or the parcel changes, so values often
    stand still, and a cut won by protest lasts until then.
    """

    def __init__(self, places: Places, rng: np.random.Generator) -> None:
        self.places, self.rng = places, rng
        value, self.score = draw_values(places, rng)
        self.first_year = self._first_years()
        is_new = self.first_year > YEARS[0]

        era = 1984 + 17 * places.effect(rng) + 5 * self.score.clip(-2, 0.5) + self._normal(6)
        year_built = np.where(is_new, YEARS[0] - 1, era.clip(1900, YEARS[0] - 1)).astype(int)
        odds = -1.35 + 0.4 * places.effect(rng) + 0.6 * (self.score - 0.7).clip(0, 1.8)
        odds += 0.3 * (1985 - year_built) / 30 + self._normal(0.15)
        self.land = value / (1 + np.exp(-odds))
        self.land_area = 7200 * (self.land / 32_000) ** 0.22
        self.land_area *= np.exp(0.35 * places.effect(rng) + 0.12 * rng.standard_t(6, len(places)))
        self.land_lag = np.zeros(len(places))

        self.buildings = draw_buildings(value - self.land, year_built, rng)
        self.factor = (value - self.land) / self.buildings.cost()
        self.planned_area = self.buildings.area.copy()
        vacant = self._chance(np.where(is_new, 0.5, np.where(self.score > 1.5, 0.004, 0.025)))
        self.buildings.area[vacant] = 0
        self.chance_built = np.where(is_new, 0.45, 0.06)
        self.unfinished = np.zeros(len(places), dtype=bool)

        # Sheds, pools and the like: in the total, but in neither land nor building.
        self.extras = np.where(self._chance(0.72) & ~vacant, 0.025 * value, 0)
        self.extras *= np.exp(self._normal(0.7))
        self.protests_often = 1 / (1 + np.exp(1.5 - 0.6 * self.score - self._normal(1.8)))
        self.total = self.land + self._opinion() + self.extras
        self._hear_protests()

    @property
    def building(self) -> np.ndarray:
        return np.rint(self.total) - np.rint(self.land) - np.rint(self.extras)

    def advance(self, year: int) -> None:
        self._move_market(year)
        changed = self._build_and_demolish(year) | self._remodel(year) | self._reinspect()
        changed |= self._resurvey() | self._revalue(year)
        changed |= self.unfinished | (self.first_year == year)

        built = self.buildings.area > 0
        self.extras *= np.where(self._chance(0.3), 0.95, 1) * built
        self.unfinished = built & (self.buildings.year_built == year - 1) & self._chance(0.3)
        finished = np.where(self.unfinished, self.rng.uniform(0.3, 0.9, len(built)), 1)
        noticed = self.land + finished * self._opinion() + self.extras
        self.total = np.where(changed, noticed, self.total)
        self._hear_protests()

    def _opinion(self) -> np.ndarray:
        return self.factor * self.buildings.cost()

    def _normal(self, deviation: float) -> np.ndarray:
        return self.rng.normal(0, deviation, len(self.places))

    def _chance(self, probability: float | np.ndarray) -> np.ndarray:
        return self.rng.random(len(self.places)) < probability

    def _first_years(self) -> np.ndarray:
        """New accounts gather in growing subdivisions, and most are a little dearer than usual."""
        growing = per_group(self.places.codes["subneighborhood"], 1, self.rng)
        newest_first = np.argsort(-(growing + self._normal(0.6) - 0.2 * (self.score - 0.8) ** 2))
        counts = [round(share * len(self.places)) for share in SHARE_NEW.values()]
        first_year = np.full(len(self.places), YEARS[0])
        years = np.repeat(list(SHARE_NEW), counts)
        first_year[newest_first[: len(years)]] = self.rng.permutation(years)
        return first_year

    def _move_market(self, year: int) -> None:
        """Land and buildings move apart, by place; cheap homes have been rising fastest."""
        trend = MARKET_GROWTH[year] - 0.012 * self.score.clip(-2, 2)
        on_land, on_buildings = (self.places.effect(self.rng) for _ in range(2))
        self.land_lag += trend + 0.04 * (on_land - on_land.mean())
        self.factor *= np.exp(trend + 0.04 * (on_buildings - on_buildings.mean()))
        self.factor *= np.exp(self._normal(0.015))

    def _revalue(self, year: int) -> np.ndarray:
        revalued = self.places.chosen(SHARE_REVALUED[year], self.rng)
        land_too = revalued & self.places.chosen(SHARE_LAND_REVALUED, self.rng)
        self.land *= np.exp(np.where(land_too, self.land_lag + self._normal(0.02), 0))
        self.land_lag[land_too] = 0
        return revalued

    def _resurvey(self) -> np.ndarray:
        resurveyed = self._chance(0.003)
        change = np.exp(np.where(resurveyed, self._normal(0.35), 0))
        self.land_area *= change
        self.land *= change**0.7
        return resurveyed

    def _build_and_demolish(self, year: int) -> np.ndarray:
        homes, on_roll = self.buildings, self.first_year < year
        built = on_roll & (homes.area == 0) & self._chance(self.chance_built)
        # Old homes on dear land are pulled down most, and are soon replaced by larger ones.
        razed = on_roll & (homes.area > 0) & (homes.year_built < 1985)
        razed &= self._chance(np.where(self.score > 1, 0.007, 0.003))
        self.chance_built[razed] = 0.5
        self.planned_area[razed] = 1.3 * homes.area[razed]
        homes.grade[razed] = np.minimum(homes.grade[razed] + 1, len(GRADES) - 1)
        homes.area[razed] = 0

        homes.area[built] = self.planned_area[built]
        fresh = built | (self.first_year == year)
        homes.year_built[fresh], homes.year_remodeled[fresh] = year - 1, 0
        homes.condition[built] = np.maximum(homes.condition[built], AVERAGE_CONDITION)
        self.factor *= np.exp(np.where(built, self._normal(0.15), 0))
        return built | razed

    def _remodel(self, year: int) -> np.ndarray:
        homes = self.buildings
        remodeled = (homes.area > 0) & (homes.year_built < year - 10) & self._chance(0.015)
        added = (remodeled & self._chance(0.5)) * self.rng.uniform(0.03, 0.3, len(remodeled))
        homes.area += (added * homes.area).astype(int)
        homes.condition[remodeled] = np.minimum(homes.condition[remodeled] + 1, len(CONDITIONS) - 1)
        homes.year_remodeled[remodeled] = year - 1
        self.factor *= np.exp(np.where(remodeled, 0.05 + self._normal(0.1), 0))
        return remodeled

    def _reinspect(self) -> np.ndarray:
        """Sales, damage and corrections: changes that nothing in the files foretells."""
        visited = self._chance(0.2)
        surprise = (0.075 * self.rng.standard_t(4, len(visited))).clip(-0.7, 0.7)
        self.factor *= np.exp(np.where(visited, surprise, 0))
        return visited & (np.abs(surprise) > 0.08)

    def _hear_protests(self) -> None:
        """Most protests win a cut to a round figure, which comes off the building."""
        self.protested = self._chance(self.protests_often)
        cut = self.rng.exponential(0.06, len(self.places)).clip(max=0.4)
        settled = np.round(self.total * (1 - cut), -3)
        won = self.protested & self._chance(0.65) & (settled < self.total)
        won &= settled > self.land + self.extras
        self.total = np.where(won, settled, self.total)
