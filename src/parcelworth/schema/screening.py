"""Which rows can be trusted to teach the model, and a ledger of those that cannot."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.schema.bundles import find_bundles, group_sizes, grouped, same_day_and_price
from parcelworth.schema.cells import keys_of
from parcelworth.schema.columns import Meaning, Reason, Role
from parcelworth.schema.config import Screening
from parcelworth.schema.rough import Rough, fit_rough
from parcelworth.schema.schema import Schema
from parcelworth.schema.survey import Profiles
from parcelworth.tables import id_keys

MIN_SALES = 20
SHARES_PRICE = "a neighbour sold on the same date for the same price"
_TOKEN_SHARE = 0.005  # of the typical price
_STRAY_SHARE = 0.005  # of the sales, at either end of time
_STRAY_GAP = 50  # times the usual wait between days of sale


@dataclass(frozen=True)
class Finding:
    """The rows that one check leaves out, and what to say about each of them."""

    reason: Reason
    rows: np.ndarray
    details: list[str]


@dataclass(frozen=True)
class Screened:
    usable: np.ndarray
    ledger: pl.DataFrame
    flags: pl.Series


def screen(
    schema: Schema,
    table: pl.DataFrame,
    parcel_ids: pl.Series,
    price: np.ndarray,
    rules: Screening,
    deeds: pl.Series | None,
    unwanted: np.ndarray,
) -> Screened:
    """Screen every row of a file. `unwanted` marks those that `rules.exclude_where` names."""
    name = schema.one(Role.ID)
    ids = table[name].alias("") if name else parcel_ids
    kept = _chosen(ids, rules.keep_ids, rules.keep_rows)
    unwanted = unwanted | _chosen(ids, rules.exclude_ids, rules.exclude_rows)
    findings = [_all(Reason.BLANK, np.isnan(price), "")]
    flagged = np.zeros(len(price), dtype=bool)
    if schema.is_roll:
        findings.append(_all(Reason.NEGATIVE, price < 0, ""))
    else:
        found, flagged = _check_sales(schema, table, price, _id_codes(parcel_ids), deeds)
        findings += found
    findings.append(_all(Reason.USER, unwanted, "named under [screening]"))

    usable = np.ones(len(price), dtype=bool)
    entries = []
    for finding in findings:
        rows = finding.rows
        # The user can overrule any exclusion but that of a price which no model can learn from.
        overruled = (kept[rows] | (finding.reason in rules.allow)) & (price[rows] >= 0)
        new = usable[rows] & ~overruled
        usable[rows[new]] = False
        entry = {
            "row": rows + 1,
            "id": ids.gather(rows),
            "price": pl.Series(price[rows], nan_to_null=True),
            "reason": pl.repeat(finding.reason.value, len(rows), eager=True),
            "detail": pl.Series(finding.details, dtype=pl.String),
        }
        entries.append(pl.DataFrame(entry).filter(new))
    flags = pl.select(flags=pl.when(pl.Series(flagged & usable)).then(pl.lit(SHARES_PRICE)))
    return Screened(usable, pl.concat(entries).sort("row"), flags.to_series())


def find_deeds(profiles: Profiles) -> str | None:
    """The column of deed or document numbers, if there is one."""
    for name, column in profiles.items():
        said = column.words
        named = said.has("deed") or said.has("sale", "id number")
        plain = said.only("deed sale id number code record recording")
        if (
            named
            and plain
            and not column.is_date
            and column.levels > 10
            and column.uniqueness > 0.2
        ):
            return name
    return None


def _all(reason: Reason, found: np.ndarray, detail: str) -> Finding:
    return Finding(reason, np.flatnonzero(found), [detail] * int(found.sum()))


def _id_codes(ids: pl.Series) -> np.ndarray:
    """A number for each id, and 0 for a blank one or a stand-in such as 000."""
    keys = keys_of(ids, id_keys)
    keys = keys.set(keys.str.contains(r"^[0\W]*$").fill_null(False), None)
    return keys.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def _chosen(ids: pl.Series, by_id: list[str], by_row: list[int]) -> np.ndarray:
    chosen = np.zeros(len(ids), dtype=bool)
    if strays := [row for row in by_row if not 1 <= row <= len(ids)]:
        raise InputError(f"[screening] names row {strays[0]}, but the rows are 1 to {len(ids)}.")
    chosen[np.array(by_row, dtype=np.int64) - 1] = True
    if by_id:
        keys, wanted = keys_of(ids, id_keys), keys_of(pl.Series(by_id), id_keys)
        if (absent := ~wanted.is_in(keys.implode()).fill_null(False)).any():
            stray = by_id[absent.arg_true()[0]]
            raise InputError(f"[screening] names the id '{stray}', which no row has. Remove it.")
        chosen |= keys.is_in(wanted.implode()).fill_null(False).to_numpy()
    return chosen


def _check_sales(
    schema: Schema,
    table: pl.DataFrame,
    price: np.ndarray,
    ids: np.ndarray,
    deeds: pl.Series | None,
) -> tuple[list[Finding], np.ndarray]:
    token = find_tokens(price)
    findings = [_all(Reason.TOKEN, token, "too small to be a market price")]
    real = ~token & ~np.isnan(price)
    if real.sum() < MIN_SALES:
        return findings, np.zeros(len(price), dtype=bool)
    price = np.where(real, price, 0)
    y = np.log(np.where(real, price, 1))
    shared = group_sizes(same_day_and_price(schema, table, price)) > 1
    # Rows that may be bundles get little say, unless sharing a date and a price is the rule.
    doubt = 0.9 * shared if shared[real].mean() < 0.8 else 0
    rough = fit_rough(schema, table, y, real * (1.0 - doubt))

    parcel = np.where(ids > 0, ids, -1 - np.arange(len(ids)))
    deed = None if deeds is None else _id_codes(deeds)
    bundles = find_bundles(schema, table, price, rough, parcel, deed)
    rows = np.flatnonzero(bundles.size)
    details = [f"one price for {size} parcels" for size in bundles.size[rows]]
    findings.append(Finding(Reason.BUNDLE, rows, details))
    findings.append(_duplicates(schema, table, price, parcel))
    findings.append(_slips(y, real, rough, _has_size(schema, table)))
    if (dates := schema.sale_dates(table)) is not None:
        findings.append(_stray_dates(dates.set(pl.Series(~real), None)))
    return findings, bundles.neighbours


def find_tokens(price: np.ndarray) -> np.ndarray:
    # Each price counts once here, so that a thousand $1 transfers do not set the standard.
    prices = np.unique(price[price > 0])
    typical = np.median(prices) if len(prices) else 0
    nominal = np.isin(price, (1, 10, 100, 500, 1000)) & (price < 3 * _TOKEN_SHARE * typical)
    return (price <= _TOKEN_SHARE * typical) | nominal


def _duplicates(
    schema: Schema, table: pl.DataFrame, price: np.ndarray, parcel: np.ndarray
) -> Finding:
    """The same parcel and price again within a year. The earliest stays."""
    rows = np.flatnonzero((price > 0) & (group_sizes(grouped(parcel, price)) > 1))
    dates = schema.sale_dates(table[rows])
    days = np.zeros(len(rows)) if dates is None else dates.to_physical().fill_null(0).to_numpy()
    repeats, details = [], []
    if len(rows):
        # Between rows of one date, their contents decide, and not their order in the file.
        order = np.lexsort((table[rows].hash_rows().to_numpy(), days, price[rows], parcel[rows]))
        first, since = -1, 0
        for row, day in zip(rows[order], days[order], strict=True):
            same = first >= 0 and parcel[row] == parcel[first] and price[row] == price[first]
            if same and day - since <= 365:
                repeats.append(row)
                details.append(f"the same parcel and price as row {first + 1}")
            else:
                first, since = row, day
    return Finding(Reason.DUPLICATE, np.array(repeats, dtype=np.int64), details)


def _stray_dates(dates: pl.Series) -> Finding:
    """A few dates cut off from all the rest. One such slip would set the date of valuation."""
    days = np.sort(dates.drop_nulls().to_physical().to_numpy())
    few = max(1, int(_STRAY_SHARE * len(days)))
    usual = np.unique(days[few:-few])
    if len(usual) < 2:
        return _all(Reason.STRAY_DATE, np.zeros(len(dates), dtype=bool), "")
    gaps = np.flatnonzero(np.diff(days) > max(366, _STRAY_GAP * np.diff(usual).mean()))
    first = days[gaps[gaps < few].max(initial=-1) + 1]
    last = days[gaps[gaps >= len(days) - 1 - few].min(initial=len(days) - 1)]
    stray = ~dates.to_physical().is_between(first, last).fill_null(True)
    others = dates.filter(~stray)
    span = f"the other sales run from {others.min()!s} to {others.max()!s}"
    details = [f"dated {day}, but {span}" for day in dates.filter(stray)]
    return Finding(Reason.STRAY_DATE, stray.arg_true().to_numpy().astype(np.int64), details)


def _has_size(schema: Schema, table: pl.DataFrame) -> np.ndarray:
    if not (area := schema.meaning(Meaning.AREA)):
        return np.ones(table.height, dtype=bool)
    return table[area].cast(pl.Float64, strict=False).to_numpy() > 0


def _slips(y: np.ndarray, real: np.ndarray, rough: Rough, has_size: np.ndarray) -> Finding:
    """Prices that would be ordinary with one or more zeros added or taken away."""
    error = np.abs(y - rough.expected)
    spread = np.where(has_size, 1, 2) * rough.spread
    hundredfold = (error > np.log(30)) & (error > 4 * spread)
    tenfold = (error > np.log(6)) & (error > 6.5 * spread)
    rows = np.flatnonzero(real & (hundredfold | tenfold))
    details = [
        f"about {np.exp(error[row]):,.0f} times too {'high' if y[row] > expected else 'low'}: "
        f"similar properties sell near {float(f'{np.exp(expected):.2g}'):,.10g}"
        for row, expected in zip(rows, rough.expected[rows], strict=True)
    ]
    return Finding(Reason.SLIP, rows, details)
