"""How a column is read, and the replaying of that decision on any later table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.tables.dates import parse_known_date
from parcelworth.tables.keys import as_text
from parcelworth.tables.kinds import Kind
from parcelworth.tables.names import columns_of
from parcelworth.tables.parsed import (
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
class Reading:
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

    def __post_init__(self) -> None:
        # JSON and TOML hand back a plain string and a list.
        object.__setattr__(self, "kind", Kind(self.kind))
        object.__setattr__(self, "strays", tuple(self.strays))
        _decimal_style(self.decimal)


class CellError(InputError):
    """One cell cannot be read. `row` counts from 0; the message counts from 1."""

    def __init__(self, row: int, column: str, value: str, problem: str) -> None:
        super().__init__(row, column, value, problem)
        self.row, self.column, self.value, self.problem = row, column, value, problem

    @property
    def is_unreadable(self) -> bool:
        """Whether the fault is this cell's alone, and not a doubt about the whole column."""
        return self.problem.startswith("is not")

    def __str__(self) -> str:
        return f"Column '{self.column}', row {self.row + 1}: {self.value[:80]!r} {self.problem}"


def apply_readings(
    cells: pl.DataFrame,
    readings: Mapping[str, Reading],
    *,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """The columns in `readings`, typed.

    A cell with two readings follows its own column, else `decimal` or `day_first`, else the other
    columns, else the stored decision.
    """
    columns = columns_of(cells)
    for name in readings:
        if name not in columns:
            raise InputError(f"The table has no column '{name}'.{suggestion(name, columns)}")
    parsed = each_column(lambda name: _parse(columns[name], readings[name]), readings, len(cells))
    styles = table_styles(parsed.values(), decimal, day_first)

    def typed(name: str) -> pl.Series:
        reading, column = readings[name], parsed[name]
        if column is None:
            return convert(columns[name], reading.kind)
        _refuse_unreadable(name, column, reading)
        stored = _stored_style(column, reading)
        return column.values(settle(name, column, styles.get(type(column)), stored) or 0)

    return pl.DataFrame(each_column(typed, readings, len(cells)))


def spell_out(cells: pl.DataFrame, readings: Mapping[str, Reading]) -> pl.DataFrame:
    """The cells, rewritten so that any row on its own is read as it is in the whole table."""
    columns = columns_of(cells)
    parsed = {name: _parse(columns[name], readings[name]) for name in readings if name in columns}
    styles = table_styles(parsed.values(), None, None)
    for name, column in parsed.items():
        if column is not None and column.twofold:
            stored = _stored_style(column, readings[name])
            style = settle(name, column, styles[type(column)], stored)
            columns[name] = column.spelt_out(style or 0)
    return pl.DataFrame(columns)


def each_column(work: Callable[[str], _T], names: Collection[str], rows: int) -> dict[str, _T]:
    if rows < _ROWS_WORTH_THREADS:
        return {name: work(name) for name in names}
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _parse(column: pl.Series, reading: Reading) -> Parsed | None:
    """The parsed column, or None if its type leaves nothing to parse."""
    dtype, kind = column.dtype, reading.kind
    if kind is Kind.TEXT:
        return None
    if kind is Kind.DATE:
        typed = dtype in (pl.Date, pl.Datetime)
        return None if typed else ParsedDates(as_text(column), parse_known_date)
    answers = kind is Kind.YES_NO or reading.binary
    if (kind is Kind.NUMBER and dtype.is_numeric()) or (answers and dtype == pl.Boolean):
        return None
    if kind is Kind.YES_NO:
        return ParsedAnswers(as_text(column))
    numbers = ParsedNumbers(as_text(column))
    if answers and numbers.unreadable and not (words := ParsedAnswers(numbers.text)).unreadable:
        return words
    return numbers


def _stored_style(column: Parsed, reading: Reading) -> int | None:
    if reading.kind is Kind.DATE:
        return reading.day_first
    style = MARKS.index(reading.decimal)
    fractions = any(pair[style] % 1 for pair in column.twofold.values())
    return None if reading.whole and fractions else style


def convert(column: pl.Series, kind: Kind) -> pl.Series:
    if kind is Kind.TEXT:
        return as_text(column)
    if kind is Kind.DATE:
        return column if column.dtype == pl.Date else column.dt.date()
    return finite(column if column.dtype == pl.Float64 else column.cast(pl.Float64))


def _decimal_style(decimal: str | None) -> int | None:
    if decimal not in (None, *MARKS):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    return None if decimal is None else MARKS.index(decimal)


def table_styles(
    columns: Iterable[Parsed | None], decimal: str | None, day_first: bool | None
) -> dict[type[Parsed], int | None]:
    """The style of the table's numbers and of its dates: as the user says, or as its cells show."""
    answers: dict[type[Parsed], int | None] = {
        ParsedNumbers: _decimal_style(decimal),
        ParsedDates: day_first,
    }
    shown = [(type(column), style) for column in columns if column for style in column.styles]
    return {
        parser: agreed(style for of, style in shown if of is parser) if answer is None else answer
        for parser, answer in answers.items()
    }


def settle(name: str, column: Parsed, *fallbacks: int | None) -> int | None:
    """The column's style; None if nothing shows it and no cell depends on it."""
    mixed = len(column.styles) > 1
    candidates = () if mixed else (agreed(column.styles), *fallbacks)
    style = next((style for style in candidates if style is not None), None)
    if style is not None or not column.twofold:
        return style
    row = column.first_row(column.twofold)
    first, second = column.twofold[column.text[row]]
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
    raise CellError(row, name, column.text[row], f"could be {either}. {remedy}")


def one_unit(name: str, column: ParsedNumbers, expected: str = "") -> str:
    expected = expected or min(column.units.values(), default="")
    if others := [cell for cell, unit in column.units.items() if unit != expected]:
        row = column.first_row(others)
        problem = f"is not in {expected}, as the column's other values are. Convert it to one unit."
        raise CellError(row, name, column.text[row], problem)
    return expected


def _refuse_unreadable(name: str, column: Parsed, reading: Reading) -> None:
    if column.unreadable:
        known = {stray.strip().lower() for stray in reading.strays}
        if cells := [cell for cell in column.unreadable if cell.strip().lower() not in known]:
            row = column.first_row(cells)
            problem = f"is not {_EXPECTED[reading.kind]}. Correct the cell, or leave it blank."
            raise CellError(row, name, column.text[row], problem)
    if isinstance(column, ParsedNumbers):
        one_unit(name, column, reading.unit)
