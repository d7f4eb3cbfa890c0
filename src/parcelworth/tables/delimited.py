"""Text files, read a block at a time. Polars reads tidy blocks; `csv` looks into the others."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.tables import limits
from parcelworth.tables.layout import (
    HEAD_ROWS,
    clean_cells,
    drop_filler,
    drop_footer,
    find_header,
    has_units,
)
from parcelworth.tables.names import UNNAMED, with_names

BLOCK_BYTES = 8 * 2**20
GZIP_MARK = b"\x1f\x8b"
_HEAD_BYTES = 2**20
_SEPARATORS = "\t|;,"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_delimited(path: Path, *, packed: bool) -> Iterator[pl.DataFrame]:
    blocks = _whole_rows(_utf8(_raw_blocks(path, packed), path), path)
    first, is_last = next(blocks)
    lines = io.StringIO(first[:_HEAD_BYTES].decode(errors="ignore"), newline="\n").readlines()
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(lines, candidate, path))
    rows = _head(lines, separator, path)
    position, names = find_header([row for row, _ in rows], path)
    padded = all(name.startswith(" ") for name in rows[position][0][1:]) and len(names) > 1
    line = rows[position + has_units([row for row, _ in rows[position:]])][1]
    body = first.split(b"\n", line)[line:]
    for block, last in chain([(b"".join(body), is_last)], blocks):
        line_count = _count(block, "\n")
        ragged: dict[int, str] = {}
        cells = None if padded else _read_tidy(block, line_count, separator, len(names))
        if cells is None:
            cells, ragged = _read_untidy(block, separator, padded, names, path, line)
        cells = clean_cells(with_names(cells, names), path)
        if last:
            cells = drop_footer(cells)
        if ragged and min(ragged) < cells.height:
            raise InputError(ragged[min(ragged)])
        line += line_count
        yield drop_filler(cells)


def _raw_blocks(path: Path, packed: bool) -> Iterator[bytes]:
    size = 0
    with gzip.open(path) if packed else path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            block += stream.readline(_HEAD_BYTES)
            size += len(block)
            if packed:
                limits.check_unpacked(path, size, limits.MAX_GZIP_BYTES)
            yield block


def _utf8(blocks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    """The blocks as UTF-8. The first block that is not ASCII shows the encoding."""
    decoder = None
    for block in blocks:
        if decoder is None and not block.isascii():
            from charset_normalizer import from_bytes

            # A line feed is half a character in UTF-16.
            sample = block.removesuffix(b"\n") if len(block) % 2 else block
            matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)
            # Whatever decodes as UTF-8 is UTF-8, however unlike prose a table looks.
            encoding = min((m.encoding for m in matches), key=_ENCODINGS.index, default="utf_8")
            decoder = codecs.getincrementaldecoder(encoding)()
        if decoder is not None:
            block = decoder.decode(block).removeprefix("\ufeff").encode()
        if b"\0" in block:
            raise UnicodeError(path)
        yield block


def _whole_rows(blocks: Iterator[bytes], path: Path) -> Iterator[tuple[bytes, bool]]:
    """Blocks that end where a row ends, and whether each is the last, which holds any footer."""
    held = b""
    for block in blocks:
        if b"\r" in block and _has_lone_return(block):
            block = re.sub(rb"\r+\n|\r(?!\Z)", b"\n", block)
        if len(held) >= BLOCK_BYTES // 4 and len(block) >= BLOCK_BYTES // 4:
            end = _end_of_rows(held)
            if end:
                yield held[:end], False
            held = held[end:]
            if len(held) > limits.MAX_LINE_BYTES:
                raise InputError(f"{path} has a line of more than 64 MB, so it is not a table.")
        held += block
    held = held.removesuffix(b"\x1a")
    yield held if held.endswith(b"\n") else held + b"\n", True


def _has_lone_return(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    return bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())


def _end_of_rows(block: bytes) -> int:
    """The last line end that is not inside quotes; a stray quote far back does not count."""
    end = last = block.rfind(b"\n") + 1
    quotes = _count(block[:end], '"') if b'"' in block else 0
    while quotes % 2 and end and last - end <= limits.MAX_CELL_CHARACTERS:
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes -= block.count(b'"', start, end)
        end = start
    return last if quotes % 2 else end


def _count(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, in pieces that fit the processor's cache."""
    codes, step = np.frombuffer(block, np.uint8), 2**17
    pieces = (codes[start : start + step] for start in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _head(lines: list[str], separator: str, path: Path) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator)
    rows = []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append((row, reader.line_num))
    except csv.Error as error:
        if not rows:
            raise _broken(path, 1, error) from error
    return rows


def _regularity(lines: list[str], separator: str, path: Path) -> tuple[bool, int, int]:
    """How well a separator splits the first rows into equal numbers of cells."""
    if not any(separator in line for line in lines[:HEAD_ROWS]):
        return False, separator == ",", 0
    widths = Counter(len(row) for row, _ in _head(lines, separator, path) if row)
    split = [(count, width) for width, count in widths.items() if width > 1]
    count, width = max(split, default=(0, 0))
    return (True, count, width) if count > 1 or widths.total() < 3 else (False, 0, 0)


def _read_tidy(block: bytes, lines: int, separator: str, width: int) -> pl.DataFrame | None:
    """The block's cells, if every line is one row of the right width."""
    schema = {str(position): pl.String for position in range(width)}
    try:
        cells = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if cells.height != lines:
        return None
    quoted = b'"' in block
    if quoted or cells.to_series(width - 1).has_nulls():
        # Polars pads a short row in silence, so count the separators.
        inside = pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        between = _count(block, separator) - (cells.select(inside).item() if quoted else 0)
        if between != lines * (width - 1):
            return None
    return cells


def _read_untidy(
    block: bytes, separator: str, padded: bool, names: list[str], path: Path, lines_before: int
) -> tuple[pl.DataFrame, dict[int, str]]:
    """The block's cells, and a complaint about each ragged row in case it is no footer."""
    lines = io.StringIO(block.decode(), newline="\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    width = len(names)
    named = max(i for i, name in enumerate(names, start=1) if not name.startswith(UNNAMED))
    rows: list[list[str]] = []
    ragged: dict[int, str] = {}
    line = lines_before + 1
    try:
        for row in reader:
            if len(row) != width:
                short = len(row) < named and "".join(row).strip()
                if not ragged and (short or "".join(row[width:]).strip()):
                    ragged[len(rows)] = (
                        f"{path}, line {line}: {len(row)} cell(s), but the header has {width}. "
                        f"The file may be cut short, or a cell that holds {separator!r} may lack "
                        "its quotes. Correct the line, or export the file again."
                    )
                row = (row + [""] * width)[:width]
            rows.append(row)
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        raise _broken(path, line, error) from error
    schema = {str(position): pl.String for position in range(width)}
    return pl.DataFrame(rows, schema=schema, orient="row"), ragged


def _broken(path: Path, line: int, error: csv.Error) -> InputError:
    return InputError(
        f"{path}, line {line}: a quotation mark is out of place, the file is cut short, or a cell "
        f"is over {limits.MAX_CELL_CHARACTERS:,} characters long ({error}). "
        "Correct the line, or export the file again."
    )
