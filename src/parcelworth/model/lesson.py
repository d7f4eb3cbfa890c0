"""What a model learns from: the usable rows of the training table, encoded."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from parcelworth.features.encoder import Encoder, years
from parcelworth.features.history import PARTS
from parcelworth.features.rows import Array, Rows
from parcelworth.model.intake import with_order
from parcelworth.schema import Config, LongForm, Meaning, Prepared, Role, Schema, prepare
from parcelworth.schema.arrangement import arrange
from parcelworth.schema.forecast import shifted, with_earlier_years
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

    @classmethod
    def of(cls, cells: pl.DataFrame, config: Config, parcels: pl.DataFrame | None) -> "Lesson":
        arranged = arrange(cells, config)
        cells, long_form = arranged.cells, arranged.long_form
        if long_form and parcels is not None and long_form.describes(parcels):
            parcels = long_form.widen(parcels)
        config = config.model_copy(update={"target": arranged.learned})
        sold: pl.Series | None
        if arranged.is_forecast:
            prepared = prepare(cells, config, shifted(cells if parcels is None else parcels, -1))
            prepared, sold = with_earlier_years(prepared, cells)
            settled = prepared.config.model_copy(update={"target": arranged.target})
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
        order, parcel = number_parcels(
            prepared.parcel_ids.gather(used) if name else None, rows, prepared.target[used]
        )
        used = used[order]
        answers = {PARTS[meaning]: values[used] for meaning, values in prepared.parts.items()}
        rows = replace(rows.take(order), parcel=parcel, answers=answers)
        ordered = bool(name) and schema.is_roll and _ids_run_along_streets(rows, schema)
        price = prepared.target[used]
        valued, forecast = cells if parcels is None else parcels, arranged.is_forecast
        return cls(valued, prepared, long_form, forecast, encoder, used, rows, price, ordered)

    @property
    def schema(self) -> Schema:
        return self.prepared.schema

    @property
    def config(self) -> Config:
        return self.prepared.config

    @property
    def ids(self) -> pl.Series | None:
        name = self.schema.one(Role.ID)
        return self.prepared.parcel_ids.gather(self.used) if name else None

    @property
    def training_rows(self) -> Rows:
        return with_order(self.rows, self.rows.parcel) if self.uses_order else self.rows


def _ids_run_along_streets(rows: Rows, schema: Schema) -> bool:
    """Whether parcels with neighbouring ids had alike values last year, as in a map book."""
    _, once = np.unique(rows.parcel, return_index=True)
    last = rows.features[schema.meaning(Meaning.LAST_VALUE) or ""].values[once]
    logs = np.log(last[last > 0])
    return len(logs) > 50 and bool(np.mean(np.diff(logs) ** 2) < 1.6 * logs.var())
