"""Rows that cannot be valued. They keep their place, with a flag that says why."""

import polars as pl

from parcelworth.schema import Schema
from parcelworth.schema.sql import matching, mentions
from parcelworth.tables import CellError, as_text, infer_readings, match_names

MOST_SPELLINGS = 50  # more unreadable cells than this mean a wrong file, not a few slips
OTHER_CLASS = "not valued: outside the filter that the model was trained with"


def read_what_can_be(
    schema: Schema, cells: pl.DataFrame, where: str | None, partial: bool, strict: bool
) -> tuple[pl.DataFrame, dict[int, str]]:
    """The typed table, and the reason for each row that must not be valued."""
    refusals = dict.fromkeys(_outside(where, cells), OTHER_CLASS) if where else {}
    for _ in range(MOST_SPELLINGS):
        try:
            return schema.read(cells, partial), refusals
        except CellError as error:
            if strict or not error.is_unreadable:
                raise
            cells = match_names(cells, [error.column])
            text = as_text(cells[error.column])
            unread = (text == error.value).fill_null(False)
            fault = error.problem.partition(".")[0]
            why = f"not valued: '{error.value[:40]}' in {error.column} {fault}"
            refusals |= dict.fromkeys(unread.arg_true(), why)
            cells = cells.with_columns(text.set(unread, None))
    return schema.read(cells, partial), refusals


def _outside(where: str, cells: pl.DataFrame) -> list[int]:
    """Rows that plainly fail the filter. One that lacks what it asks about does not."""
    names = mentions(where)
    cells = match_names(cells, names)
    if not set(names) <= set(cells.columns):
        return []
    asked = cells[names]
    if any(column.null_count() == len(asked) for column in asked):
        return []
    return matching(f"NOT ({where})", asked, infer_readings(asked)).arg_true().to_list()
