"""A roll with one row for each parcel and year, and its wide form."""

from dataclasses import dataclass

import polars as pl

from parcelworth.errors import InputError
from parcelworth.io import CellError, ColumnFormat, apply_formats, as_text, id_keys, match_names
from parcelworth.schema.cells import pick, type_leniently
from parcelworth.schema.columns import Role
from parcelworth.schema.config import Config
from parcelworth.schema.infer import guess_id
from parcelworth.schema.names import split_year, words
from parcelworth.schema.profile import profile_columns
from parcelworth.schema.roles import feature_role

_YEAR_WORDS = "year roll tax assessed value fiscal fy record date"
_YEARS = (1900, 2099)


@dataclass(frozen=True)
class LongForm:
    """How to turn a long roll into one row for each parcel. Plain data, stored in the model."""

    id: str
    year: str
    year_format: ColumnFormat
    years: tuple[int, ...]
    yearly: tuple[str, ...]  # the columns that become `name_YYYY`
    target: str  # its wide name

    def describes(self, cells: pl.DataFrame) -> bool:
        """Whether a later table is in long form too."""
        return self.year in match_names(cells, [self.year]).columns

    def widen(self, cells: pl.DataFrame) -> pl.DataFrame:
        """One row for each parcel, in order of first appearance."""
        cells = match_names(cells, [self.id, self.year, *self.yearly])
        if absent := [name for name in (self.id, self.year) if name not in cells.columns]:
            raise InputError(
                f"The table lacks the column '{absent[0]}'. Like the training table, it needs "
                "one row for each parcel and year."
            )
        keys = _keys(cells, self.id, self.year, self.year_format)
        self._check(cells, keys)
        parcels = keys["parcel"].unique().sort().to_frame()
        plain = [name for name in cells.columns if name not in (self.year, *self.yearly)]
        order = keys["year"].arg_sort()
        latest = cells[plain][order].with_columns(keys["parcel"].gather(order).alias("\0parcel"))
        wide = latest.group_by("\0parcel").agg(pl.all().last(ignore_nulls=True)).sort("\0parcel")
        columns = wide.drop("\0parcel").get_columns()
        for year in sorted({*self.years, *keys["year"].unique()}):
            of_year = keys.filter(pl.col("year") == year).unique("parcel")
            rows = parcels.join(of_year, on="parcel", how="left", maintain_order="left")["row"]
            present = (name for name in self.yearly if name in cells.columns)
            columns += [cells[name].gather(rows).alias(f"{name}_{year}") for name in present]
        return pl.DataFrame(columns)

    def _check(self, cells: pl.DataFrame, keys: pl.DataFrame) -> None:
        if (undated := keys.filter(pl.col("year").is_null())).height:
            raise InputError(f"Row {undated['row'][0] + 1} has no '{self.year}'. Fill it in.")
        if (odd := keys.filter(~pl.col("year").is_between(*_YEARS))).height:
            row = odd["row"][0]
            problem = "is not a year. Write it with four digits."
            raise CellError(row, self.year, as_text(cells[self.year])[row], problem)
        repeated = keys.filter(pl.struct("parcel", "year").is_duplicated())
        differing = repeated.filter(cells[repeated["row"]].to_struct().is_first_distinct())
        if (clash := differing.filter(pl.struct("parcel", "year").is_duplicated())).height:
            row = clash["row"][0]
            raise InputError(
                f"Parcel {cells[self.id][row]} has different rows for {clash['year'][0]}, one of "
                f"them row {row + 1}. Keep one row for each parcel and year."
            )


def find_long_form(cells: pl.DataFrame, config: Config) -> LongForm | None:
    """Recognise a roll in long form. The target may be named plainly, or with its year."""
    years = [n for n in cells.columns if words(n).has("year fy") and words(n).only(_YEAR_WORDS)]
    years = sorted(name for name in years if split_year(name)[1] is None)
    if not years or not config.target or {Role.DATE, Role.SALE_YEAR} & {*config.roles.values()}:
        return None
    # Repeat sales have a parcel and a year too, but theirs is a price.
    source, target_year = _source(config.target, cells.columns)
    if source is None or words(source).has("sale price"):
        return None
    if not (parcel := guess_id(cells, config.model_copy(update={"target": source}))):
        return None
    for year in years:
        form = type_leniently(pick(cells, [year]), config).formats[year]
        keys = _keys(cells, parcel, year, form)
        if _is_panel(keys):
            found = tuple(keys["year"].drop_nulls().unique().sort())
            yearly, valued = _yearly(cells.drop(parcel, year), keys, source, config)
            return LongForm(parcel, year, form, found, yearly, f"{source}_{target_year or valued}")
    return None


def _source(target: str, columns: list[str]) -> tuple[str | None, int | None]:
    by_lowercase = {name.lower(): name for name in columns}
    if target.lower() in by_lowercase:
        return by_lowercase[target.lower()], None
    series, year = split_year(target)
    return by_lowercase.get(series), year


def _keys(cells: pl.DataFrame, parcel: str, year: str, form: ColumnFormat) -> pl.DataFrame:
    """Each row's number, its parcel (as the first row that has its id) and its year."""
    years = apply_formats(cells, {year: form})[year]
    years = years.dt.year() if years.dtype == pl.Date else years
    keys = pl.DataFrame({"id": cells[parcel], "year": years.cast(pl.Int32, strict=False)})
    key, row = pl.col("id"), pl.col("row")
    return (
        keys.with_row_index("row")
        .with_columns(id_keys(key).alias("id"))
        .select(
            "row", "year", parcel=pl.when(key.is_null()).then(row).otherwise(row.min().over(key))
        )
    )


def _is_panel(keys: pl.DataFrame) -> bool:
    """Whether most parcels come back year after year, once each."""
    pairs = keys.drop_nulls().unique(["parcel", "year"]).sort("parcel", "year")
    if pairs.height < 0.95 * keys.height or not pairs["year"].is_between(*_YEARS).all():
        return False
    steps = pairs["year"].rank("dense").cast(pl.Int64).diff().filter(pairs["parcel"].diff() == 0)
    return len(steps) > 0.5 * pairs["parcel"].n_unique() and (steps == 1).sum() > 0.8 * len(steps)


def _yearly(
    cells: pl.DataFrame, keys: pl.DataFrame, target: str, config: Config
) -> tuple[tuple[str, ...], int]:
    """The columns that change within a parcel, and the last year in which the target is known."""
    typed = type_leniently(cells, config)
    profiles = profile_columns(typed.table, typed.formats)
    order = keys.sort("parcel", "year")["row"]

    def varies(name: str) -> bool:
        column = profiles[name]
        role = config.roles.get(name) or feature_role(column).role
        if role == Role.PLACE or column.words.has("address lat lon x y"):
            return False
        values = keys.with_columns(value=column.as_keys(column.full))[order].drop_nulls("value")
        again = values["parcel"] == values["parcel"].shift()
        return bool((again & (values["value"] != values["value"].shift())).any())

    yearly = tuple(name for name in profiles if name == target or varies(name))
    valued = keys["year"].filter(profiles[target].full.is_not_null()).drop_nulls()
    return yearly, max(valued.unique() if len(valued) else keys["year"].drop_nulls().unique())
