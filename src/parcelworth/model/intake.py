"""From a user's table to the rows that the engine values, the same way every time."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from parcelworth.features.encoder import Encoder, years
from parcelworth.features.history import ORDER
from parcelworth.features.rows import LOCATION, Array, Rows, number
from parcelworth.schema import LongForm, Meaning, Role, Schema
from parcelworth.schema.forecast import shifted
from parcelworth.schema.names import moved
from parcelworth.training.owners import Owners, keys_of


class Subjects(NamedTuple):
    """Properties to be valued."""

    table: pl.DataFrame  # typed
    rows: Rows
    fold: Array  # which fit values each
    parcel: Array  # which training parcel each is, if any


@dataclass(frozen=True)
class Intake:
    schema: Schema
    encoder: Encoder
    owners: Owners
    long_form: LongForm | None
    forecast: bool  # whether the year to value is the one after the schema's target
    as_of: date | None  # the date at which undated parcels are valued
    all_as_of: bool  # whether dated parcels are too
    own_sales: bool
    uses_order: bool  # whether neighbouring ids are neighbouring parcels

    @property
    def as_trained(self) -> "Intake":
        """The intake of training rows: each at its own date, and blind to its own price."""
        as_of = date(self.schema.target_year or 1, 1, 1) if self.forecast else self.as_of
        return replace(self, as_of=as_of, all_as_of=False, own_sales=False)

    def is_long(self, cells: pl.DataFrame) -> bool:
        return self.long_form is not None and self.long_form.describes(cells)

    def widen(self, cells: pl.DataFrame) -> pl.DataFrame:
        """One row for each parcel."""
        return self.long_form.widen(cells) if self.long_form and self.is_long(cells) else cells

    def align(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells under the names that the schema knows."""
        return shifted(cells, -1) if self.forecast else cells

    def users_name(self, column: str) -> str:
        """What the user's table calls one of the schema's columns."""
        return moved(column, 1) if self.forecast else column

    def subjects(self, table: pl.DataFrame, recorded: pl.DataFrame | None = None) -> Subjects:
        """`recorded` describes the same parcels as the model would know them, if they changed."""
        rows, dated = self.encoder.encode(table), np.zeros(len(table), bool)
        name = self.schema.one(Role.ID)
        keys = keys_of(table[name]) if name else None
        if self.as_of:
            time = np.full(len(table), years(pl.Series([self.as_of]))[0])
            if not self.all_as_of and (dates := self.schema.sale_dates(table)) is not None:
                given = years(dates)
                dated = ~np.isnan(given)
                time = np.where(dated, given, time)
            rows = replace(rows, time=time)
        parcel = self.owners.recognise(
            keys, rows if recorded is None else self.encoder.encode(recorded)
        )
        rows, fold = self.owners.route(replace(rows, parcel=parcel), dated, self.own_sales)
        if self.as_of and not self.forecast:
            rows = self._finished(rows, ~dated, self.as_of.year)
        if self.uses_order and keys is not None:
            # A stranger lies between the two training parcels that its id falls between.
            place = self.owners.position(keys)
            place = place - 0.5 * (place != parcel)
            rows = with_order(rows, np.where(keys.is_null().to_numpy(), np.nan, place))
        return Subjects(table, rows, fold, parcel)

    def _finished(self, rows: Rows, undated: Array, now: int) -> Rows:
        """An undated parcel is valued as described: built, and not as the lot that it once was."""
        if not (name := rows.meaning(Meaning.YEAR_BUILT)):
            return rows
        built = rows.features[name]
        slip = built.values > max(now, self.owners.latest) + 2  # left for the flags to find
        standing = np.where(undated & ~slip, np.minimum(built.values, now - 1), built.values)
        return rows.with_features({name: replace(built, values=standing)})


def with_order(rows: Rows, place: Array) -> Rows:
    return rows.with_features({ORDER: number(place, LOCATION)})
