"""Files to frames: one file or several, whole or in batches."""

import gzip
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from parcelworth.errors import InputError, ParcelworthWarning
from parcelworth.tables import limits
from parcelworth.tables.delimited import read_delimited
from parcelworth.tables.inference import type_cells
from parcelworth.tables.keys import as_text, plain_columns
from parcelworth.tables.kinds import Kind
from parcelworth.tables.names import (
    UNNAMED,
    as_given,
    columns_of,
    match_names,
    tidy_names,
    with_names,
)
from parcelworth.tables.options import UNSTATED, ReadOptions
from parcelworth.tables.readings import CellError
from parcelworth.tables.sources import Source, find_files
from parcelworth.tables.styles import Style, settle_styles
from parcelworth.tables.text import GZIP_MARK
from parcelworth.tables.workbooks import read_workbook

_PARQUET_ROWS = 100_000
_DAMAGE = (
    *(EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)
_ZIP_MARK, _XLS_MARK, _PARQUET_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """Read CSV, Excel or Parquet files as people really save them, into typed columns.

    `source` is a path, a pattern or a list of them. `decimal` ("." or ",") and `day_first` are
    needed only when nothing in the file settles a cell such as `1,200` or `1/5/20`, and `encoding`
    only for text that is neither Unicode nor Windows-1252.
    """
    cells = read_cells(source, ReadOptions(sheet, encoding, decimal, day_first))
    try:
        table, readings = type_cells(cells, text=(), decimal=decimal, day_first=day_first)
    except CellError as error:
        raise InputError(f"{', '.join(map(str, find_files(source)))}: {error}") from error
    columns = columns_of(table)
    for name, reading in readings.items():
        if reading.kind is Kind.YES_NO:
            columns[name] = columns[name].cast(pl.Boolean)
        if reading.strays:
            strays = ", ".join(map(repr, reading.strays[:10]))
            message = f"Column '{name}' holds {reading.kind}s; read as missing: {strays}."
            warnings.warn(message, ParcelworthWarning, stacklevel=2)
    return as_given(pl.DataFrame(columns))


def read_cells(source: Source, options: ReadOptions = UNSTATED) -> pl.DataFrame:
    """The table's cells as text, blanks as null. Parquet and numeric cells keep their own types."""
    paths = find_files(source)
    tables = [drop_unused(pl.concat(read_blocks(path, options))) for path in paths]
    if len(tables) == 1:
        return tables[0]
    names = tables[0].columns
    tables = [_align(t, path, names, paths[0]) for t, path in zip(tables, paths, strict=True)]
    return pl.concat(settle_styles(_one_schema(tables), options))


def read_batches(
    source: Source, options: ReadOptions = UNSTATED, *, rows: int = 50_000
) -> Iterator[pl.DataFrame]:
    """The same cells, at most `rows` at a time. Only a workbook is held in memory whole."""
    paths = find_files(source)
    names: list[str] = []
    for path in paths:
        style = Style(options)
        for batch in _in_batches(read_blocks(path, options), rows):
            names = names or drop_unused(batch).columns
            yield style.carry_into(_align(batch, path, names, paths[0]))


def read_blocks(path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """One file's rows, in pieces of whatever size suits its format."""
    rows = 0
    try:
        for block in _blocks(path, options):
            rows += block.height
            limits.check_shape(path, rows=rows, columns=block.width)
            yield block
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or {options.encoding or 'Windows-1252'} "
            "throughout, nor Excel or Parquet. Save it as CSV UTF-8, or name its --encoding."
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short. Copy or export it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if not rows:
        raise InputError(f"{path} is empty: it has column names, but no rows below them.")


def _blocks(path: Path, options: ReadOptions) -> Iterable[pl.DataFrame]:
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Save the table to a file first.")
    with path.open("rb") as stream:
        mark = stream.read(4)
    if mark in (_ZIP_MARK, _XLS_MARK):
        if path.suffix.lower() == ".zip":
            raise InputError(f"{path} is a zip archive. Unpack it, and name the file inside.")
        return [read_workbook(path, options.sheet, zipped=mark == _ZIP_MARK)]
    if mark == _PARQUET_MARK or path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    return read_delimited(path, mark.startswith(GZIP_MARK), options.encoding)


def _read_parquet(path: Path) -> Iterator[pl.DataFrame]:
    table = pl.scan_parquet(path, glob=False)
    names = tidy_names(table.collect_schema())
    rows = table.select(pl.len()).collect().item()
    limits.check_shape(path, rows=rows, columns=len(names))
    limits.check_unpacked(path, 8 * rows * len(names), limits.MAX_GZIP_BYTES)
    for start in range(0, rows, _PARQUET_ROWS):
        yield plain_columns(with_names(table.slice(start, _PARQUET_ROWS).collect(), names))


def _in_batches(blocks: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    held = None
    for block in blocks:
        held = block if held is None else pl.concat([held, block])
        while held.height >= rows:
            yield held.head(rows)
            held = held.slice(rows)
    if held is not None and held.height:
        yield held


def drop_unused(cells: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that have neither a name nor a value."""
    return pl.DataFrame(
        [c for c in cells if not c.name.startswith(UNNAMED) or c.null_count() < len(c)]
    )


def _align(cells: pl.DataFrame, path: Path, names: list[str], first: Path) -> pl.DataFrame:
    if cells.columns == names:
        return cells
    columns = columns_of(match_names(cells, names))
    differing = sorted(n for n in columns.keys() ^ set(names) if not n.startswith(UNNAMED))
    if differing:
        raise InputError(
            f"{path} and {first} do not have the same columns: only one has "
            f"{', '.join(map(repr, differing[:5]))}. Files that are read together need one "
            "layout. To add columns by id, use --join."
        )
    blank = pl.Series(dtype=pl.String).extend_constant(None, cells.height)
    return pl.DataFrame({name: columns.get(name, blank) for name in names})


def _one_schema(tables: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """The tables, with text in each column on whose type they differ."""
    schemas = [table.schema for table in tables]
    mixed = {name for name in schemas[0] if len({schema[name] for schema in schemas}) > 1}
    return [
        pl.DataFrame({n: as_text(c) if n in mixed else c for n, c in columns_of(table).items()})
        for table in tables
    ]
