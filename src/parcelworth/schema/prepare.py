"""From a table as it was saved to the rows and columns that a model may learn from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.schema.columns import FEATURES, OPTIONAL, TEXTUAL, Meaning, Role
from parcelworth.schema.config import Config
from parcelworth.schema.identity import parcel_ids
from parcelworth.schema.names import words
from parcelworth.schema.schema import Schema, listing
from parcelworth.schema.screening import MIN_SALES, find_deeds, screen
from parcelworth.schema.sql import Derived, condition, matching
from parcelworth.schema.study import Study, study
from parcelworth.schema.survey import Profile
from parcelworth.tables import Kind, Reading, apply_readings, as_text


@dataclass(frozen=True)
class Prepared:
    """The training table. Every array has one entry for each row of `table`."""

    schema: Schema
    table: pl.DataFrame  # all the rows that pass `where`, in file order
    target: np.ndarray  # NaN where blank
    rows: np.ndarray  # each row's position in the cells
    usable: np.ndarray  # the rows to train on
    ledger: pl.DataFrame  # the other rows: row (from 1), id, price, reason, detail
    flags: pl.Series  # a remark on a row that is kept, or null
    parts: dict[Meaning, np.ndarray]  # the target year's land and building values
    config: Config  # with every guess filled in
    notes: list[str]  # what the user must be told
    parcel_ids: pl.Series  # blank where the id is only a stand-in
    where: Derived | None  # the filter, with its statistics fixed
    protected: set[str]  # the columns about people


def prepare(cells: pl.DataFrame, config: Config, parcels: pl.DataFrame | None = None) -> Prepared:
    """Settle each column's role and screen the rows. Columns that `parcels` lacks go unused."""
    if not config.target:
        likely = [name for name in cells.columns if words(name).has("price value assessed")]
        hint = f" Perhaps {listing(likely)}?" if likely else ""
        raise InputError(f"Name the column to predict, with --target or in the settings.{hint}")
    found = study(cells, config, parcels)
    schema = _schema(found)
    _check_outputs(found, schema)
    table = schema.tidy(_typed(found, schema))
    target = found.typed[schema.target].to_numpy()

    # Screen before `where` applies: one deed may cover parcels on both sides of the filter.
    rules = found.config.screening
    unwanted = np.zeros(cells.height, dtype=bool)
    if rules.exclude_where:
        unwanted = matching(rules.exclude_where, found.cells, found.readings).to_numpy()
    deeds = find_deeds(found.profiles)
    numbers = as_text(cells[deeds]) if deeds else None
    ids = parcel_ids(schema, table)
    screened = screen(schema, table, ids, target, rules, numbers, unwanted)

    rows = np.flatnonzero(found.selected.to_numpy())
    ledger = screened.ledger.filter(found.selected.gather(screened.ledger["row"] - 1))
    _check_enough(int(screened.usable[rows].sum()), ledger, schema)
    return Prepared(
        schema=schema,
        table=table.filter(found.selected) if config.where else table,
        target=target[rows],
        rows=rows,
        usable=screened.usable[rows],
        ledger=ledger,
        flags=screened.flags.gather(rows),
        parts={
            column.meaning: found.typed[column.name].to_numpy()[rows]
            for column in schema.named(Role.PART)
            if column.meaning
        },
        config=_filled_in(found.config, schema),
        notes=_notes(found, schema),
        parcel_ids=ids.gather(rows),
        where=condition(where, found.cells, found.readings)
        if (where := found.config.where)
        else None,
        protected=found.guess.protected,
    )


def _schema(found: Study) -> Schema:
    columns = found.guess.columns
    used = [name for name, column in columns.items() if column.role in FEATURES | OPTIONAL]
    if not any(columns[name].role not in (Role.ID, Role.ADDRESS) for name in used):
        raise InputError(
            "No column is left to value the properties by. "
            + (" ".join(found.guess.notes) or "Add one that describes them, such as floor area.")
        )
    pair = [c.name for c in columns.values() if c.role in (Role.LAT, Role.LON)]
    if len(pair) == 1:
        raise InputError(f"'{pair[0]}' is only one coordinate. Name both, with --lat and --lon.")
    text = {name: Reading(Kind.TEXT) for name in used if columns[name].role in TEXTUAL}
    readings = found.readings | text
    return Schema(
        target=found.config.target or "",
        columns=tuple(columns.values()),
        readings={name: readings[name] for name in used},
        derived=found.derived.needed_for(used),
        output_names=tuple(found.config.outputs),
        output_derived=found.derived.needed_for(found.config.outputs),
        in_degrees=all(_in_degrees(found.profiles[name], columns[name].role) for name in pair),
    )


def _in_degrees(column: Profile, role: Role) -> bool:
    beyond = np.abs(column.known) > (90 if role == Role.LAT else 180)
    return bool(beyond.sum() <= 0.1 * len(beyond))


def _notes(found: Study, schema: Schema) -> list[str]:
    readings = {schema.target: found.readings[schema.target], **schema.readings}
    return found.guess.notes + [
        f"{name} holds {reading.kind}s, so these count as missing: {listing([*reading.strays])}."
        for name, reading in readings.items()
        if reading.strays
    ]


def _check_outputs(found: Study, schema: Schema) -> None:
    """Say now, and not after training, that an output cannot be written."""
    blank = {schema.target, *(column.name for column in schema.named(*OPTIONAL))}
    for name in sorted({*schema.output_names, *schema.output_derived.readings} - blank):
        if name in found.lacking:
            raise InputError(
                f"The outputs need '{name}', which the parcels to value lack. "
                "Add it to them, or change the outputs."
            )


def _typed(found: Study, schema: Schema) -> pl.DataFrame:
    """What `schema.read` gives, without typing again the columns that are typed already."""
    changed = {n: reading for n, reading in schema.readings.items() if reading != found.readings[n]}
    again = apply_readings(found.cells, changed)
    return pl.DataFrame([(again if n in changed else found.typed)[n] for n in schema.readings])


def _check_enough(usable: int, ledger: pl.DataFrame, schema: Schema) -> None:
    if usable >= MIN_SALES:
        return
    counts = ledger["reason"].value_counts().sort("reason").rows()
    left_out = "".join(f" Left out as '{reason}': {count}." for reason, count in counts)
    raise InputError(
        f"Only {usable} {'row has' if usable == 1 else 'rows have'} a usable '{schema.target}', "
        f"and a model needs at least {MIN_SALES}.{left_out} Add more sales."
    )


def _filled_in(config: Config, schema: Schema) -> Config:
    columns = [column for column in schema.columns if column.role != Role.TARGET]
    guesses = {
        "roles": config.roles | {column.name: column.role for column in columns},
        "meanings": config.meanings | {c.name: c.meaning for c in columns if c.meaning},
        "scales": config.scales | {c.name: list(c.levels) for c in columns if c.levels},
    }
    return config.model_copy(update=guesses)
