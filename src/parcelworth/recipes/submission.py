"""Answer files, in the form that a competition or a client asks for."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from parcelworth.errors import InputError, suggestion
from parcelworth.io import ReadOptions, as_text, id_keys, level_keys, match_names, read_cells
from parcelworth.io.names import as_given
from parcelworth.schema import Config
from parcelworth.schema.infer import guess_id
from parcelworth.schema.long_form import find_long_form

FIGURES = ("value", "low", "high", "confidence", "fsd")
SETTINGS = ("id", "answer", "task", "tasks")


@dataclass(frozen=True)
class Submission:
    """The rows to answer. Making one checks all that can be checked before a model is fitted."""

    sheet: pl.DataFrame  # the file, but for its answers
    answer: str
    ids: pl.Series  # of each row, as a key
    wanted: pl.Series  # for each row, the column of values.csv that answers it

    @classmethod
    def plan(
        cls, sample: str | Path | None, config: Config, train: pl.DataFrame, parcels: pl.DataFrame
    ) -> "Submission | None":
        """`parcels` are the rows to be valued. With no sample, [submission] gives the form."""
        layout = _checked(config.submission or {}, [*FIGURES, *config.outputs])
        if sample is None and not layout:
            return None
        ids = _parcel_ids(train, parcels, config)
        sheet = (
            read_cells(sample, ReadOptions(encoding=config.encoding))
            if sample
            else _blank_sheet(layout, ids)
        )
        source = str(sample or "[submission]")
        id_column, answer = _columns(sheet, layout, ids.name, source)
        _match(sheet[id_column], ids, source)
        wanted = pl.Series(["value"] * len(sheet), dtype=pl.String)
        if "tasks" in layout:
            wanted = _tasks(sheet[layout["task"]], layout["tasks"], source)
        return cls(sheet, answer, _keys(sheet[id_column]), wanted)

    def filled(self, values: pl.DataFrame) -> pl.DataFrame:
        """`values` is values.csv, whose first column is the id."""
        ids = _keys(values.to_series().alias(""))
        if ids.is_duplicated().any():
            raise _repeated(values.to_series(), ids)
        rows = self.ids.replace_strict(ids, range(len(ids)), return_dtype=pl.UInt32)
        names = self.wanted.unique(maintain_order=True).to_list()
        values = match_names(values, names)
        columns = [values[name].gather(rows) for name in names]
        if not all(column.dtype.is_numeric() for column in columns):
            columns = [as_text(column) for column in columns]
        chosen = (pl.when(self.wanted == n).then(c) for n, c in zip(names, columns, strict=True))
        return as_given(self.sheet.with_columns(pl.coalesce(chosen).alias(self.answer)))


def _checked(layout: dict[str, Any], answers: Collection[str]) -> dict[str, Any]:
    for key, setting in layout.items():
        if key not in SETTINGS:
            hint = suggestion(key, SETTINGS) or f" It takes: {', '.join(SETTINGS)}."
            raise InputError(f"In [submission]: there is no setting '{key}'.{hint}")
        if not setting or not isinstance(setting, dict if key == "tasks" else str):
            kind = "a table of tasks and their answers" if key == "tasks" else "a column's name"
            raise InputError(f"In [submission]: {key} must be {kind}, not {setting!r}.")
    if ("task" in layout) != ("tasks" in layout):
        raise InputError("In [submission]: the long form needs both `task` and `tasks`.")
    for task, name in layout.get("tasks", {}).items():
        if name not in answers:
            raise InputError(
                f"In [submission.tasks]: task {task} is answered by '{name}', which is not in "
                f"values.csv.{suggestion(str(name), answers)} Use 'value', or add it to `outputs`."
            )
    return layout


def _parcel_ids(train: pl.DataFrame, parcels: pl.DataFrame, config: Config) -> pl.Series:
    name = guess_id(train, config)
    if name is None or name not in (parcels := match_names(parcels, [name])).columns:
        raise InputError(
            "Answers are matched by id, and the files do not share an id column. Name it with --id."
        )
    ids, keys = parcels[name], _keys(parcels[name])
    if keys.has_nulls():
        row = keys.is_null().arg_true()[0] + 1
        raise InputError(f"Row {row} of the parcels has no {name}, so it cannot be answered.")
    # A file with a row for each parcel and year repeats its ids, and is valued once for each.
    if keys.is_duplicated().any() and not find_long_form(train, config):
        raise _repeated(ids, keys)
    return ids.filter(keys.is_first_distinct())


def _repeated(ids: pl.Series, keys: pl.Series) -> InputError:
    return InputError(
        f"The parcels have {ids.name} {ids.filter(keys.is_duplicated())[0]} more than once, so "
        "its answer is ambiguous. Keep one row for each id."
    )


def _blank_sheet(layout: dict[str, Any], ids: pl.Series) -> pl.DataFrame:
    sheet = ids.alias(layout.get("id", ids.name)).to_frame()
    if "tasks" in layout:
        tasks = pl.DataFrame({layout["task"]: list(layout["tasks"])})
        sheet = tasks.join(sheet, how="cross", maintain_order="right_left")
    return sheet.with_columns(pl.lit(None).alias(layout.get("answer", "answer")))


def _columns(
    sheet: pl.DataFrame, layout: dict[str, Any], id_name: str, source: str
) -> tuple[str, str]:
    """The sample's id column and its answer column."""
    named = [layout[key] for key in ("id", "answer", "task") if key in layout]
    for name in named:
        if name not in sheet.columns:
            hint = suggestion(name, sheet.columns) or f" It has: {', '.join(sheet.columns)}."
            raise InputError(f"{source} has no column '{name}', which [submission] names.{hint}")
    free = [name for name in sheet.columns if name not in named]
    free.sort(key=lambda name: name.lower() != id_name.lower())
    open_roles = [key for key in ("id", "answer") if key not in layout]
    if (open_roles and len(free) != len(open_roles)) or len(set(named)) < len(named):
        raise InputError(
            f"{source} has the columns {', '.join(sheet.columns)}, not just an id and an answer. "
            "Say which is which under [submission] in config.toml."
        )
    found = layout | dict(zip(open_roles, free, strict=False))
    return found["id"], found["answer"]


def _match(asked: pl.Series, valued: pl.Series, source: str) -> None:
    for these, those, here, there in (
        (asked, valued, source, "the parcels"),
        (valued, asked, "the parcels", source),
    ):
        stray = these.filter(~_keys(these).is_in(_keys(those).implode()).fill_null(False))
        if len(stray):
            raise InputError(
                f"The ids do not match: {stray.n_unique():,} in {here} cannot be found in {there}, "
                f"such as {these.name} '{stray[0] or ''}'. Pass the PARCELS that go with the "
                "sample, or name the right id column with --id."
            )


def _tasks(asked: pl.Series, tasks: dict[str, str], source: str) -> pl.Series:
    keys, known = (
        pl.select(level_keys(pl.lit(c))).to_series() for c in (asked, pl.Series(list(tasks)))
    )
    wanted = keys.replace_strict(known, list(tasks.values()), default=None, return_dtype=pl.String)
    if wanted.has_nulls():
        raise InputError(
            f"{source} asks for {asked.name} '{asked.filter(wanted.is_null())[0]}', which has no "
            "answer. Add it under [submission.tasks] in config.toml."
        )
    return wanted


def _keys(ids: pl.Series) -> pl.Series:
    return pl.select(id_keys(pl.lit(as_text(ids)))).to_series()
