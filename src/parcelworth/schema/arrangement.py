"""The shape in which a table is learned from: one row for each parcel, and a target with values."""

from dataclasses import dataclass

import polars as pl

from parcelworth.schema.config import Config
from parcelworth.schema.forecast import last_known
from parcelworth.schema.long_form import LongForm, find_long_form


@dataclass(frozen=True)
class Arranged:
    cells: pl.DataFrame
    long_form: LongForm | None
    target: str | None  # the column that is asked for, under its wide name
    learned: str | None  # the column that is learned from: for a forecast, the year before

    @property
    def is_forecast(self) -> bool:
        return self.learned != self.target


def arrange(cells: pl.DataFrame, config: Config) -> Arranged:
    target = config.target
    if long_form := find_long_form(cells, config):
        cells = long_form.widen(cells)
        # A target named without a year is the file's last year, even if that has no values yet.
        stem = long_form.target.rpartition("_")[0]
        plain = (target or "").lower() == stem.lower()
        target = f"{stem}_{max(long_form.years)}" if plain else long_form.target
    return Arranged(cells, long_form, target, last_known(cells, target or "") or target)
