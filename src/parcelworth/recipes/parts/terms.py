"""Products and ratios, written as `area / lot * year_built`, and the figures that they use."""

import re
from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import LOCATION, MARKET, Dataset, learned, number
from parcelworth.features.naming import AGE, find_all, find_number, label
from parcelworth.features.property import Stateless
from parcelworth.features.statistics import Fitted, known

_SIGN = re.compile(r"\s+([*×/])\s+")  # with spaces, since a column's own name may hold a slash


def factors(term: str) -> list[tuple[str, bool]]:
    """Each name in a term, and whether it divides."""
    pieces = ["*", *_SIGN.split(term.strip())]
    return [(name, sign == "/") for sign, name in zip(pieces[::2], pieces[1::2], strict=True)]


@dataclass
class Products(Fitted):
    """Adds each term whose factors are all there. Dividing by zero gives a blank."""

    terms: list[str]
    factors_: dict[str, list[tuple[str, bool]]] = learned()
    names_: list[str] = learned()  # the feature of each term, those of one factor included

    def fit(self, rows: Dataset) -> None:
        self.factors_, self.names_ = {}, []
        for term in self.terms:
            written = factors(term)
            found = [(k, divides) for name, divides in written if (k := find_number(rows, name))]
            if len(written) == 1:
                self.names_ += find_all(rows, [term])
            elif len(found) == len(written):
                self.names_.append(label(term))
                self.factors_[label(term)] = found

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name, found in self.factors_.items():
            values, sources = np.ones(len(rows)), list[str]()
            for column, divides in found:
                factor = rows.features[column].values
                values = (
                    values / np.where(factor == 0, np.nan, factor) if divides else values * factor
                )
                sources += rows.features[column].sources
            made[name] = number(values.clip(-1e30, 1e30), *sources)
        return rows.with_features(made)


@dataclass
class Age(Fitted):
    """Years since building: at the sale, or with no dates, when the newest building was new."""

    column: str = "year_built"
    column_: str | None = learned()
    now_: float = learned()

    def fit(self, rows: Dataset) -> None:
        self.column_ = find_number(rows, self.column)
        years = known(rows.features[self.column_].values) if self.column_ else np.zeros(0)
        # Not the very latest, which may be a slip such as 9999.
        self.now_ = float(np.quantile(years, 0.999, method="lower")) if len(years) else 0.0

    def transform(self, rows: Dataset) -> Dataset:
        if self.column_ is None:
            return rows
        built = rows.features[self.column_]
        age = (self.now_ if rows.time is None else np.floor(rows.time)) - built.values
        return rows.with_features({AGE: number(np.maximum(age, 0), *built.sources)})


@dataclass
class TimeAndCoordinates(Stateless):
    """The sale date and the coordinates, as plain columns."""

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        if rows.time is not None:
            made["(sale time)"] = number(rows.time - 2000, MARKET)
        if rows.xy is not None:
            made["(east)"], made["(north)"] = (number(along, LOCATION) for along in rows.xy.T)
        return rows.with_features(made)
