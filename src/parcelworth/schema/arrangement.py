"""The shape in which a table is learned from: one row for each parcel, and a target with values."""

from dataclasses import dataclass

import polars as pl

from parcelworth.errors import InputError, shell_word
from parcelworth.io import level_keys
from parcelworth.schema.config import Config
from parcelworth.schema.long_form import LongForm, find_long_form
from parcelworth.schema.names import moved

FEWEST_YEARS = 3  # to forecast from: one change to learn from, and a later one to test on
_FAR_AHEAD = 10  # years


@dataclass(frozen=True)
class Arranged:
    cells: pl.DataFrame
    long_form: LongForm | None
    target: str | None  # the column that is asked for, under its wide name
    learned: str | None  # the column that is learned from: for a forecast, the year before

    @property
    def years_ahead(self) -> int:
        return int(self.learned != self.target)


def arrange(cells: pl.DataFrame, config: Config) -> Arranged:
    target = config.target
    if long_form := find_long_form(cells, config):
        cells = long_form.widen(cells)
        # A target named without a year is the file's last year, even if that has no values yet.
        stem = long_form.target.rpartition("_")[0]
        plain = (target or "").lower() == stem.lower()
        target = f"{stem}_{max(long_form.years)}" if plain else long_form.target
    return Arranged(cells, long_form, target, _last_known(cells, target or "") or target)


def _last_known(cells: pl.DataFrame, target: str) -> str | None:
    """If the target is a year with no values yet, the column of the year before it."""
    names = {name.lower(): name for name in cells.columns}

    def has_values(name: str) -> bool:
        found = names.get(name.lower())
        keys = cells[found].to_frame().select(level_keys(pl.first())) if found else None
        return keys is not None and keys.null_count().item() < len(cells)

    before = moved(target, -1)
    if before == target or has_values(target):
        return None
    if not has_values(before):
        for back in range(1, _FAR_AHEAD):
            if has_values(moved(before, -back)):
                raise InputError(
                    f"No parcel has '{target}' or the year before it. A forecast reaches one year "
                    f"past a known one: use --target {shell_word(moved(target, -back))}."
                )
        return None
    if not all(has_values(moved(target, -back)) for back in range(2, FEWEST_YEARS + 1)):
        raise InputError(
            f"No parcel has '{target}' yet. Forecasting it takes the {FEWEST_YEARS} years before "
            "it, so that the forecast can be tested on the last of them."
        )
    return names[before.lower()]


def wide(cells: pl.DataFrame, long_form: LongForm | None) -> pl.DataFrame:
    """One row for each parcel. A later table may be wide already."""
    return long_form.widen(cells) if long_form and long_form.describes(cells) else cells


def shifted(cells: pl.DataFrame, years: int) -> pl.DataFrame:
    """The same table with the year in every column's name moved on."""
    return cells.rename({name: moved(name, years) for name in cells.columns}) if years else cells
