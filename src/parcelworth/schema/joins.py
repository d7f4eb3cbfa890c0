"""Adding the `join` files' columns, by the parcel's id."""

from collections.abc import Sequence

import polars as pl

from parcelworth.errors import InputError
from parcelworth.schema.config import Config
from parcelworth.schema.study import guess_id
from parcelworth.tables import Details, ReadOptions, load_details


def join_details(
    tables: list[pl.DataFrame], config: Config
) -> tuple[list[pl.DataFrame], list[str]]:
    """Each table with the files' columns, and a note on each imperfect match."""
    if not config.join:
        return tables, []
    details = details_by_id(config.join, guess_id(tables[0], config), config.read_options)
    return [details.join(table) for table in tables], details.notes()


def details_by_id(patterns: Sequence[str], id_column: str | None, options: ReadOptions) -> Details:
    if id_column is None:
        raise InputError("--join matches rows by id, and no column looks like one. Use --id.")
    return load_details(patterns, id_column, options)
