"""The feature parts of the recipes, as scikit-learn transformers for any table.

>>> import polars as pl
>>> from parcelworth.parts import Products
>>> Products(["floor / plot"]).fit_transform(pl.DataFrame({"floor": [90], "plot": [360]})).rows()
[(90, 360, 0.25)]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.utils import Tags

from parcelworth.dataset.dataset import Step
from parcelworth.recipes.parts import encoding, filling, places, shaping, terms, yearly
from parcelworth.recipes.parts.selection import Selection
from parcelworth.recipes.transformers import StepTransformer


@dataclass(repr=False, eq=False)
class CarryForward(StepTransformer):
    """Fills a blank number with the year before's. `series` lists columns, earliest first."""

    series: dict[str, list[str]]

    def _step(self) -> Step:
        return yearly.CarryForward(self.series)

    def _named(self) -> list[str]:
        return [name for names in self.series.values() for name in names]


class Growth(CarryForward):
    """Adds each year's rise over the year before, as a share."""

    def _step(self) -> Step:
        return yearly.Growth(self.series, self._named())


@dataclass(repr=False, eq=False)
class VacantLand(StepTransformer):
    """Where `area` is zero or blank, blank building figures become 0 or "no building"."""

    area: str
    columns: list[str] | None = None

    def _step(self) -> Step:
        return filling.VacantLand(self.area, self.columns)

    def _named(self) -> list[str]:
        return [self.area, *super()._named()]


@dataclass(repr=False, eq=False)
class DropSparse(StepTransformer):
    """Drops the numbers of which more than this share are zero."""

    share: float = 0.9

    def _step(self) -> Step:
        return filling.DropSparse(self.share)


@dataclass(repr=False, eq=False)
class FillByPlace(StepTransformer):
    """Fills numbers with the median of the first place that has one; categories with the mode."""

    places: Sequence[str] = ()

    def _step(self) -> Step:
        return filling.FillByPlace(list(self.places))


@dataclass(repr=False, eq=False)
class PlaceStatistics(StepTransformer):
    """Adds a column's statistics in each place, from fine to coarse, and each row against them."""

    column: str
    places: Sequence[str]

    def _step(self) -> Step:
        return places.PlaceStatistics(self.column, list(self.places))

    def _named(self) -> list[str]:
        return [self.column, *self.places]


@dataclass(repr=False, eq=False)
class FrequencyEncoder(StepTransformer):
    """Adds the share of training rows that have each row's level; zero below `rare`."""

    columns: list[str]
    rare: float = 0.001

    def _step(self) -> Step:
        return places.Frequency(self.columns, self.rare)

    def _categories(self) -> list[str]:
        return self.columns


@dataclass(repr=False, eq=False)
class RankEncoder(StepTransformer):
    """Ranks from 1, by each column's levels from the worst. Rare ends merge; unknown is −1."""

    orders: dict[str, list[Any]]
    rare: float = 0.001

    def _step(self) -> Step:
        return encoding.Ranks(self._named(), self.rare)

    def _named(self) -> list[str]:
        return list(self.orders)

    def _orders(self) -> dict[str, list[Any]]:
        return self.orders


@dataclass(repr=False, eq=False)
class TargetEncoder(StepTransformer):
    """Replaces categories by their mean of `y`, or of the column `against`.

    `fit_transform` gives out-of-fold means, so it differs from `fit` and then `transform`.
    """

    columns: list[str] | None = None
    against: str | None = None
    smoothing: float = 10.0
    rare: float = 0.001

    def _step(self) -> Step:
        return encoding.TargetEncoding(self.columns, self.against, self.smoothing, self.rare)

    def _named(self) -> list[str]:
        return [*super()._named(), *filter(None, [self.against])]

    def _categories(self) -> list[str]:
        return self.columns or []

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.against is None
        return tags


@dataclass(repr=False, eq=False)
class QuantileBins(StepTransformer):
    """Replaces numbers by their quantile bin. Where quantiles tie, bins are equally wide."""

    columns: list[str] | None = None
    count: int = 4

    def _step(self) -> Step:
        return shaping.Bins(self.columns, self.count)


@dataclass(repr=False, eq=False)
class Logs(StepTransformer):
    """Adds log1p of these columns, or of every amount with a skew above `skew`."""

    columns: list[str] | None = None
    skew: float = 2.0

    def _step(self) -> Step:
        return shaping.Logs(self.columns, self.skew)


@dataclass(repr=False, eq=False)
class ClipSkewed(StepTransformer):
    """Clips `tail` off each end of amounts with a skew above `skew`; `wild_tail` above `wild`."""

    columns: list[str] | None = None
    skew: float = 2.0
    tail: float = 0.001
    wild: float = 100.0
    wild_tail: float = 0.005

    def _step(self) -> Step:
        return shaping.Clip(self.columns, self.skew, self.tail, self.wild, self.wild_tail)


@dataclass(repr=False, eq=False)
class Products(StepTransformer):
    """Adds products and ratios such as `a * b / c`. Dividing by zero gives a blank."""

    terms: list[str]

    def _step(self) -> Step:
        return terms.Products(self.terms)

    def _named(self) -> list[str]:
        return [name for term in self.terms for name, _ in terms.factors(term)]


@dataclass(repr=False, eq=False)
class SelectByTrees(StepTransformer):
    """Keeps the columns that make up `share` of boosted trees' SHAP values, or of their gain."""

    share: float = 0.95

    def _step(self) -> Step:
        return Selection(self.share)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
