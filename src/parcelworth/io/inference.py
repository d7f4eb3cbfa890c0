"""Deciding, from a whole table, how each of its columns is read."""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from parcelworth.io.column_format import (
    MARKS,
    ColumnFormat,
    convert,
    each_column,
    in_other_units,
    settle,
    without,
    wrong_unit,
)
from parcelworth.io.kinds import Kind, are_too_many, is_whole, recognise
from parcelworth.io.names import columns_of
from parcelworth.io.parsed import Parsed, ParsedDates, ParsedNumbers, agreed

_SAMPLED = 2000
_MARGIN = 4  # how many times smaller or larger than most training values one may be, and be usual


def infer_formats(
    cells: pl.DataFrame,
    *,
    text: Collection[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
) -> dict[str, ColumnFormat]:
    """Decide how to read each column. `decimal` and `day_first` answer an ambiguity."""
    read = _reader(cells, text, decimal, day_first)
    return each_column(lambda name: read(name)[1], cells.columns, cells.height)


def type_cells(
    cells: pl.DataFrame, *, text: Collection[str], decimal: str | None, day_first: bool | None
) -> tuple[pl.DataFrame, dict[str, ColumnFormat]]:
    """The typed table, with whole numbers as integers, and the readings that made it."""
    results = each_column(_reader(cells, text, decimal, day_first), cells.columns, cells.height)
    table = pl.DataFrame({name: values for name, (values, _) in results.items()})
    return table, {name: form for name, (_, form) in results.items()}


def _reader(
    cells: pl.DataFrame, text: Collection[str], decimal: str | None, day_first: bool | None
) -> Callable[[str], tuple[pl.Series, ColumnFormat]]:
    """Weigh the whole table's evidence, and return a function that reads each column once."""
    columns = columns_of(cells)
    found = each_column(
        lambda name: (Kind.TEXT, None) if name in text else recognise(columns[name]),
        columns,
        cells.height,
    )
    shown = [(type(p), style) for _, p in found.values() if p for style in p.styles]
    stated = {
        ParsedNumbers: None if decimal is None else MARKS.index(decimal),
        ParsedDates: day_first,
    }
    by_others = {parser: agreed(style for of, style in shown if of is parser) for parser in stated}

    def typed(name: str) -> tuple[pl.Series, ColumnFormat]:
        kind, parsed = found.pop(name)
        style: int | None = stated[ParsedDates if kind is Kind.DATE else ParsedNumbers]
        if parsed is None:
            values = columns[name] if name in text else convert(columns[name], kind)
        else:
            # The other columns settle cells that need it, and bind no later file otherwise.
            style = settle(name, parsed, style, by_others[type(parsed)] if parsed.twofold else None)
            values = parsed.values(style or 0)
        if kind is Kind.NUMBER:
            return _numbers(name, values, parsed, MARKS[style or 0], decimal)
        order = bool(style) if kind is Kind.DATE and style is not None else None
        strays = tuple(parsed.unreadable) if parsed else ()
        return values, ColumnFormat(kind, day_first=order, strays=strays)

    return typed


def _numbers(
    name: str, values: pl.Series, parsed: Parsed | None, decimal: str, stated: str | None
) -> tuple[pl.Series, ColumnFormat]:
    unit, integers, strays = "", None, []
    if isinstance(parsed, ParsedNumbers):
        bare = without(parsed, list(parsed.units), values) if parsed.units else values
        usual = (
            usual_sizes(bare)
            if parsed.units and are_too_many(bare.count(), values.count())
            else None
        )
        unit, others = in_other_units(parsed, "", usual)
        if others and are_too_many(len(parsed.rows_of(others)), values.count()):
            raise wrong_unit(name, parsed, unit, others)
        values, integers = without(parsed, others, values), parsed.integers
        strays = parsed.unreadable + others
    if integers is None and is_whole(values):
        integers = values.cast(pl.Int64, strict=False)
    whole = integers is not None
    form = ColumnFormat(
        Kind.NUMBER,
        decimal,
        unit=unit,
        strays=tuple(strays),
        whole=whole,
        binary=whole and {values.min(), values.max()} <= {0, 1},
        usual=usual_sizes(values),
        stated=decimal == stated,
    )
    return values if integers is None else integers, form


def usual_sizes(values: pl.Series) -> tuple[float, float] | None:
    """Powers of two, which neither the order of the rows nor one odd cell is likely to move."""
    sizes = np.abs(values.gather_every(1 + len(values) // _SAMPLED).to_numpy())
    if not len(sizes := sizes[sizes > 0]):
        return None
    low, high = 2 ** np.log2(np.quantile(sizes, [0.02, 0.98])).round()
    return float(low / _MARGIN), float(high * _MARGIN)
