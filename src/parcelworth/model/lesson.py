"""What a model learns from: the usable rows of the training table, encoded."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from parcelworth.features.encoder import Encoder, years
from parcelworth.features.history import PARTS
from parcelworth.features.rows import Array, Rows
from parcelworth.model.intake import with_order
from parcelworth.model.refusals import frozen_filter
from parcelworth.schema import Config, LongForm, Meaning, Prepared, Role, Schema, prepare
from parcelworth.schema.forecast import last_known, shifted, with_earlier_years
from parcelworth.schema.long_form import find_long_form
from parcelworth.schema.sql import Derived
from parcelworth.training.owners import number_parcels


@dataclass(frozen=True)
class Lesson:
    """Rows are in an order of their own, so that the file's order changes nothing."""

    cells: pl.DataFrame  # what is to be valued: the parcels, or else the training table
    prepared: Prepared
    long_form: LongForm | None
    forecast: bool
    encoder: Encoder
    used: Array  # each row's position in the prepared table
    rows: Rows
    price: Array
    uses_order: bool
    where: Derived | None

    @classmethod
    def of(cls, cells: pl.DataFrame, config: Config, parcels: pl.DataFrame | None) -> "Lesson":
        if long_form := find_long_form(cells, config):
            cells = long_form.widen(cells)
            if parcels is not None and long_form.year.lower() in map(str.lower, parcels.columns):
                parcels = long_form.widen(parcels)
            config = config.model_copy(update={"target": _wide_target(long_form, config)})
        sold: pl.Series | None
        if known := last_known(cells, config.target or ""):
            ahead = shifted(cells if parcels is None else parcels, -1)
            prepared = prepare(cells, config.model_copy(update={"target": known}), ahead)
            prepared, sold = with_earlier_years(prepared, cells)
            settled = prepared.config.model_copy(update={"target": config.target})
            prepared = replace(prepared, config=settled)
        else:
            prepared = prepare(cells, config, parcels)
            sold = None if prepared.schema.is_roll else prepared.schema.sale_dates(prepared.table)

        schema, used = prepared.schema, np.flatnonzero(prepared.usable)
        table = prepared.table if prepared.usable.all() else prepared.table[used]
        encoder = Encoder.fit(table, schema)
        rows = encoder.encode(table)
        if sold is not None and not np.isnan(time := years(sold)[used]).all():
            rows = replace(rows, time=np.nan_to_num(time, nan=np.nanmedian(time)))
        name = schema.one(Role.ID)
        order, parcel = number_parcels(table[name] if name else None, rows, prepared.target[used])
        used = used[order]
        answers = {PARTS[meaning]: values[used] for meaning, values in prepared.parts.items()}
        rows = replace(rows.take(order), parcel=parcel, answers=answers)
        ordered = bool(name) and schema.is_roll and _ids_run_along_streets(rows, schema)
        price = prepared.target[used]
        valued, where = cells if parcels is None else parcels, frozen_filter(config, cells)
        return cls(
            valued, prepared, long_form, bool(known), encoder, used, rows, price, ordered, where
        )

    @property
    def schema(self) -> Schema:
        return self.prepared.schema

    @property
    def config(self) -> Config:
        return self.prepared.config

    @property
    def ids(self) -> pl.Series | None:
        name = self.schema.one(Role.ID)
        return self.prepared.table[name].gather(self.used) if name else None

    @property
    def training_rows(self) -> Rows:
        return with_order(self.rows, self.rows.parcel) if self.uses_order else self.rows


def _wide_target(long_form: LongForm, config: Config) -> str:
    """A target named without a year is the file's last year, even if that has no values yet."""
    stem = long_form.target.rpartition("_")[0]
    plain = (config.target or "").lower() == stem.lower()
    return f"{stem}_{max(long_form.years)}" if plain else long_form.target


def _ids_run_along_streets(rows: Rows, schema: Schema) -> bool:
    """Whether parcels with neighbouring ids had alike values last year, as in a map book."""
    _, once = np.unique(rows.parcel, return_index=True)
    last = rows.features[schema.meaning(Meaning.LAST_VALUE) or ""].values[once]
    logs = np.log(last[last > 0])
    return len(logs) > 50 and bool(np.mean(np.diff(logs) ** 2) < 1.6 * logs.var())
