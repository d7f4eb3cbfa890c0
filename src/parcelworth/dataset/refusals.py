"""Rows that cannot be valued. They keep their place, with a flag that says why."""

from collections.abc import Callable
from typing import TypeVar

import polars as pl

from parcelworth.io import CellError, as_text, columns_of, match_names
from parcelworth.schema.expressions import Derived

MIXED = "has two readings, in a column that mixes both"
OTHER_CLASS = "not valued: outside the filter that the model was trained with"
T = TypeVar("T")


def read_what_can_be(
    read: Callable[[pl.DataFrame], T], cells: pl.DataFrame, strict: bool
) -> tuple[T, dict[int, str]]:
    """What `read` gives once the unreadable cells are blank, and why their rows get no value."""
    refusals: dict[int, str] = {}
    while True:
        try:
            return read(cells), refusals
        except CellError as error:
            columns = columns_of(match_names(cells, [error.column]))
            if strict or not error.rows or error.column not in columns:
                raise
            text = as_text(columns[error.column])
            fault = error.problem.partition(".")[0] if error.problem.startswith("is not") else MIXED
            for row, cell in zip(error.rows, text.gather(error.rows), strict=True):
                refusals[row] = f"not valued: '{cell[:40]}' in {error.column} {fault}"
            cells = pl.DataFrame(columns | {error.column: text.clone().scatter(error.rows, None)})


def outside(where: Derived, cells: pl.DataFrame, strict: bool) -> dict[int, str]:
    """Rows that plainly fail the filter. One that lacks what it asks about does not."""
    cells = match_names(cells, where.formats)
    absent = [name for name in where.formats if name not in cells.columns]
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    found, refusals = read_what_can_be(where.evaluate, cells, strict)
    return dict.fromkeys((~found[-1]).arg_true(), OTHER_CLASS) | refusals
