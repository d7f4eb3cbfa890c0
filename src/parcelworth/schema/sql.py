"""SQL expressions over the user's columns: filters and derived columns."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.tables import Kind, Reading, apply_readings

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_DATE = re.compile(r"(?i)(?:\bdate\s*)?('\d{4}-\d\d-\d\d')")
_NOT_ROW_BY_ROW = re.compile(
    r"(?i)\b(?:select\b|over\s*\(|(?:first|last|lag|lead|\w+_agg|listagg|unnest|explode)\s*\()"
)
_READS_A_FILE = re.compile(r"(?i)\bread_(?:csv|ipc|parquet|json)\b")
_AGGREGATE = re.compile(
    r"(?i)\b(?:avg|median|min|max|sum|count|stddev|stdev|stddev_samp|stdev_samp|variance|var"
    r"|var_samp|quantile_cont|quantile_disc|corr|covar|covar_pop|covar_samp)\s*\("
)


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
    readings: dict[str, Reading] = field(default_factory=dict)

    def needed_for(self, names: Collection[str]) -> "Derived":
        """Only what these columns need."""
        wanted = set(names)
        for expression in reversed(self.expressions):
            if expression.name in wanted:
                wanted.update(_parse(expression.sql).meta.root_names())
        return Derived(
            tuple(expression for expression in self.expressions if expression.name in wanted),
            {name: reading for name, reading in self.readings.items() if name in wanted},
        )

    def evaluate(self, cells: pl.DataFrame) -> list[pl.Series]:
        """The derived columns of these cells."""
        frame = _typed(cells, self.readings)
        for expression in self.expressions:
            frame = _with_column(frame, expression)
        return [frame[expression.name] for expression in self.expressions]


def derive(
    formulas: dict[str, str],
    cells: pl.DataFrame,
    readings: dict[str, Reading],
    training: pl.Series | None = None,
) -> Derived:
    """Check the formulas, and freeze their statistics at those of the `training` rows."""
    sources: dict[str, tuple[str, ...]] = {}
    for name, sql in formulas.items():
        if name in readings:
            raise InputError(f"The derived column '{name}' has the name of a column. Rename it.")
        sources[name] = tuple(sorted(set(_sources(sql, readings, sources))))
    used = {source: readings[source] for names in sources.values() for source in names}
    quoted = [name for name in used if any(_meets_text(name, sql) for sql in formulas.values())]
    used |= dict.fromkeys(quoted, Reading(Kind.TEXT))
    frame = _typed(cells, used)
    expressions = []
    for name, sql in formulas.items():
        frozen = _freeze(sql, frame if training is None else frame.filter(training))
        expressions.append(Expression(name, frozen, sources[name]))
        frame = _with_column(frame, expressions[-1])
    return Derived(tuple(expressions), used)


def matching(sql: str, cells: pl.DataFrame, readings: dict[str, Reading]) -> pl.Series:
    """Which rows meet a condition. A blank meets none."""
    (met,) = derive({"(condition)": sql}, cells, readings).evaluate(cells)
    if met.dtype != pl.Boolean:
        raise InputError(f"The filter `{sql}` must be a condition, such as `class = 'A1'`.")
    return met.fill_null(False)


def mentions(sql: str) -> list[str]:
    """The columns that an expression names."""
    return _parse(sql).meta.root_names()


@contextmanager
def _explained(sql: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"Cannot compute `{sql}`: {str(error).splitlines()[0]}. Write text in single quotes, "
            "and column names that have spaces in double quotes."
        ) from error


@lru_cache(maxsize=256)
def _parse(sql: str) -> pl.Expr:
    if found := _NOT_ROW_BY_ROW.search(_masked(sql)):
        raise InputError(
            f"`{sql}` cannot use {found[0].strip('( ').upper()}: an expression sees one row, and "
            "statistics of the whole training file such as AVG(area)."
        )
    if _READS_A_FILE.search(sql):  # quoted or not: comments can make quotes deceive
        raise InputError(f"`{sql}` cannot read a file. Use --join to add another file's columns.")
    with _explained(sql):
        return pl.sql_expr(_DATE.sub(r"DATE \1", sql))


def _masked(sql: str) -> str:
    """The same text with whatever is quoted blanked out, so that it is not taken for syntax."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sql)


def _sources(
    sql: str, columns: Collection[str], derived: dict[str, tuple[str, ...]]
) -> Iterator[str]:
    for name in mentions(sql):
        if name not in columns and name not in derived:
            hint = suggestion(name, [*columns, *derived]) or " Write text in single quotes."
            raise InputError(f"`{sql}` names '{name}', which is not a column.{hint}")
        yield from derived.get(name, (name,))


def _meets_text(name: str, sql: str) -> bool:
    """Whether the column is compared with quoted text that is not a date, as in zip = '02139'."""
    comparison = r"(?:=|<>|!=|(?:not\s+)?(?:i?like|in\s*\())"
    pattern = rf"""(?i)(?<!\w){re.escape(name)}["`]?\s*{comparison}\s*'(?!\d{{4}}-\d\d-\d\d')"""
    return re.search(pattern, sql) is not None


def _typed(cells: pl.DataFrame, readings: dict[str, Reading]) -> pl.DataFrame:
    if not readings:
        return pl.DataFrame(height=cells.height)
    return apply_readings(cells, readings)


def _with_column(frame: pl.DataFrame, expression: Expression) -> pl.DataFrame:
    with _explained(expression.sql):
        frame = frame.with_columns(_parse(expression.sql).alias(expression.name))
    column = frame[expression.name]
    if not column.dtype.is_numeric() or column.dtype.is_integer():
        return frame
    column = column.cast(pl.Float64)
    return frame.with_columns(column.set(~column.is_finite().fill_null(True), None))


def _freeze(sql: str, training: pl.DataFrame) -> str:
    """Replace each aggregate by its value, the last first so that nested ones come out right."""
    while calls := list(_AGGREGATE.finditer(masked := _masked(sql))):
        start, end, depth = calls[-1].start(), calls[-1].end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(masked[end], 0)
            end += 1
        with _explained(sql):
            value = training.select(_parse(sql[start:end])).item()
        if not isinstance(value, int | float) or value != value:
            raise InputError(f"In `{sql}`, {sql[start:end]} must come to a number.")
        # Twelve digits, so that the order in which rows were summed does not show.
        sql = f"{sql[:start]}CAST('{value:.12g}' AS DOUBLE){sql[end:]}"
    return sql
