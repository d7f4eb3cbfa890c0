"""SQL expressions over the user's columns: filters and derived columns."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.io import ColumnFormat, Kind, apply_formats, restated
from parcelworth.io.names import name_key

if TYPE_CHECKING:
    from parcelworth.schema.expression_syntax import Syntax


@dataclass(frozen=True)
class Expression:
    """One column computed row by row. Statistics of the training file are literals by now."""

    name: str
    sql: str
    sources: tuple[str, ...]  # the user's columns that it reads, at first or second hand


@dataclass(frozen=True)
class Derived:
    """Expressions in the order they are computed, and how to read the columns that they use."""

    expressions: tuple[Expression, ...] = ()
    formats: dict[str, ColumnFormat] = field(default_factory=dict)

    def needed_for(self, names: Collection[str]) -> "Derived":
        """Only what these columns need."""
        wanted = set(names)
        for expression in reversed(self.expressions):
            if expression.name in wanted:
                wanted.update(mentions(expression.sql))
        return Derived(
            tuple(expression for expression in self.expressions if expression.name in wanted),
            {name: form for name, form in self.formats.items() if name in wanted},
        )

    def restated(self, decimal: str | None, day_first: bool | None) -> "Derived":
        return Derived(self.expressions, restated(self.formats, decimal, day_first))

    def evaluate(self, cells: pl.DataFrame) -> list[pl.Series]:
        """The derived columns of these cells."""
        frame = _typed(cells, self.formats)
        for expression in self.expressions:
            frame = _with_column(frame, expression)
        return [frame[expression.name] for expression in self.expressions]


def derive(
    formulas: dict[str, str],
    cells: pl.DataFrame,
    formats: dict[str, ColumnFormat],
    training: pl.Series | None = None,
) -> Derived:
    """Check the formulas, and freeze their statistics at those of the `training` rows."""
    sources: dict[str, tuple[str, ...]] = {}
    for name, sql in formulas.items():
        if name in formats:
            raise InputError(f"The derived column '{name}' has the name of a column. Rename it.")
        sources[name] = tuple(sorted(set(_sources(sql, formats, sources))))
    used = {source: formats[source] for names in sources.values() for source in names}
    quoted = [name for sql in formulas.values() for name in _syntax(sql).as_text if name in used]
    used |= dict.fromkeys(quoted, ColumnFormat(Kind.TEXT))
    frame = _typed(cells, used)
    expressions = []
    for name, sql in formulas.items():
        frozen = _freeze(sql, frame if training is None else frame.filter(training))
        expressions.append(Expression(name, frozen, sources[name]))
        frame = _with_column(frame, expressions[-1])
    return Derived(tuple(expressions), used)


def condition(sql: str, cells: pl.DataFrame, formats: dict[str, ColumnFormat]) -> Derived:
    return derive({"(condition)": sql}, cells, formats)


def matching(sql: str, cells: pl.DataFrame, formats: dict[str, ColumnFormat]) -> pl.Series:
    """Which rows meet a condition. A blank meets none."""
    (met,) = condition(sql, cells, formats).evaluate(cells)
    if met.dtype != pl.Boolean:
        raise InputError(f"The filter `{sql}` must be a condition, such as `class = 'A1'`.")
    return met.fill_null(False)


def mentions(sql: str) -> list[str]:
    """The columns that an expression names."""
    return list(_syntax(sql).columns)


def respelt(sql: str, known: Collection[str]) -> str:
    """The expression with its columns named as the table names them, whatever their case."""
    from parcelworth.schema.expression_syntax import renamed

    by_key = {name_key(name): name for name in known}
    return renamed(sql, lambda name: name if name in known else by_key.get(name_key(name), name))


@contextmanager
def _explained(sql: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot compute `{sql}`: {str(error).splitlines()[0]}.") from error


def _syntax(sql: str) -> "Syntax":
    from parcelworth.schema.expression_syntax import (
        check,  # late, as most models have no expression
    )

    return check(sql)


@lru_cache(maxsize=256)
def _parse(sql: str) -> pl.Expr:
    with _explained(sql):
        return pl.sql_expr(_syntax(sql).sql)


def _sources(
    sql: str, columns: Collection[str], derived: dict[str, tuple[str, ...]]
) -> Iterator[str]:
    for name in mentions(sql):
        if name not in columns and name not in derived:
            hint = suggestion(name, [*columns, *derived]) or " Write text in single quotes."
            raise InputError(f"`{sql}` names '{name}', which is not a column.{hint}")
        yield from derived.get(name, (name,))


def _typed(cells: pl.DataFrame, formats: dict[str, ColumnFormat]) -> pl.DataFrame:
    if not formats:
        return pl.DataFrame(height=cells.height)
    return apply_formats(cells, formats)


def _with_column(frame: pl.DataFrame, expression: Expression) -> pl.DataFrame:
    if _syntax(expression.sql).last_aggregate:  # it would be a statistic of the batch
        raise InputError(f"`{expression.sql}` depends on the other rows. Train the model again.")
    with _explained(expression.sql):
        frame = frame.with_columns(_parse(expression.sql).alias(expression.name))
    column = frame[expression.name]
    if not column.dtype.is_numeric() or column.dtype.is_integer():
        return frame
    column = column.cast(pl.Float64)
    return frame.with_columns(column.set(~column.is_finite().fill_null(True), None))


def _freeze(sql: str, training: pl.DataFrame) -> str:
    """Replace each aggregate by its value, the last first so that nested ones come out right."""
    while call := (syntax := _syntax(sql)).last_aggregate:
        text = syntax.sql
        with _explained(sql):
            value = training.select(_parse(text[call])).item()
        if not isinstance(value, int | float) or value != value:
            raise InputError(f"In `{sql}`, {text[call]} must come to a number.")
        # Twelve digits, so that the order in which rows were summed does not show.
        sql = f"{text[: call.start]}CAST('{value:.12g}' AS DOUBLE){text[call.stop :]}"
    return sql
