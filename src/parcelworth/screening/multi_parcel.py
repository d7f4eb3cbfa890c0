"""One deed for several parcels, with its total on each row."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.io import columns_of
from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.names import words
from parcelworth.schema.schema import Schema
from parcelworth.screening.screening_model import ScreeningModel, codes, metres

_NEXT_DOOR_METRES = 80
_NEXT_HOUSE_NUMBER = 30
_NEXT_ID = 100
# How much better the sum must fit than the parcels one by one, as a log likelihood ratio.
_EVIDENCE_FOR_NEIGHBOURS = 1.0
_EVIDENCE_FOR_DISTANT = 3.5
_NEIGHBOURS_SHARE = 0.03  # of the sales that share a day and a price by chance
_MOST_A_DAY = 20  # sales at one price that count towards how common it is
_MANY_PRICES = 10  # on one day: enough for their median to be no deed


@dataclass(frozen=True)
class MultiParcelDeeds:
    size: np.ndarray  # the rows on each row's deed, and 0 where it has one parcel
    neighbours: np.ndarray  # rows that are kept, though a neighbour has their date and price


def grouped(*keys: np.ndarray) -> np.ndarray:
    """For each row, the first row that has the same keys."""
    frame = pl.DataFrame({f"key{i}": key for i, key in enumerate(keys)})
    first = pl.col("index").first().over(frame.columns).cast(pl.Int64)
    return frame.with_row_index().select(first).to_series().to_numpy()


def same_day_and_price(schema: Schema, table: pl.DataFrame, price: np.ndarray) -> np.ndarray:
    """A group number for rows that share both. Other rows are groups of one."""
    alone = np.arange(table.height)
    if (dates := schema.sale_dates(table)) is None:
        return alone
    return np.where(
        dates.is_not_null().to_numpy() & (price > 0), grouped(codes(dates), price), alone
    )


def group_sizes(group: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """For each row, how many rows of its group count."""
    return np.bincount(group, counted)[group].astype(np.int64)


def find_multi_parcel_deeds(
    schema: Schema,
    table: pl.DataFrame,
    price: np.ndarray,
    model: ScreeningModel,
    parcel: np.ndarray,
    deed: np.ndarray | None,
) -> MultiParcelDeeds:
    """Find them by deed number, or else by evidence. `parcel` and `deed` number the rows."""
    size, neighbours = np.zeros(table.height, dtype=np.int64), np.zeros(table.height, dtype=bool)
    group = same_day_and_price(schema, table, price)
    if deed is not None:
        alone = np.arange(table.height)
        on_deed = np.where((deed > 0) & (price > 0), grouped(deed, price), alone)
        parcels = group_sizes(on_deed, grouped(on_deed, parcel) == alone)
        size = np.where(parcels > 1, parcels, 0)
        group = np.where(deed > 0, table.height + alone, group)
    # A parcel that is listed twice speaks once, and its verdict then goes for both rows.
    speaker = grouped(group, parcel)
    speaks = speaker == np.arange(table.height)
    rows = np.flatnonzero(speaks & (group_sizes(group, speaks) > 1))
    if len(rows):
        found = _weigh_evidence(schema, table, price, model, group[rows], rows)
        size[rows], neighbours[rows] = found.size, found.neighbours
    return MultiParcelDeeds(size[speaker], neighbours[speaker])


def _weigh_evidence(
    schema: Schema,
    table: pl.DataFrame,
    price: np.ndarray,
    model: ScreeningModel,
    group: np.ndarray,
    rows: np.ndarray,
) -> MultiParcelDeeds:
    dates = schema.sale_dates(table)
    assert dates is not None
    to_the_day = dates.n_unique() > dates.unique().dt.truncate("1mo").n_unique()
    y, expected, spread = np.log(price[rows]), model.expected[rows], model.spread[rows]
    unique_price = group_sizes(grouped(price))[rows] == group_sizes(group)
    chance = _coincidences(codes(dates), price)[rows]
    crowded = chance >= 1
    near = _neighbours(schema, table, rows, group, unique_price & to_the_day, crowded)

    def beyond_chance(members: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """Among many that share a day and a price by chance, some will always fit their sum."""
        picking = (group_sizes(members) - 1) * np.log(np.maximum(rivals, 1))
        return _evidence(members, y, expected, spread) - picking

    evidence = beyond_chance(near, _NEIGHBOURS_SHARE * chance)
    if to_the_day:
        # Unlike neighbours do not fetch one price on one day, whatever the total looks like.
        unlike = _unlike(schema, table[rows], near) & ~crowded
        is_one_deed = (evidence > _EVIDENCE_FOR_NEIGHBOURS) | unlike
    else:
        is_one_deed = evidence > _EVIDENCE_FOR_DISTANT
    size = np.where(is_one_deed, group_sizes(near), 0)
    # Parcels far apart: all of a group, or just those of it that look dear, since an honest sale
    # may have that date and price by chance.
    dear = np.where(y - expected > spread, group, group.max() + 1 + np.arange(len(rows)))
    needed = _EVIDENCE_FOR_DISTANT * (1 if to_the_day else 3)
    for members in (group, dear):
        evidence = beyond_chance(members, chance) + 1.5 * (unique_price & to_the_day)
        size = np.where((evidence > needed) & (size == 0), group_sizes(members), size)
    size[size < 2] = 0
    return MultiParcelDeeds(size, (size == 0) & (group_sizes(near) > 1) & ~crowded & to_the_day)


def _coincidences(day: np.ndarray, price: np.ndarray) -> np.ndarray:
    """How many other sales would have each row's day and price by chance alone."""
    sales = pl.DataFrame({"day": day, "price": price})
    groups = sales.filter(pl.col("price") > 0).group_by("day", "price").len("rows")
    rows = pl.col("rows").cast(pl.Float64)
    that_day, at_price = rows.sum().over("day"), rows.sum().over("price")
    # A large deed must not make its own price, or another deed's, look common.
    other_days = pl.min_horizontal(at_price - rows, _MOST_A_DAY * (pl.len().over("price") - 1))
    by_price = (that_day - rows) * other_days / (rows.sum() - that_day + 1)
    by_day = pl.when(pl.len().over("day") >= _MANY_PRICES).then(rows.median().over("day") - 1)
    chance = groups.with_columns(chance=pl.max_horizontal(by_price, by_day))
    found = sales.join(chance, on=["day", "price"], how="left", maintain_order="left")
    return found["chance"].fill_null(0).to_numpy()


def _evidence(
    group: np.ndarray, y: np.ndarray, expected: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Log odds that a group's price is its total, against its being each member's own."""

    def loss(error: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return 2.5 * np.log1p((error / scale) ** 2 / 4)  # Student's t

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group]

    count = group_sizes(group)
    usual = 0.5  # the surprise of an ordinary sale
    apart = total(loss(y - expected, spread) - usual)
    as_sum = y - np.log(total(np.exp(expected)))
    together = loss(as_sum, total(spread) / count) - usual
    nearer_the_sum = np.abs(as_sum) < np.abs(y - total(expected) / count)
    return np.where((count > 1) & nearer_the_sum, apart - together, -np.inf)


def _unlike(schema: Schema, table: pl.DataFrame, group: np.ndarray) -> np.ndarray:
    """Whether a group's parcels differ plainly in size or in class, as a flat and its garage do."""

    def extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        least, most = np.full(len(group), np.inf), np.zeros(len(group))
        np.minimum.at(least, group, values)
        np.maximum.at(most, group, values)
        return least[group], most[group]

    def sizes(meaning: Meaning) -> tuple[np.ndarray, np.ndarray]:
        name = schema.meaning(meaning)
        size = columns_of(table)[name].cast(pl.Float64, strict=False).fill_null(0) if name else None
        return extremes(np.zeros(len(group)) if size is None else size.to_numpy())

    (small_floor, large_floor), (small_lot, large_lot) = sizes(Meaning.AREA), sizes(Meaning.LOT)
    unlike = np.where(large_floor > 0, large_floor > 1.5 * small_floor, large_lot > 1.2 * small_lot)
    for column in schema.named(Role.CATEGORY):
        name = words(column.name)
        if name.has("class") or (name.has("type") and name.only("type property building code")):
            first, last = extremes(codes(table[column.name]))
            unlike |= first != last
    return unlike


def _neighbours(
    schema: Schema,
    table: pl.DataFrame,
    rows: np.ndarray,
    group: np.ndarray,
    rare: np.ndarray,
    crowded: np.ndarray,
) -> np.ndarray:
    """Split each group into clusters of neighbours. A `rare` price needs only a common place.

    In a `crowded` group some ids are close by chance, so they say nothing.
    """
    links: list[tuple[np.ndarray, np.ndarray]] = []

    def link(key: np.ndarray, reach: float = 0) -> None:
        order = np.lexsort((key, group))
        close = (np.diff(group[order]) == 0) & (np.diff(key[order]) <= reach)
        links.append((order[:-1][close], order[1:][close]))

    places = {c.name: codes(table[c.name]) for c in schema.named(Role.PLACE)}
    if places:
        # A block or a street number may recur in each town: a place is all its codes together.
        local = [name for name in places if words(name).has("block street")]
        wide = [code for name, code in places.items() if name not in local]
        for name in local:
            site = grouped(places[name], *wide)
            link(np.where((places[name] > 0) & _is_small(site), site, np.nan)[rows])
        if wide:
            site, known = grouped(*wide), np.max(wide, axis=0) > 0
            link(np.where(rare & known[rows], site[rows], np.nan))
    if address := schema.one(Role.ADDRESS):
        lines = table[address].gather(rows)
        street = lines.str.extract(r"^\s*\d\S*\s+([^,#]+)")
        number = lines.str.extract(r"^\s*([0-9]{1,6})").cast(pl.Float64)
        link(codes(street) * 1e7 + number.to_numpy(), reach=_NEXT_HOUSE_NUMBER)
    if key := schema.one(Role.ID):
        digits = table[key].str.replace_all(r"\D", "").str.tail(15).cast(pl.Float64, strict=False)
        ids = digits.to_numpy()
        # Row numbers are all close together, and say nothing about where parcels are.
        if np.isfinite(ids).any() and np.nanmax(ids) - np.nanmin(ids) > 100 * table.height:
            link(np.where(crowded, np.nan, ids[rows]), reach=_NEXT_ID)
    if (points := metres(schema, table)) is not None:
        # A projection's unit may be far larger than a metre.
        extent = np.ptp(np.nanquantile(points, [0.05, 0.95], axis=0), axis=0).max()
        next_door = min(_NEXT_DOOR_METRES, extent / 20) or 1
        for shift in (0, 0.5):
            north, east = np.floor(points[rows] / next_door + shift).T
            link(north * 1e7 + east)
    return _connect(len(rows), links)


def _is_small(site: np.ndarray) -> np.ndarray:
    return group_sizes(site) <= max(30, len(site) / 100)


def _connect(count: int, links: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """One label for each set of rows that the links join."""
    label = np.arange(count)
    if not links:
        return label
    left, right = (np.concatenate(ends) for ends in zip(*links, strict=True))
    while (label[left] != label[right]).any():
        lowest = np.minimum(label[left], label[right])
        np.minimum.at(label, left, lowest)
        np.minimum.at(label, right, lowest)
        label = label[label]
    return label
