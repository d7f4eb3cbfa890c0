"""Column names: tidied, made unique, and matched whatever their case or spacing."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

UNNAMED = "unnamed_"


def tidy_names(header: Iterable[object]) -> list[str]:
    """Names without stray spaces. A blank becomes `unnamed_3`, a second `area` becomes `area_2`.

    Polars takes `*` and `^a$` for patterns, so those get a space after them until they are written.
    """
    names = [
        " ".join(str("" if cell is None else cell).replace("\ufeff", "").split())
        or f"{UNNAMED}{position}"
        for position, cell in enumerate(header, start=1)
    ]
    given = set(names)
    unique: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate in unique or (copy > 1 and candidate in given):
            copy += 1
            candidate = f"{name}_{copy}"
        unique[candidate] = None
    return [f"{name} " if re.fullmatch(r"\*|\^.*\$", name) else name for name in unique]


def as_given(table: pl.DataFrame) -> pl.DataFrame:
    """The table under the names that the user knows."""
    return with_names(table, [name.rstrip() for name in table.columns])


def name_key(name: str) -> str:
    """What `Sale Price`, `sale_price` and `SALEPRICE` have in common."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_names(cells: pl.DataFrame, wanted: Iterable[str]) -> pl.DataFrame:
    """Rename the columns that differ from a wanted name only by case or spacing."""
    present, names = cells.columns, set(wanted)
    missing = names.difference(present)
    if not missing:
        return cells
    spare: dict[str, list[str]] = {}
    for name in present:
        if name not in names:
            spare.setdefault(name_key(name), []).append(name)
    keys = [name_key(name) for name in missing]
    renames = {
        spare[key][0]: name
        for name, key in zip(missing, keys, strict=True)
        if len(spare.get(key, ())) == 1 and keys.count(key) == 1
    }
    return with_names(cells, [renames.get(name, name) for name in present])


def with_names(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if names == cells.columns:
        return cells
    renamed = cells.clone()
    renamed.columns = names
    return renamed


def columns_of(cells: pl.DataFrame) -> dict[str, pl.Series]:
    """Each column as a nameless series: polars takes names such as `*` or `^a$` for patterns."""
    return {column.name: column.alias("") for column in cells.get_columns()}
