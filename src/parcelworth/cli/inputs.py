"""From flags and file names to a Config and tables."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from parcelworth.cli.console import remark
from parcelworth.errors import InputError
from parcelworth.schema import Config, Role, load_config
from parcelworth.schema.joins import details_by_id, join_details
from parcelworth.tables import CellError, ReadOptions, read_batches, read_cells

if TYPE_CHECKING:  # commands that need no model do not wait for the engine to load
    from parcelworth.model.model import Model

BATCH_ROWS = 50_000
JOINED_ROWS = 150_000  # each batch of this many costs one pass over the details
SURELY_MATCHED = 1000


def settle_config(path: Path | None, roles: dict[str, Any], **flags: Any) -> Config:
    """The file's settings, overruled by the flags that were given."""
    settings = (load_config(path) if path else Config()).model_dump()
    settings |= {name: value for name, value in flags.items() if value not in (None, [])}
    for name in flags.get("keep") or []:
        if settings["roles"].get(name) == Role.UNUSED:
            del settings["roles"][name]
    given = {
        name: Role(role)
        for role, named in roles.items()
        for name in ([named] if isinstance(named, str) else named or [])
    }
    return Config.checked(settings, "the options").with_roles(given)


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Name the file in a complaint about one of its cells."""
    try:
        yield
    except CellError as error:
        raise InputError(f"{source}: {error}") from error


def read_joined(config: Config, *sources: str) -> tuple[list[pl.DataFrame], list[str]]:
    """Each table with the columns of the --join files, and a note on each imperfect match."""
    options = [config.read_options, replace(config.read_options, for_model=True)]
    with ThreadPoolExecutor() as pool:
        return join_details(list(pool.map(read_cells, sources, options)), config)


def read_parcels(
    model: "Model", source: str, join: list[str], options: ReadOptions
) -> Iterator[pl.DataFrame]:
    """The parcels for a saved model, a batch at a time."""
    options = model.read_options(options)
    rows = JOINED_ROWS if join else BATCH_ROWS
    tables: Iterable[pl.DataFrame] = read_batches(source, options, rows=rows)
    if model.intake.long_form:  # a parcel's years may lie anywhere in the file
        tables = [model.intake.widen(pl.concat(tables))]
    if not join:
        yield from tables
        return
    details = details_by_id(join, model.schema.one(Role.ID), options)
    for number, cells in enumerate(tables):
        # A few parcels may rightly have no details. A whole file of them means the wrong ids.
        joined = details.join(cells, must_match=not number and len(cells) >= SURELY_MATCHED)
        yield from joined.iter_slices(BATCH_ROWS)
    remark(*details.notes(unused=False))
