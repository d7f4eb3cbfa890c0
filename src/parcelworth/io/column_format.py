"""How a column is read, and the replaying of that decision on any later table."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.io.date_numbers import parse_known_date
from parcelworth.io.keys import as_text
from parcelworth.io.kinds import Kind
from parcelworth.io.names import columns_of
from parcelworth.io.parsed import (
    Parsed,
    ParsedAnswers,
    ParsedDates,
    ParsedNumbers,
    agreed,
    finite,
)

MARKS = (".", ",")
_ROWS_WORTH_THREADS = 20_000
_EXPECTED = {Kind.NUMBER: "a number", Kind.DATE: "a date", Kind.YES_NO: "yes or no"}
_T = TypeVar("_T")


@dataclass(frozen=True)
class ColumnFormat:
    """What a column holds, and how its cells that have two readings were settled."""

    kind: Kind
    decimal: str = "."
    day_first: bool | None = None
    """None if the training dates did not show it."""
    unit: str = ""
    strays: tuple[str, ...] = ()
    """The few cells of the training column that could not be read, and count as missing."""
    whole: bool = False
    """Whether every training value was whole, so that a later `1.200` is not taken for 1.2."""
    binary: bool = False
    """Whether they were all 0 or 1, so that a later file may spell them FALSE and TRUE."""
    usual: tuple[float, float] | None = None
    """The sizes that training values had, widely drawn. `1,200` is seldom usual both ways."""
    stated: bool = False
    """Whether the user gave the decimal mark."""
    spelling: str = ""
    """Of dates that are bare numbers: one of `date_numbers.SPELLINGS`."""


class CellError(InputError):
    """A cell cannot be read. `row` counts from 0; the message counts from 1.

    `rows` lists every cell of the column that has this fault. It is empty where the fault is a
    question about the whole column, which only the user can settle.
    """

    def __init__(
        self, row: int, column: str, value: str, problem: str, rows: Sequence[int] = ()
    ) -> None:
        super().__init__(row, column, value, problem, rows)
        self.row, self.column, self.value, self.problem, self.rows = self.args

    def __str__(self) -> str:
        return f"Column '{self.column}', row {self.row + 1}: {self.value[:80]!r} {self.problem}"


def apply_formats(cells: pl.DataFrame, formats: Mapping[str, ColumnFormat]) -> pl.DataFrame:
    """The columns in `formats`, typed. No column has a say in how another is read."""
    columns = columns_of(cells)
    for name in formats:
        if name not in columns:
            raise InputError(f"The table has no column '{name}'.{suggestion(name, columns)}")

    def typed(name: str) -> pl.Series:
        form = formats[name]
        if (column := _parse(columns[name], form)) is None:
            return convert(columns[name], form.kind)
        strays = _known_strays(name, column, form)
        return without(column, strays, column.values(_later_style(name, column, form)))

    return pl.DataFrame(each_column(typed, formats, len(cells)))


def spell_out(cells: pl.DataFrame, formats: Mapping[str, ColumnFormat]) -> pl.DataFrame:
    """The cells, rewritten so that any row on its own is read as it is in the whole table."""
    columns = columns_of(cells)
    for name in formats.keys() & columns:
        column = _parse(columns[name], formats[name])
        if column is not None and column.twofold:
            columns[name] = column.spelt_out(_later_style(name, column, formats[name]))
    return pl.DataFrame(columns)


def restated(
    formats: Mapping[str, ColumnFormat], decimal: str | None, day_first: bool | None
) -> dict[str, ColumnFormat]:
    """The readings, overruled by what the user says of a later file."""
    said: dict[str, Any] = {} if day_first is None else {"day_first": day_first}
    said |= {} if decimal is None else {"decimal": decimal, "stated": True}
    return {name: replace(form, **said) for name, form in formats.items()}


def each_column(work: Callable[[str], _T], names: Collection[str], rows: int) -> dict[str, _T]:
    if rows < _ROWS_WORTH_THREADS:
        return {name: work(name) for name in names}
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _parse(column: pl.Series, form: ColumnFormat) -> Parsed | None:
    """The parsed column, or None if its type leaves nothing to parse."""
    dtype, kind = column.dtype, form.kind
    if kind is Kind.TEXT:
        return None
    if kind is Kind.DATE:
        typed = dtype in (pl.Date, pl.Datetime)
        parser = partial(parse_known_date, spelling=form.spelling)
        return None if typed else ParsedDates(as_text(column), parser)
    answers = kind is Kind.YES_NO or form.binary
    if (kind is Kind.NUMBER and dtype.is_numeric()) or (answers and dtype == pl.Boolean):
        return None
    if kind is Kind.YES_NO:
        return ParsedAnswers(as_text(column))
    numbers = ParsedNumbers(as_text(column), may_group=form.whole or form.decimal == ",")
    if answers and numbers.unreadable and not (words := ParsedAnswers(numbers.text)).unreadable:
        return words
    return numbers


def _later_style(name: str, column: Parsed, form: ColumnFormat) -> int:
    """A later file's column speaks for itself, and what training settled answers for the rest."""
    if not column.twofold:
        return 0
    if form.kind is Kind.DATE:
        return settle(name, column, form.day_first) or 0
    stored = MARKS.index(form.decimal)
    low, high = form.usual or (math.inf, 0)
    both = np.abs(np.array(list(column.twofold.values())))
    usual = [low <= size <= high for size in np.median(both, axis=0)]
    if usual[stored] and not usual[1 - stored]:  # whatever one odd cell may show
        return stored
    if (shown := agreed(column.styles)) is not None and not (
        form.stated and not column.outweighs(stored)
    ):
        return shown
    fractions = form.whole and (both[:, stored] % 1).any()
    if form.stated or (not fractions and (form.whole or usual[stored] >= usual[1 - stored])):
        return stored
    if fractions and usual[1 - stored]:
        return 1 - stored
    return stored if usual[stored] else settle(name, column) or 0


def convert(column: pl.Series, kind: Kind) -> pl.Series:
    if kind is Kind.TEXT:
        return as_text(column)
    if kind is Kind.DATE:
        return column if column.dtype == pl.Date else column.dt.date()
    return finite(column if column.dtype == pl.Float64 else column.cast(pl.Float64))


def settle(
    name: str, column: Parsed, stated: int | None = None, by_others: int | None = None
) -> int | None:
    """The column's style; None if nothing shows it and no cell depends on it."""
    if stated is not None and column.twofold and not column.outweighs(stated):
        return stated
    mixed = len(column.styles) > 1
    candidates = () if mixed else (agreed(column.styles), stated, by_others)
    style = next((style for style in candidates if style is not None), None)
    if style is not None or not column.twofold:
        return style
    rows = column.rows_of(column.twofold)
    first, second = column.twofold[column.text[rows[0]]]
    if mixed:
        remedy = "The column mixes both styles: save it in one."
    elif isinstance(column, ParsedDates):
        remedy = (
            "Pass --month-first or --day-first (in Python, day_first=False or True), "
            "or write dates as YYYY-MM-DD."
        )
    else:
        remedy = "Pass --decimal . or --decimal , (in Python, decimal='.' or ',')."
    either = " or ".join(str(value).removesuffix(".0") for value in (first, second))
    problem = f"could be {either}. {remedy}"
    raise CellError(rows[0], name, column.text[rows[0]], problem, rows if mixed else ())


def in_other_units(
    column: Parsed, unit: str, usual: tuple[float, float] | None
) -> tuple[str, list[str]]:
    """The column's unit, and the cells that name another.

    Where no `unit` is known it is the commonest, of those whose figures have the `usual` size.
    """
    if not isinstance(column, ParsedNumbers) or not (column.pairs and column.units):
        return unit, []
    if not unit:
        units = column.text.replace_strict(column.units, default=None, return_dtype=pl.String)
        found = pl.DataFrame({"unit": units, "size": column.values(0)}).drop_nulls()
        fitting = pl.col("size").median().over("unit").is_between(*usual or (-math.inf, math.inf))
        unit = min(found.filter(fitting)["unit"].mode(), default="")
    return unit, sorted(cell for cell, other in column.units.items() if other != unit)


def wrong_unit(name: str, column: Parsed, unit: str, cells: list[str]) -> CellError:
    problem = f"is not in {unit or 'the same unit'} as the column's other values. Use one unit."
    rows = column.rows_of(cells)
    return CellError(rows[0], name, column.text[rows[0]], problem, rows)


def without(column: Parsed, cells: list[str], values: pl.Series) -> pl.Series:
    """The column's values, blank at these cells."""
    return values.set(column.text.is_in(cells).fill_null(False), None) if cells else values


def _known_strays(name: str, column: Parsed, form: ColumnFormat) -> list[str]:
    """The cells in other units that training met too. Any new stray is an error."""
    unit, others = in_other_units(column, form.unit, form.usual)
    if not (others or column.unreadable):
        return []
    known = {stray.strip().lower() for stray in form.strays}
    if cells := [cell for cell in column.unreadable if cell.strip().lower() not in known]:
        rows = column.rows_of(cells)
        problem = f"is not {_EXPECTED[form.kind]}. Correct the cell, or leave it blank."
        raise CellError(rows[0], name, column.text[rows[0]], problem, rows)
    if cells := [cell for cell in others if cell.strip().lower() not in known]:
        raise wrong_unit(name, column, unit, cells)
    return others
