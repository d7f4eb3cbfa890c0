"""`study`: a ratio study of anyone's values."""

import json
from dataclasses import asdict
from pathlib import Path

import polars as pl

from parcelworth.cli.console import remark, say
from parcelworth.cli.inputs import reading
from parcelworth.errors import InputError, shell_word, suggestion
from parcelworth.evidence.groups import as_groups
from parcelworth.evidence.ratios import RatioStudy, ratio_study
from parcelworth.schema import Config
from parcelworth.schema.cells import Typed, type_leniently
from parcelworth.schema.schema import listing
from parcelworth.schema.screening import find_tokens
from parcelworth.schema.sql import matching, mentions, respelt
from parcelworth.tables import (
    Kind,
    OutputFolder,
    as_text,
    match_names,
    read_cells,
    refuse_overwrite,
    write_table,
)

OUTPUTS = ("study.html", "study.json", "study.csv", "study_trimmed.csv", "deciles.csv")


def run_study(
    source: str,
    config: Config,
    columns: dict[str, str | None],
    level: float,
    kind: str,
    ranges: Path | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """`columns` names the column for each of ratio_study's values, prices, by and previous."""
    refuse_overwrite([source, ranges], [out / name for name in OUTPUTS] if out else [])
    folder = OutputFolder.claim(out, OUTPUTS) if out else None
    named = {use: name for use, name in columns.items() if name}
    cells = read_cells(source, config.read_options)
    with reading(source):
        typed = type_leniently(cells, config)
        given = {use: _column(cells, name, source) for use, name in named.items()}
        data = {
            use: as_groups(column) if use == "by" else _amounts(column, typed, source)
            for use, column in given.items()
        }
        if config.where:
            for name in typed.doubts.keys() & mentions(respelt(config.where, cells.columns)):
                raise typed.doubts[name]
            wanted = matching(respelt(config.where, cells.columns), cells, typed.readings)
            data = {use: column.filter(wanted) for use, column in data.items()}
            named["where"] = config.where
    study = ratio_study(
        data["values"],
        data["prices"],
        by=data.get("by"),
        previous=data.get("previous"),
        legal_level=level,
        kind=kind,
        ranges=ranges,
    )
    if not study.n:
        meeting = f" that meets `{config.where}`" if config.where else ""
        raise InputError(
            f"No row of {source}{meeting} has both '{named['values']}' and '{named['prices']}' "
            "above zero, so there is nothing to study."
        )
    remark(*_token_warning(data["prices"]))
    if folder:
        _write(study, Path(source).name, named, folder)
    say(*(_json(study) if as_json else repr(study)).splitlines())


def _token_warning(prices: pl.Series) -> list[str]:
    """A study takes every sale that it is given, and a few $1 transfers swamp its averages."""
    paid = prices.filter(prices > 0).to_numpy()
    if not len(tokens := paid[find_tokens(paid)]):
        return []
    name = prices.name if prices.name.isidentifier() else f'"{prices.name}"'
    return [
        f"Token prices distort this study ({len(tokens):,} of the sales). To leave them out, add: "
        f"--where {shell_word(f'{name} > {tokens.max():.15g}')}"
    ]


def _column(cells: pl.DataFrame, name: str, source: str) -> pl.Series:
    renamed = match_names(cells, [name]).columns
    if name not in renamed:
        hint = suggestion(name, cells.columns) or f" The columns are {listing(cells.columns)}."
        raise InputError(f"{source} has no column '{name}'.{hint}")
    return cells.to_series(renamed.index(name))


def _amounts(cells: pl.Series, typed: Typed, source: str) -> pl.Series:
    name = cells.name
    if name in typed.doubts:
        raise typed.doubts[name]
    if typed.readings[name].kind is not Kind.NUMBER:
        text = as_text(cells)
        rows = (text.is_not_null() & text.cast(pl.Float64, strict=False).is_null()).arg_true()
        example = f": row {rows[0] + 1} has '{text[rows[0]]}'" if len(rows) else ""
        raise InputError(
            f"{source}: column '{name}' is not amounts of money{example}. Name one that is."
        )
    if strays := typed.readings[name].strays:
        remark(f"In column '{name}', read as blank: {', '.join(map(repr, strays))}.")
    return typed.table[name]


def _json(study: RatioStudy) -> str:
    return json.dumps(study.to_dict(), indent=2) + "\n"


def _write(study: RatioStudy, source: str, named: dict[str, str], out: OutputFolder) -> None:
    from parcelworth.report import study_page

    with out.staged() as folder:
        (folder / "study.html").write_text(study_page(study, source, named), encoding="utf-8")
        (folder / "study.json").write_text(_json(study))
        write_table(study.table(), folder / "study.csv")
        write_table(study.table(trimmed=True), folder / "study_trimmed.csv")
        if study.deciles:
            write_table(pl.DataFrame(map(asdict, study.deciles)), folder / "deciles.csv")
    remark(f"Wrote study.html and its tables to {out.path}")
