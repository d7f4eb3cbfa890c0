"""No property sees its own price: recognising the parcels that a model was trained on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from parcelworth.features.rows import STRANGER, Array, Rows, batches
from parcelworth.schema.columns import Meaning
from parcelworth.tables import id_keys
from parcelworth.training.folds import NO_FOLD

MOST_TWINS = 3  # more rows than this with one description are different homes that look alike
_KEY = id_keys(pl.first())


def keys_of(ids: pl.Series) -> pl.Series:
    return ids.to_frame().select(_KEY).to_series()


def fingerprints(rows: Rows) -> Array:
    """A hash of each row's description that is the same on every machine and in every release."""
    # Of a yearly series, the latest year is description enough.
    latest = {(name if f.is_place else f.sources): f.values for name, f in rows.features.items()}
    columns = [*latest.values(), *([] if rows.xy is None else rows.xy.T.round())]
    prints = np.zeros(len(rows), np.uint64)
    for part in batches(len(rows), 20_000):
        total = prints[part]
        described = np.array([column[part] for column in columns], np.float32)
        described = np.where(np.isnan(described), np.float32(-7.7e30), described + 0)
        for bits in described.view(np.uint32):
            total = (total ^ (total >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        prints[part] = total
    return prints


def number_parcels(ids: pl.Series | None, rows: Rows, price: Array) -> tuple[Array, Array]:
    """An order of the rows that ignores the file's, and each row's parcel in that order.

    Parcels are told apart by id, and without one by description.
    """
    prints, by_id = fingerprints(rows), np.full(len(rows), -1)
    if ids is not None:
        by_id = keys_of(ids).rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    time = np.zeros(len(rows)) if rows.time is None else rows.time
    order = np.lexsort((price, time, prints, by_id))
    by_id = by_id[order]
    _, look, twins = np.unique(prints[order], return_inverse=True, return_counts=True)
    by_look = np.where(twins[look] <= MOST_TWINS, look, len(twins) + np.arange(len(rows)))
    parcel = np.where(by_id >= 0, by_id, len(rows) + by_look)
    return order, np.unique(parcel, return_inverse=True)[1]


@dataclass(frozen=True)
class Owners:
    ids: pl.Series  # sorted keys; a key's position is its parcel's number
    prints: Array  # sorted; only descriptions that belong to a single parcel
    print_parcels: Array
    folds: Array  # for each parcel
    last_sales: Array
    witnesses: (
        Array | None
    )  # for ids that are mere row numbers, figures that may show another parcel

    @classmethod
    def fit(cls, ids: pl.Series | None, rows: Rows, fold: Array) -> "Owners":
        keys = pl.Series(dtype=pl.String) if ids is None else keys_of(ids).drop_nulls()
        keys = keys.unique().sort()
        pairs = pl.DataFrame({"print": fingerprints(rows), "parcel": rows.parcel}).unique()
        prints, parcels = pairs.unique("print", keep="none").sort("print").get_columns()
        _, first = np.unique(rows.parcel, return_index=True)
        last_sales = np.full(len(first), np.inf if rows.time is None else -np.inf)
        if rows.time is not None:
            np.maximum.at(last_sales, rows.parcel, rows.time)
        numbers = keys.cast(pl.Float64, strict=False).to_numpy()
        counted = len(keys) == len(rows) and numbers.max() < 2 * len(rows)
        witnesses = _witness(rows)[first] if counted else None
        return cls(keys, prints.to_numpy(), parcels.to_numpy(), fold[first], last_sales, witnesses)

    @cached_property
    def latest(self) -> float:
        return float(self.last_sales.max())

    def position(self, keys: pl.Series) -> Array:
        """Where each key falls among the training parcels' ids."""
        return self.ids.search_sorted(keys.fill_null("")).to_numpy().astype(np.int64)

    def recognise(self, keys: pl.Series | None, rows: Rows) -> Array:
        """Each row's parcel number, by id or else by description."""
        parcel = np.full(len(rows), STRANGER)
        if len(self.prints):
            prints = fingerprints(rows)
            at = np.searchsorted(self.prints, prints).clip(max=len(self.prints) - 1)
            parcel = np.where(self.prints[at] == prints, self.print_parcels[at], STRANGER)
        if keys is not None and len(self.ids):
            at = self.position(keys).clip(max=len(self.ids) - 1)
            same = self.ids.gather(at).eq_missing(keys).to_numpy()
            if self.witnesses is not None:
                differs = np.abs(self.witnesses[at] - _witness(rows)) > 0
                same = same & ~(differs.all(axis=1) & (differs.shape[1] > 1))
            parcel = np.where(same, at, parcel)
        return parcel

    def route(self, rows: Rows, dated: Array, own_sales: bool) -> tuple[Rows, Array]:
        """The fold that must value each row, so that it leans on no sale that it should not.

        A dated row may use its parcel's strictly earlier sales. An undated row uses none of them,
        unless `own_sales` is set.
        """
        known = rows.parcel != STRANGER
        last_sale = self.last_sales[rows.parcel]
        time = np.zeros(len(rows)) if rows.time is None else rows.time
        free = np.where(
            dated, time > last_sale, own_sales & (time >= np.nan_to_num(last_sale, posinf=0))
        )
        fold = np.where(known & ~free, self.folds[rows.parcel], NO_FOLD)
        return replace(rows, parcel=np.where(free, STRANGER, rows.parcel)), fold


def _witness(rows: Rows) -> Array:
    """A parcel may be resurveyed or rebuilt; one that differs in all of these is another."""
    names = map(rows.meaning, (Meaning.LOT, Meaning.YEAR_BUILT, Meaning.AREA))
    return rows.matrix([name for name in names if name])
