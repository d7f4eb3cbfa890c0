"""A roll year that has no values yet: learning from earlier years by shifting the calendar."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from parcelworth.errors import InputError, shell_word
from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.names import moved, split_year
from parcelworth.schema.prepare import Prepared
from parcelworth.schema.schema import Schema
from parcelworth.tables import apply_readings, level_keys

FEWEST_YEARS = 3  # one change to learn from, and a later one to test on
MOST_CHANGES = 4
_FAR_AHEAD = 10  # years


def shifted(cells: pl.DataFrame, years: int) -> pl.DataFrame:
    """The same table with the year in every column's name moved on."""
    return cells.rename({name: moved(name, years) for name in cells.columns})


def last_known(cells: pl.DataFrame, target: str) -> str | None:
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


def with_earlier_years(prepared: Prepared, cells: pl.DataFrame) -> tuple[Prepared, pl.Series]:
    """Add each earlier year's change as further rows. Also returns every row's year."""
    schema, cells = prepared.schema, cells[prepared.rows]
    values = [column for column in schema.columns if column.meaning == Meaning.LAST_VALUE]
    tables, targets, year = [prepared.table], [prepared.target], schema.target_year or 0
    for back in range(1, min(len(values), MOST_CHANGES)):
        earlier = shifted(cells, back)
        if schema.target in earlier.columns:
            tables.append(schema.read(earlier, partial=True))
            reading = schema.readings[schema.meaning(Meaning.LAST_VALUE) or ""]
            targets.append(apply_readings(earlier, {schema.target: reading}).to_series().to_numpy())
    years = pl.Series([date(year - back, 1, 1) for back in range(len(tables))])
    usable = [prepared.usable, *(target >= 0 for target in targets[1:])]
    panel = replace(
        prepared,
        table=pl.concat(tables),
        target=np.concatenate(targets),
        usable=np.concatenate(usable),
        parts={},
        parcel_ids=pl.concat([prepared.parcel_ids] * len(tables)),
        notes=[_looking_ahead(note, schema) for note in prepared.notes],
    )
    return panel, years.gather(np.repeat(np.arange(len(tables)), len(cells)))


def _looking_ahead(note: str, schema: Schema) -> str:
    """A note on the last known year's unused columns is really about the year to come."""
    for column in schema.named(Role.UNUSED, Role.PART):
        if split_year(column.name)[1] == schema.target_year:
            note = note.replace(column.name, moved(column.name, 1))
    return note
