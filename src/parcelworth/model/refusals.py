"""Rows that cannot be valued. They keep their place, with a flag that says why."""

from collections.abc import Callable
from typing import TypeVar

import polars as pl

from parcelworth.schema import Config
from parcelworth.schema.sql import Derived, derive, mentions
from parcelworth.tables import CellError, as_text, infer_readings, match_names

MOST_SPELLINGS = 50  # more unreadable cells than this mean a wrong file, not a few slips
OTHER_CLASS = "not valued: outside the filter that the model was trained with"
T = TypeVar("T")


def read_what_can_be(
    read: Callable[[pl.DataFrame], T], cells: pl.DataFrame, strict: bool
) -> tuple[T, dict[int, str]]:
    """What `read` gives once the unreadable cells are blank, and why their rows get no value."""
    refusals: dict[int, str] = {}
    for _ in range(MOST_SPELLINGS):
        try:
            return read(cells), refusals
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
    return read(cells), refusals


def frozen_filter(config: Config, cells: pl.DataFrame) -> Derived | None:
    """The training filter, with its columns read and its statistics fixed as in training."""
    if not config.where:
        return None
    named = cells[sorted(set(mentions(config.where)))]
    readings = infer_readings(named, decimal=config.decimal, day_first=config.day_first)
    return derive({"(condition)": config.where}, cells, readings)


def outside(where: Derived, cells: pl.DataFrame, strict: bool) -> dict[int, str]:
    """Rows that plainly fail the filter. One that lacks what it asks about does not."""
    cells = match_names(cells, where.readings)
    absent = [name for name in where.readings if name not in cells.columns]
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    found, refusals = read_what_can_be(where.evaluate, cells, strict)
    return dict.fromkeys((~found[-1]).arg_true(), OTHER_CLASS) | refusals
