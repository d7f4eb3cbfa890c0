"""What the other properties in a place are like."""

from dataclasses import dataclass, field

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned, number
from parcelworth.features.naming import find_all, find_number, label
from parcelworth.features.property import ratio
from parcelworth.features.statistics import Fitted, counts, known, or_else, quantiles_by

QUARTILES = (0.25, 0.5, 0.75)


@dataclass
class PlaceStatistics(Fitted):
    """A column's mean, deviation and quartiles in each place, and each row against them.

    `places` run from fine to coarse. What a place cannot give, such as the deviation of one
    parcel, it borrows from the next, and the last from the whole table.
    """

    column: str = "last_value"
    places: list[str] = field(default_factory=lambda: ["place", "region"])
    column_: str | None = learned()
    overall_: Array = learned()  # the mean, the deviation and the three quartiles
    local_: dict[str, Array] = learned()  # the same, with a column for each place code

    def fit(self, rows: Dataset) -> None:
        self.column_ = find_number(rows, self.column)
        if self.column_ is None:
            return
        values = rows.features[self.column_].values.astype(np.float64)
        there = known(values) if (~np.isnan(values)).any() else np.zeros(1)
        deviation = there.std(ddof=1) if len(there) > 1 else 0.0
        self.overall_ = np.array([there.mean(), deviation, *np.quantile(there, QUARTILES)])
        places = find_all(rows, self.places, rows.categories)
        self.local_ = {place: _statistics(rows, place, values) for place in places}

    def transform(self, rows: Dataset) -> Dataset:
        if self.column_ is None:
            return rows
        own, made = rows.features[self.column_], {}
        found = self.overall_[:, None]
        for place, table in reversed(self.local_.items()):
            found = or_else(table[:, rows.features[place].values], found)
            mean, deviation, lower, middle, upper = found
            of_place = {
                "mean": mean,
                "median": middle,
                "deviation": deviation,
                "lower quartile": lower,
                "upper quartile": upper,
                "quartile spread": upper - lower,
            }
            against = {
                "less the mean": own.values - mean,
                "over the mean": ratio(own.values, mean),
                "over the median": ratio(own.values, middle),
                "z-score": ratio(own.values - mean, deviation),
            }
            for figures, source in ((of_place, rows.features[place]), (against, own)):
                for name, values in figures.items():
                    made[label(f"{self.column_} {name} in {place}")] = number(
                        values, *source.sources
                    )
        return rows.with_features(made)


def _statistics(rows: Dataset, place: str, values: Array) -> Array:
    codes, levels = rows.features[place].values, rows.features[place].levels
    there = ~np.isnan(values) & (codes > 0)
    codes, figures = codes[there], values[there]
    count = np.bincount(codes, minlength=levels)
    mean = ratio(np.bincount(codes, figures, levels), count)
    variance = ratio(np.bincount(codes, (figures - mean[codes]) ** 2, levels), count - 1)
    quartiles = (quantiles_by(rows, place, [values], share)[0] for share in QUARTILES)
    return np.array([mean, np.sqrt(variance), *quartiles])


@dataclass
class Frequency(Fitted):
    """The share of the training rows that have each row's level; zero below `rare`."""

    columns: list[str] | None = None  # by default, every place
    rare: float = 0.001
    shares_: dict[str, Array] = learned()

    def fit(self, rows: Dataset) -> None:
        names = find_all(rows, self.columns or rows.places, rows.categories)
        shares = {name: counts(rows, name) / len(rows) for name in names}
        self.shares_ = {k: np.where(share < self.rare, 0, share) for k, share in shares.items()}

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name, shares in self.shares_.items():
            feature = rows.features[name]
            made[label(f"share of {name}")] = number(shares[feature.values], *feature.sources)
        return rows.with_features(made)
