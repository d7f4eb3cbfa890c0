"""Every number in the report. What the data cannot support is None, or empty."""

from dataclasses import dataclass
from typing import Any

from parcelworth.evidence.effects import Effect, Scatter
from parcelworth.evidence.maps import Squares
from parcelworth.evidence.ratios import RatioStudy
from parcelworth.evidence.residuals import Band
from parcelworth.features.rows import Array
from parcelworth.learners.market import MarketIndex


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
class Miss:
    names: dict[str, Any]  # what identifies the row: its id, address, place and date
    price: float
    value: float


@dataclass(frozen=True)
class Findings:
    facts: dict[str, Any]  # what metrics.json holds
    settings: dict[str, Any]
    notes: list[str]
    unused_columns: int
    tested: int  # rows with a value and a price above zero
    value_against_price: Scatter | None
    study: RatioStudy
    place: str | None  # the column behind the study's groups
    maps: Maps | None
    index: MarketIndex | None
    effects: list[Effect]
    sizes: Sizes | None
    by_value: list[Band]
    by_thinness: list[Band]  # keyed by how many rows the place has
    by_protests: list[Band]
    worst: list[Miss]
