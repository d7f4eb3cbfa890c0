"""Cells as text, and the keys under which two spellings of one level or id are equal."""

import polars as pl

# The words that pandas also reads as missing, so that both doors give one model.
MISSING_WORDS = (
    *("", "na", "n/a", "#n/a", "#n/a n/a", "#na", "<na>", "none", "null", "nan", "-nan"),
    *("1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"),
)


def level_keys(expr: pl.Expr) -> pl.Expr:
    """A text cell's category: `020`, `20` and `20.0` are one, as are `Gd` and `gd `."""
    spaced = expr.cast(pl.String).str.normalize("NFKC").str.replace_all(r"\s\s+", " ")
    return _keys(spaced, r"^(-?)0*([0-9]+?)(?:\.0*|(\.[0-9]*[1-9])0*)?$", "${1}${2}${3}")


def id_keys(expr: pl.Expr) -> pl.Expr:
    """An id's key across files. As `level_keys`, but lots `12.1` and `12.10` stay apart."""
    return _keys(expr, r"^0*([0-9]+?)(?:\.0)?$", "${1}")


def _keys(expr: pl.Expr, number: str, shortest: str) -> pl.Expr:
    folded = expr.cast(pl.String).str.strip_chars().str.to_lowercase()
    return folded.str.replace(number, shortest).replace(list(MISSING_WORDS), None)


def as_text(column: pl.Series) -> pl.Series:
    """A column of any type as a person would write it: 20.0 is `20`, and midnight is left out."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if dtype.is_float():
        text = column.fill_nan(None).cast(pl.String)
        return text.str.strip_suffix(".0")
    if dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String)
