"""`explain`: the reasons and comparables behind one value."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from parcelworth.cli.console import remark, say
from parcelworth.cli.inputs import read_parcels, reading
from parcelworth.errors import InputError
from parcelworth.model.file import load_model
from parcelworth.model.model import Model
from parcelworth.report import sheet_page
from parcelworth.report.text import sheet_lines
from parcelworth.schema import Role
from parcelworth.schema.cells import keys_of
from parcelworth.schema.schema import listing
from parcelworth.tables import (
    CellError,
    ReadOptions,
    as_text,
    atomic_file,
    id_keys,
    match_names,
    refuse_overwrite,
)

_SEPARATORS = r"[-\s/]"
_ROW = re.compile(r"(?i)\s*(row\s*)?([0-9]{1,12})\s*")


def run_explain(
    model_file: Path,
    parcels: str,
    parcel: str,
    out: Path | None,
    as_json: bool,
    join: list[str],
    options: ReadOptions,
) -> None:
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The sheet is a web page, so end its name with .html, unlike {out}.")
    refuse_overwrite([model_file, parcels, *join], [out])
    model = load_model(model_file).styled(options.decimal, options.day_first)
    simulated = model.facts.get("simulated", False)
    with reading(parcels):
        found = _find(
            read_parcels(model, parcels, join, options), model.schema.one(Role.ID), parcel, parcels
        )
        row = _latest(model, found, parcel)
        try:
            (explanation,) = model.explain(found[row])
        except CellError as error:
            raise CellError(row - 1, error.column, error.value, error.problem) from None
    if out:
        with atomic_file(out) as temporary:
            temporary.write_text(sheet_page(explanation, simulated), encoding="utf-8")
        remark(f"Wrote {out}")
    if as_json:
        say(*json.dumps(explanation.to_dict() | {"simulated": simulated}, indent=2).splitlines())
    else:
        say(*sheet_lines(explanation, simulated))


def _find(
    tables: Iterable[pl.DataFrame], id_column: str | None, parcel: str, source: str
) -> dict[int, pl.DataFrame]:
    """The rows that `parcel` names, by their number from 1. Only they are kept in memory."""
    number, seen, example = _ROW.fullmatch(parcel), 0, None
    by_id: dict[int, pl.DataFrame] = {}
    by_digits: dict[int, pl.DataFrame] = {}
    by_number: dict[int, pl.DataFrame] = {}
    spellings: set[str] = set()
    for cells in tables:
        cells = match_names(cells, filter(None, [id_column]))
        has_ids = id_column in cells.columns
        if id_column and has_ids:
            ids = as_text(cells[id_column])
            example = example or next(iter(ids.drop_nulls()), None)
            same, alike = _matches(ids, parcel)
            by_id |= {seen + i + 1: cells[i] for i in same}
            by_digits |= {seen + i + 1: cells[i] for i in alike}
            spellings.update(keys_of(ids.gather(alike), id_keys))
        if number and (number[1] or not has_ids) and 0 < int(number[2]) - seen <= len(cells):
            by_number[int(number[2])] = cells[int(number[2]) - seen - 1]
        seen += len(cells)
    if not by_id and len(spellings) > 1:
        raise InputError(
            f"In {source}, '{parcel}' could be {listing(sorted(spellings))}. Give one."
        )
    if found := by_id or by_digits or by_number:
        return found
    if example is None:
        raise InputError(
            f"{source} has no ids, so --parcel takes a row from 1 to {seen:,}, not '{parcel}'."
        )
    raise InputError(
        f"No row of {source} has '{parcel}' in column '{id_column}'. Its ids look like '{example}'."
    )


def _matches(ids: pl.Series, parcel: str) -> tuple[pl.Series, pl.Series]:
    """Positions of the same id, and of the same but for dashes on one side: 12-3 is never 1-23."""
    both = pl.concat([pl.Series(ids.name, [parcel]), ids])
    keys, bare = (keys_of(s, id_keys) for s in (both, both.str.replace_all(_SEPARATORS, "")))
    plain = keys == bare
    same, alike = keys == keys[:1], (bare == bare[:1]) & (plain | plain[:1])
    return same[1:].arg_true(), alike[1:].arg_true()


def _latest(model: Model, found: dict[int, pl.DataFrame], parcel: str) -> int:
    """Of a parcel's several rows, the one with the latest date, or else the last."""
    rows = list(found)
    if len(rows) == 1:
        return rows[0]
    try:
        time = model.subjects(pl.concat(found.values(), how="vertical_relaxed")).rows.time
    except CellError as error:
        raise CellError(rows[error.row] - 1, error.column, error.value, error.problem) from None
    row = rows[-1] if time is None else max(zip(time, rows, strict=True))[1]
    remark(
        f"'{parcel}' is on rows {listing([*map(str, rows)])}. This is the latest, row {row}; "
        f'for another, give --parcel "row {next(other for other in rows if other != row)}".'
    )
    return row
