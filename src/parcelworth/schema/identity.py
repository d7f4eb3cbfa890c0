"""Ids that name no one parcel: stand-ins such as UNKNOWN or 999999, shared by unlike homes."""

import polars as pl

from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.schema import Schema
from parcelworth.tables import columns_of, id_keys

_MANY_ROWS = 5  # fewer rows of one id may well be one home, rebuilt between its sales


def parcel_ids(schema: Schema, table: pl.DataFrame) -> pl.Series:
    """The id column, blank at each stand-in."""
    if not (name := schema.one(Role.ID)):
        return pl.repeat(None, table.height, dtype=pl.String, eager=True)
    columns = columns_of(table)
    ids = columns[name]
    if ids.n_unique() == len(ids):
        return ids
    fixed = (schema.meaning(m) for m in (Meaning.AREA, Meaning.LOT, Meaning.YEAR_BUILT))
    traits = [k for k in (*fixed, schema.one(Role.LAT), schema.one(Role.ADDRESS)) if k]
    described = {f"trait {i}": columns[k] for i, k in enumerate(traits)} or {"trait": ids}
    frame = pl.DataFrame({"key": ids, **described}).with_columns(id_keys(pl.col("key")))
    key, rows = pl.col("key"), pl.len().over("key")
    unlike = (rows >= _MANY_ROWS) & (2 * pl.struct(*described).n_unique().over("key") > rows)
    numbered = key.str.contains(r"\d")
    a_word = ~numbered & (numbered.filter(key.is_first_distinct()).mean() > 0.9) & (rows > 1)
    filler = key.str.contains(r"^([0\W]*|9{5}[9\W]*)$") & (rows > 1)
    return ids.set(frame.select(unlike | a_word | filler).to_series().fill_null(False), None)
