"""Steps over yearly columns. `series` gives the columns of each, earliest first."""

from dataclasses import dataclass, replace
from itertools import pairwise

from parcelworth.dataset.dataset import Dataset, number
from parcelworth.features.history import PARTS
from parcelworth.features.naming import GROWTH, find_all
from parcelworth.features.property import Stateless, ratio
from parcelworth.features.statistics import or_else


def _year_pairs(rows: Dataset, series: dict[str, list[str]]) -> list[tuple[str, str]]:
    numbers = set(rows.numbers)
    return [
        pair for names in series.values() for pair in pairwise(k for k in names if k in numbers)
    ]


@dataclass
class LatestYear(Stateless):
    """Makes a role, such as `area`, stand for the latest year of its series."""

    series: dict[str, list[str]]

    def transform(self, rows: Dataset) -> Dataset:
        earlier = (name for names in self.series.values() for name in names[:-1])
        return rows.with_features({k: replace(rows.features[k], meaning=None) for k in earlier})


@dataclass
class CarryForward(Stateless):
    """Fills a blank number with the year before's."""

    series: dict[str, list[str]]

    def transform(self, rows: Dataset) -> Dataset:
        features = dict(rows.features)
        for before, after in _year_pairs(rows, self.series):
            values = or_else(features[after].values, features[before].values)
            features[after] = replace(features[after], values=values)
        return rows.with_features(features)


@dataclass
class Growth(Stateless):
    """Each year's rise over the year before, as a share, in the series that have these columns."""

    series: dict[str, list[str]]
    columns: list[str] | None = None  # by default, the land, building and total values

    def transform(self, rows: Dataset) -> Dataset:
        chosen = set(find_all(rows, PARTS if self.columns is None else self.columns))
        series = {stem: names for stem, names in self.series.items() if chosen & set(names)}
        made = {}
        for earlier, name in _year_pairs(rows, series):
            before, after = rows.features[earlier], rows.features[name]
            rise = ratio(after.values - before.values, before.values)
            made[f"{GROWTH}{name})"] = number(rise, *after.sources)
        return rows.with_features(made)
