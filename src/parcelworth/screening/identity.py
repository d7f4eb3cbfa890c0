"""Which parcel, and which deed, each row belongs to."""

import numpy as np
import polars as pl

from parcelworth.io import columns_of, id_keys
from parcelworth.schema.cells import keys_of
from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.profile import Profiles
from parcelworth.schema.schema import Schema

_MANY_ROWS = 5  # fewer rows of one id may well be one home, rebuilt between its sales


def parcel_ids(schema: Schema, table: pl.DataFrame) -> pl.Series:
    """The id column, blank at each stand-in, such as UNKNOWN or 999999, that unlike homes share."""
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
    filler = key.str.contains(r"^([0\W]*|(9\W*){5,}|-1|te?mp\W*\d?)$") & (rows > 1)
    return ids.set(frame.select(unlike | a_word | filler).to_series().fill_null(False), None)


def find_deeds(profiles: Profiles) -> str | None:
    """The column of deed or document numbers, if there is one."""
    for name, column in profiles.items():
        said = column.words
        named = said.has("deed") or said.has("sale", "id number")
        plain = said.only("deed sale id number code record recording")
        if (
            named
            and plain
            and not column.is_date
            and column.levels > 10
            and column.uniqueness > 0.2
        ):
            return name
    return None


def id_codes(ids: pl.Series) -> np.ndarray:
    """A number for each id, and 0 for a blank one or a stand-in such as 000."""
    keys = keys_of(ids, id_keys)
    keys = keys.set(keys.str.contains(r"^[0\W]*$").fill_null(False), None)
    return keys.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
