"""Excel workbooks, read as the text of their cells."""

import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.tables import limits
from parcelworth.tables.keys import as_text
from parcelworth.tables.layout import (
    HEAD_ROWS,
    clean_cells,
    drop_filler,
    drop_footer,
    find_header,
    has_units,
)
from parcelworth.tables.names import columns_of, name_key, with_names

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def read_workbook(path: Path, sheet: str | None, *, zipped: bool) -> pl.DataFrame:
    import fastexcel

    if zipped:
        limits.check_zip(path)
        _check_extent(path)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        name, grid = _only_table(book, path) if sheet is None else _named(book, sheet, path)
        grid = _restore(grid, book, name)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{path} cannot be read as a workbook: it may be damaged or have a password. "
            "Save it again as .xlsx or CSV."
        ) from error
    rows = grid.head(HEAD_ROWS).rows()
    position, names = find_header(rows, path)
    body = grid.slice(position + 1 + has_units(rows[position:]))
    cells = clean_cells(with_names(body, names), path)
    return drop_filler(drop_footer(cells))


def _check_extent(path: Path) -> None:
    """One stray cell in a far corner would make the reader set aside the whole rectangle."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as stream:
                    found = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)', stream.read(4096))
                if found is None:
                    continue
                columns = sum(26**i * (code - 64) for i, code in enumerate(reversed(found[1])))
                if columns * int(found[2]) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches cell {(found[1] + found[2]).decode()}, "
                        f"and the limit is {limits.MAX_SHEET_CELLS:,} cells. Delete the unused "
                        "rows and columns, or save the table as CSV."
                    )


def _named(book: "ExcelReader", sheet: str, path: Path) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    for name in sorted(names, key=lambda name: name != sheet):
        if name_key(name) == name_key(sheet):
            return name, book.load_sheet(name, header_row=None, dtypes="string").to_polars()
    raise InputError(
        f"{path} has no sheet '{sheet}'.{suggestion(sheet, names)} "
        f"Its sheets are: {', '.join(names)}."
    )


def _only_table(book: "ExcelReader", path: Path) -> tuple[str, pl.DataFrame]:
    """The one sheet with data. Sheets of notes, which hold next to no figures, are passed over."""
    grids = dict(_named(book, name, path) for name in book.sheet_names)
    filled = [name for name, grid in grids.items() if grid.height]
    tables = [name for name in filled if _holds_figures(grids[name])] or filled or list(grids)[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has data on several sheets: {', '.join(tables)}. "
            "Choose one with --sheet NAME (in Python, sheet=), or save each as its own file."
        )
    return tables[0], grids[tables[0]]


def _holds_figures(grid: pl.DataFrame) -> bool:
    figures = pl.any_horizontal(pl.all().str.contains(r"^\W*[0-9][-0-9.,:/ ]*\W*$"))
    most_filled = pl.sum_horizontal(pl.all().is_not_null()).max()
    rows, width = grid.head(HEAD_ROWS).select(rows=figures.sum(), width=most_filled).row(0)
    return bool(width > 1 and (rows > 2 or (rows > 0 and width > 2)))


def _restore(grid: pl.DataFrame, book: "ExcelReader", sheet: str) -> pl.DataFrame:
    """Dates without their midnight, and the decimals after the ninth, which text leaves out."""
    grid = grid.select(pl.all().str.strip_suffix(" 00:00:00"))
    if not grid.select(pl.any_horizontal(pl.all().str.contains(r"\.[0-9]{7}").any())).item():
        return grid
    exact = book.load_sheet(sheet, header_row=None, dtypes="float").to_polars()
    columns = columns_of(grid)
    for (name, text), numbers in zip(columns.items(), exact, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        columns[name] = as_text(numbers).zip_with(rounded, text)
    return pl.DataFrame(columns)
