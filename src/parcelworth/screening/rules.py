"""The screening rules. Each finds rows that cannot be trusted to teach the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from parcelworth.schema import Meaning, Reason, Role, Schema
from parcelworth.screening.multi_parcel import (
    find_multi_parcel_deeds,
    group_sizes,
    grouped,
    same_day_and_price,
)
from parcelworth.screening.periods import cut_off
from parcelworth.screening.screening_model import ScreeningModel, fit_screening_model

MIN_SALES = 20
SHARES_PRICE = "a neighbour sold on the same date for the same price"
_TOKEN_SHARE = 0.005  # of the typical price


@dataclass(frozen=True)
class Records:
    """What a rule looks at. Each array has an entry for every row of the file."""

    schema: Schema
    table: pl.DataFrame
    price: np.ndarray  # NaN where blank
    parcel: np.ndarray  # a number for each parcel; rows without an id each have their own
    deed: np.ndarray | None  # a number for each deed, and 0 where there is none

    @cached_property
    def is_real(self) -> np.ndarray:
        """Whether the price is neither blank nor a token. Too few such sales cannot be judged."""
        real = ~find_tokens(self.price) & ~np.isnan(self.price)
        return real & (real.sum() >= MIN_SALES)

    @cached_property
    def real_price(self) -> np.ndarray:
        return np.where(self.is_real, self.price, 0)

    @cached_property
    def log_price(self) -> np.ndarray:
        return np.log(np.where(self.is_real, self.price, 1))

    @cached_property
    def model(self) -> ScreeningModel:
        shared = group_sizes(same_day_and_price(self.schema, self.table, self.real_price)) > 1
        # Rows that may be one deed get little say, unless sharing a date and a price is the rule.
        weight = 1.0 - (0.9 * shared if shared[self.is_real].mean() < 0.8 else 0)
        return fit_screening_model(self.schema, self.table, self.log_price, self.is_real * weight)


@dataclass(frozen=True)
class Finding:
    """The rows that a rule leaves out, with a detail on each, and remarks on rows that it keeps."""

    reason: Reason
    details: dict[int, str] = field(default_factory=dict)
    remarks: dict[int, str] = field(default_factory=dict)


Rule = Callable[[Records], Finding]


def each(found: np.ndarray, detail: str = "") -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(found).tolist(), detail)


def find_tokens(price: np.ndarray) -> np.ndarray:
    # Each price counts once here, so that a thousand $1 transfers do not set the standard.
    prices = np.unique(price[price > 0])
    typical = np.median(prices) if len(prices) else 0
    nominal = np.isin(price, (1, 10, 100, 500, 1000)) & (price < 3 * _TOKEN_SHARE * typical)
    return (price <= _TOKEN_SHARE * typical) | nominal


def blank_prices(records: Records) -> Finding:
    return Finding(Reason.BLANK, each(np.isnan(records.price)))


def negative_values(records: Records) -> Finding:
    return Finding(Reason.NEGATIVE, each(records.price < 0))


def token_prices(records: Records) -> Finding:
    return Finding(Reason.TOKEN, each(find_tokens(records.price), "too small to be a market price"))


def multi_parcel_deeds(records: Records) -> Finding:
    if not records.is_real.any():
        return Finding(Reason.MULTI_PARCEL)
    deeds = find_multi_parcel_deeds(
        records.schema,
        records.table,
        records.real_price,
        records.model,
        records.parcel,
        records.deed,
    )
    details = {row: f"one price for {deeds.size[row]} parcels" for row in each(deeds.size)}
    return Finding(Reason.MULTI_PARCEL, details, each(deeds.neighbours, SHARES_PRICE))


def duplicates(records: Records) -> Finding:
    """The same parcel and price again within a year. The earliest stays."""
    table, price, parcel = records.table, records.real_price, records.parcel
    rows = np.flatnonzero((price > 0) & (group_sizes(grouped(parcel, price)) > 1))
    dates = records.schema.sale_dates(table[rows])
    days = np.zeros(len(rows)) if dates is None else dates.to_physical().fill_null(0).to_numpy()
    # Between rows of one date, their contents decide, and not their order in the file.
    order = np.lexsort((table[rows].hash_rows().to_numpy(), days, price[rows], parcel[rows]))
    details, first, since = {}, -1, 0
    for row, day in zip(rows[order].tolist(), days[order], strict=True):
        same = first >= 0 and parcel[row] == parcel[first] and price[row] == price[first]
        if same and day - since <= 365:
            details[row] = f"the same parcel and price as row {first + 1}"
        else:
            first, since = row, day
    return Finding(Reason.DUPLICATE, details)


def implausible_prices(records: Records) -> Finding:
    """Prices that would be ordinary with one or more zeros added or taken away."""
    if not records.is_real.any():
        return Finding(Reason.SLIP)
    expected, spread = records.model.expected, records.model.spread
    if area := records.schema.meaning(Meaning.AREA):
        has_size = records.table[area].cast(pl.Float64, strict=False).to_numpy() > 0
        spread = np.where(has_size, 1, 2) * spread
    error = records.log_price - expected
    hundredfold = np.abs(error) > np.maximum(np.log(30), 4 * spread)
    tenfold = np.abs(error) > np.maximum(np.log(6), 6.5 * spread)
    details = {
        row: f"about {np.exp(abs(error[row])):,.0f} times too {'high' if error[row] > 0 else 'low'}"
        f": similar properties sell near {float(f'{np.exp(expected[row]):.2g}'):,.10g}"
        for row in each(records.is_real & (hundredfold | tenfold))
    }
    return Finding(Reason.SLIP, details)


def implausible_dates(records: Records) -> Finding:
    """Dates in the future, or cut off from the rest. They would set the date of valuation."""
    if (dates := records.schema.sale_dates(records.table)) is None:
        return Finding(Reason.STRAY_DATE)
    dates = dates.set(pl.Series(~records.is_real), None)
    future = (dates > _latest_possible(records.schema)).fill_null(False)
    details = {row: f"dated {dates[row]}, which is after today" for row in future.arg_true()}
    dates = dates.set(future, None)
    if not dates.count():
        return Finding(Reason.STRAY_DATE, details)
    stray = pl.Series(cut_off(dates.to_physical().cast(pl.Float64).to_numpy()))
    others = dates.filter(~stray)
    span = f"the other sales run from {others.min()!s} to {others.max()!s}"
    details |= {row: f"dated {dates[row]}, but {span}" for row in stray.arg_true()}
    return Finding(Reason.STRAY_DATE, details)


def _latest_possible(schema: Schema) -> date:
    """A year or a month stands for its middle, which may be still to come."""
    today = date.today() + timedelta(1)  # it is tomorrow somewhere
    if schema.one(Role.DATE):
        return today
    return max(
        today, today.replace(day=15) if schema.one(Role.SALE_MONTH) else date(today.year, 7, 2)
    )


# A row is listed under the first rule that finds it.
SALE_RULES: tuple[Rule, ...] = (
    blank_prices,
    token_prices,
    multi_parcel_deeds,
    duplicates,
    implausible_prices,
    implausible_dates,
)
ROLL_RULES: tuple[Rule, ...] = (blank_prices, negative_values)
