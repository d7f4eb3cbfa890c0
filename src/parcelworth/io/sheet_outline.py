"""Where an .xlsx sheet's cells lie and which are merged: what the reader does not tell."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import polars as pl

from parcelworth.errors import InputError
from parcelworth.io import limits
from parcelworth.io.names import columns_of

_PIECE_BYTES = 8 * 2**20
_FILLED_CELL = (
    r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Z]{1,3}[0-9]{1,9}["'][^>]*>\s*<(?:\w+:)?(?:v|is|f)\b"""
)
_ADDRESS = r"""\sr=["'](?P<column>[A-Z]+)(?P<row>[0-9]+)"""
_ROW = re.compile(r"""<(?:\w+:)?row\s[^>]*?\br=["']([0-9]{1,9})""")
_UNADDRESSED = re.compile(r"<c(?: [st]=[^ >]*)*>")
_MERGED = re.compile(r'mergeCell ref="([A-Z]{1,3})([0-9]{1,9}):[A-Z]{1,3}([0-9]{1,9})"')


@dataclass(frozen=True)
class Outline:
    """Rows and columns count from 1, and span the cells that hold something."""

    rows: range
    columns: range
    filled: int
    merged: list[tuple[int, int, int]]  # a column, and the first and last of its rows

    def check(self, sheet: str, path: Path) -> None:
        """One stray cell in a far corner would make the reader set aside the whole rectangle."""
        limits.check_shape(path, columns=len(self.columns))
        most = max(limits.ALWAYS_HELD_CELLS, limits.MAX_CELLS_FOR_EACH_FILLED * self.filled)
        if len(self.rows) * len(self.columns) > (most := min(most, limits.MAX_SHEET_CELLS)):
            raise InputError(
                f"{path}: the sheet '{sheet}' reaches row {self.rows[-1]:,} and column "
                f"{self.columns[-1]:,}, past the limit of {most:,} cells for a sheet with "
                f"{self.filled:,} filled. Delete any stray cells, or save the table as CSV."
            )

    def unmerged(self, grid: pl.DataFrame) -> pl.DataFrame:
        """A cell that is merged down several rows belongs to each of them."""
        columns, sources = columns_of(grid), dict[str, list[int]]()
        for column, first, last in self.merged:
            position, top = column - self.columns.start, first - self.rows.start
            if 0 <= position < grid.width and 0 <= top < grid.height:
                name, end = grid.columns[position], min(last - self.rows.start + 1, grid.height)
                if name not in sources:
                    sources[name] = list(range(grid.height))
                sources[name][top:end] = [top] * (end - top)
        return pl.DataFrame(columns | {name: columns[name][at] for name, at in sources.items()})


def outline_sheets(path: Path) -> dict[str, Outline]:
    """Each sheet's outline, by name. Other kinds of workbook have none."""
    with zipfile.ZipFile(path) as archive:
        try:
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        except (KeyError, ElementTree.ParseError):  # the reader will say what is wrong
            return {}
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        outlines = {}
        for sheet in book.iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            member = "xl/" + targets.get(link, "").removeprefix("/").removeprefix("xl/")
            if member in archive.namelist():
                with archive.open(member) as stream:
                    outlines[sheet.get("name", "")] = _outline(stream)
        return outlines


def _outline(stream: IO[bytes]) -> Outline:
    rows, columns, filled, merged = list[int](), set[str](), 0, []
    for piece in _pieces(stream):
        cells = pl.Series([piece]).str.extract_all(_FILLED_CELL).explode().drop_nulls()
        if len(cells):
            found = cells.str.extract_groups(_ADDRESS).struct.unnest()
            numbers = found["row"].cast(pl.Int64).to_numpy()
            rows += [int(numbers.min()), int(numbers.max())]
            columns.update(found["column"].unique())
            filled += len(cells)
        if _UNADDRESSED.search(piece):  # such a cell follows the last, in its row
            rows += map(int, _ROW.findall(piece))
        merged += [(_number(c), int(a), int(b)) for c, a, b in _MERGED.findall(piece) if a != b]
    return Outline(_span(rows), _span(list(map(_number, columns))), filled, merged)


def _pieces(stream: IO[bytes]) -> Iterator[str]:
    """Each is cut after a closing tag, so never between a cell's address and its value."""
    rest = b""
    while piece := stream.read(_PIECE_BYTES):
        whole, mark, rest = (rest + piece).rpartition(b"</")
        rest = (mark + rest)[-_PIECE_BYTES:]
        yield whole.decode(errors="ignore")


def _number(letters: str) -> int:
    return sum(26**i * (ord(letter) - 64) for i, letter in enumerate(reversed(letters)))


def _span(numbers: list[int]) -> range:
    return range(min(numbers, default=1), max(numbers, default=0) + 1)
