"""Deciding, from a whole table, how each of its columns is read."""

from collections.abc import Callable, Collection

import polars as pl

from parcelworth.tables.kinds import Kind, is_whole, recognise
from parcelworth.tables.names import columns_of
from parcelworth.tables.parsed import Parsed, ParsedNumbers
from parcelworth.tables.readings import (
    MARKS,
    Reading,
    convert,
    each_column,
    one_unit,
    settle,
    table_styles,
)


def infer_readings(
    cells: pl.DataFrame,
    *,
    text: Collection[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
) -> dict[str, Reading]:
    """Decide how to read each column. `decimal` and `day_first` answer an ambiguity."""
    read = _reader(cells, text, decimal, day_first)
    return each_column(lambda name: read(name)[1], cells.columns, cells.height)


def type_cells(
    cells: pl.DataFrame, *, text: Collection[str], decimal: str | None, day_first: bool | None
) -> tuple[pl.DataFrame, dict[str, Reading]]:
    """The typed table, with whole numbers as integers, and the readings that made it."""
    results = each_column(_reader(cells, text, decimal, day_first), cells.columns, cells.height)
    table = pl.DataFrame({name: values for name, (values, _) in results.items()})
    return table, {name: reading for name, (_, reading) in results.items()}


def _reader(
    cells: pl.DataFrame, text: Collection[str], decimal: str | None, day_first: bool | None
) -> Callable[[str], tuple[pl.Series, Reading]]:
    """Weigh the whole table's evidence, and return a function that reads each column once."""
    columns = columns_of(cells)
    found = each_column(
        lambda name: (Kind.TEXT, None) if name in text else recognise(columns[name]),
        columns,
        cells.height,
    )
    styles = table_styles([parsed for _, parsed in found.values()], decimal, day_first)

    def typed(name: str) -> tuple[pl.Series, Reading]:
        kind, parsed = found.pop(name)
        style: int | None
        if parsed is None:
            style = day_first if kind is Kind.DATE else None
            values = columns[name] if name in text else convert(columns[name], kind)
        else:
            style = settle(name, parsed, styles.get(type(parsed)))
            values = parsed.values(style or 0)
        strays = tuple(parsed.unreadable) if parsed else ()
        if kind is Kind.NUMBER:
            return _numbers(name, values, parsed, MARKS[style or 0], strays)
        order = bool(style) if kind is Kind.DATE and style is not None else None
        return values, Reading(kind, day_first=order, strays=strays)

    return typed


def _numbers(
    name: str, values: pl.Series, parsed: Parsed | None, decimal: str, strays: tuple[str, ...]
) -> tuple[pl.Series, Reading]:
    unit, integers = "", None
    if isinstance(parsed, ParsedNumbers):
        unit, integers = one_unit(name, parsed), parsed.integers
    if integers is None and is_whole(values):
        integers = values.cast(pl.Int64, strict=False)
    whole = integers is not None
    binary = whole and {values.min(), values.max()} <= {0, 1}
    reading = Reading(Kind.NUMBER, decimal, unit=unit, strays=strays, whole=whole, binary=binary)
    return values if integers is None else integers, reading
