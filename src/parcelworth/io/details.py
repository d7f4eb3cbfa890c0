"""Reading a file of further details into parts: one for each year, with one row for each id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.io.keys import as_text, id_keys
from parcelworth.io.names import columns_of, match_names, name_key
from parcelworth.io.options import ReadOptions
from parcelworth.io.parsed import FEW
from parcelworth.io.read import drop_unused, read_blocks
from parcelworth.io.styles import Style

_YEAR_COLUMN = re.compile(r"(tax|roll|assessment|assessed|fiscal|valuation|data)?(year|yr)")
_YEAR_IN_NAME = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
EXAMPLES = 3


@dataclass(frozen=True)
class Part:
    """One plain file, or one year of a yearly file, with one row for each id."""

    path: Path
    year: int | None
    ids: pl.Series
    keys: pl.Series
    cells: pl.DataFrame


def read_parts(path: Path, id_column: str, options: ReadOptions) -> Iterator[Part]:
    ids, cells = _read_compactly(path, id_column, options)
    for year, rows in _years(cells, path):
        part_ids, part = (ids, cells) if rows is None else (ids[rows], cells[rows])
        columns = columns_of(part)
        if year is not None:
            columns.pop(_year_column(cells) or "", None)
            columns = {f"{name.removesuffix(f'_{year}')}_{year}": c for name, c in columns.items()}
        yield _one_row_each(Part(path, year, part_ids, match_keys(part_ids), pl.DataFrame(columns)))


def _read_compactly(
    path: Path, id_column: str, options: ReadOptions
) -> tuple[pl.Series, pl.DataFrame]:
    ids = []
    pieces: dict[str, list[pl.Series]] = {}
    for block in read_blocks(path, replace(options, sheet=None)):
        block = match_names(block, [id_column])
        # A copy, so that the ids do not keep the whole block's text alive.
        ids.append(ids_in(block, id_column, str(path)) + "")
        for name, column in columns_of(block).items():
            if name != id_column:
                pieces.setdefault(name, []).append(_compact(column))
    if not pieces:
        raise InputError(f"{path} has no column besides '{id_column}', so it adds nothing.")
    cells = drop_unused(pl.DataFrame({name: _concat(parts) for name, parts in pieces.items()}))
    style = Style(options)
    return pl.concat(ids, rechunk=True), style.pin(cells, style.observe(cells))


def _compact(column: pl.Series) -> pl.Series:
    """The same cells in a byte or two each: small integers, or codes for repeated text."""
    if column.dtype != pl.String:
        return column
    if column.head(FEW).cast(pl.Int32, strict=False).null_count() == column.head(FEW).null_count():
        integers = column.cast(pl.Int32, strict=False)
        if integers.cast(pl.String).equals(column):
            return integers.shrink_dtype()
    return column.cast(pl.Enum(column.unique().drop_nulls().sort()))


def _concat(pieces: list[pl.Series]) -> pl.Series:
    if all(piece.dtype == pieces[0].dtype for piece in pieces):
        return pl.concat(pieces, rechunk=True)
    if all(piece.dtype.is_integer() for piece in pieces):
        return pl.concat([piece.cast(pl.Int32) for piece in pieces], rechunk=True).shrink_dtype()
    return _compact(pl.concat([piece.cast(pl.String) for piece in pieces], rechunk=True))


def _year_column(cells: pl.DataFrame) -> str | None:
    for name, column in columns_of(cells).items():
        if _YEAR_COLUMN.fullmatch(name_key(name)):
            years = _as_years(column)
            if years.count() and years.is_between(1900, 2100).all():
                return name
    return None


def _as_years(column: pl.Series) -> pl.Series:
    numbers = column if column.dtype.is_numeric() else as_text(column).str.strip_chars()
    return numbers.cast(pl.Float64, strict=False).cast(pl.Int32, strict=False)


def _years(cells: pl.DataFrame, path: Path) -> list[tuple[int | None, pl.Series | None]]:
    """Each year in the file, with its rows; None stands for no year, and for all rows."""
    name = _year_column(cells)
    if name is None:
        named = _YEAR_IN_NAME.findall(path.name)
        return [(int(named[0]) if len(named) == 1 else None, None)]
    years = _as_years(columns_of(cells)[name])
    if years.has_nulls():
        raise InputError(
            f"{path}, row {years.is_null().arg_true()[0] + 1}: column '{name}' has no year. "
            "Fill it in, or remove the row."
        )
    found = years.unique().sort().to_list()
    return [(year, (years == year).arg_true() if len(found) > 1 else None) for year in found]


def _one_row_each(part: Part) -> Part:
    keys = part.keys
    if not keys.has_nulls() and keys.n_unique() == len(keys):
        return part
    whole = pl.DataFrame({str(i): column for i, column in enumerate([keys, *part.cells])})
    first = whole.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    keep = first & keys.is_not_null()
    ids, keys = part.ids.filter(keep), keys.filter(keep)
    if keys.is_duplicated().any():
        raise InputError(
            f"{part.path} has differing rows for one id{f' in {part.year}' if part.year else ''} "
            f"(such as {examples(ids.filter(keys.is_duplicated()))}), and a join would multiply "
            "them. Keep one row for each id: add up its buildings, or keep the main one."
        )
    return Part(part.path, part.year, ids, keys, part.cells.filter(keep))


def ids_in(cells: pl.DataFrame, id_column: str, owner: str) -> pl.Series:
    if id_column not in cells.columns:
        raise InputError(
            f"{owner} has no column '{id_column}' to join on."
            f"{suggestion(id_column, cells.columns)} Give the id one name in every file."
        )
    return as_text(columns_of(cells)[id_column])


def match_keys(ids: pl.Series) -> pl.Series:
    keys = ids.to_frame("key").select(id_keys(pl.col("key"))).to_series()
    return ids if keys.equals(ids) else keys


def examples(ids: pl.Series) -> str:
    return ", ".join(map(repr, ids.drop_nulls().unique(maintain_order=True).head(EXAMPLES)))
