"""No property sees its own price: recognising the parcels that a model was trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import UNKNOWN_PARCEL, Array, Dataset, batches
from parcelworth.io import id_keys
from parcelworth.schema.cells import keys_of
from parcelworth.schema.columns import Meaning

MOST_TWINS = 3  # more rows than this with one description are different homes that look alike


def fingerprints(rows: Dataset) -> Array:
    """A hash of each row's description that is the same on every machine and in every release."""
    # Of a yearly series, the latest year is description enough.
    latest = {(name if f.is_place else f.sources): f.values for name, f in rows.features.items()}
    columns = [*latest.values(), *([] if rows.xy is None else rows.xy.T.round())]
    hashes = np.zeros(len(rows), np.uint64)
    for part in batches(len(rows), 20_000):
        total = hashes[part]
        described = np.array([column[part] for column in columns], np.float32)
        described = np.where(np.isnan(described), np.float32(-7.7e30), described + 0)
        for bits in described.view(np.uint32):
            total = (total ^ (total >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        hashes[part] = total
    return hashes


def number_parcels(ids: pl.Series, rows: Dataset, price: Array) -> tuple[Array, Array]:
    """An order of the rows that ignores the file's, and each row's parcel in that order.

    Parcels are told apart by id, and without one by description.
    """
    hashes = fingerprints(rows)
    by_id = keys_of(ids, id_keys).rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    time = np.zeros(len(rows)) if rows.time is None else rows.time
    order = np.lexsort((price, time, hashes, by_id))
    by_id = by_id[order]
    _, look, twins = np.unique(hashes[order], return_inverse=True, return_counts=True)
    by_look = np.where(twins[look] <= MOST_TWINS, look, len(twins) + np.arange(len(rows)))
    parcel = np.where(by_id >= 0, by_id, len(rows) + by_look)
    return order, np.unique(parcel, return_inverse=True)[1]


@dataclass(frozen=True)
class ParcelIndex:
    ids: pl.Series  # sorted keys; a key's position is its parcel's number
    hashes: Array  # sorted; only descriptions that belong to a single parcel
    hash_parcels: Array
    last_sales: Array  # for each parcel
    fixed_traits: Array | None  # where ids are mere row numbers, these may show another parcel

    @classmethod
    def fit(cls, ids: pl.Series, rows: Dataset) -> "ParcelIndex":
        keys = keys_of(ids, id_keys).drop_nulls().unique().sort()
        pairs = pl.DataFrame({"hash": fingerprints(rows), "parcel": rows.parcel}).unique()
        hashes, parcels = pairs.unique("hash", keep="none").sort("hash").get_columns()
        _, first = np.unique(rows.parcel, return_index=True)
        last_sales = np.full(len(first), np.inf if rows.time is None else -np.inf)
        if rows.time is not None:
            np.maximum.at(last_sales, rows.parcel, rows.time)
        numbers = keys.cast(pl.Float64, strict=False).to_numpy()
        counted = len(keys) == len(rows) and numbers.max() < 2 * len(rows)
        fixed_traits = _fixed_traits(rows)[first] if counted else None
        return cls(keys, hashes.to_numpy(), parcels.to_numpy(), last_sales, fixed_traits)

    @cached_property
    def latest(self) -> float:
        return float(self.last_sales.max())

    def position(self, keys: pl.Series) -> Array:
        """Where each key falls among the training parcels' ids."""
        return self.ids.search_sorted(keys.fill_null("")).to_numpy().astype(np.int64)

    def recognise(self, keys: pl.Series | None, rows: Dataset) -> Array:
        """Each row's parcel number, by id or else by description."""
        parcel = np.full(len(rows), UNKNOWN_PARCEL)
        if len(self.hashes):
            hashes = fingerprints(rows)
            at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            parcel = np.where(self.hashes[at] == hashes, self.hash_parcels[at], UNKNOWN_PARCEL)
        if keys is not None and len(self.ids):
            at = self.position(keys).clip(max=len(self.ids) - 1)
            same = self.ids.gather(at).eq_missing(keys).to_numpy()
            if self.fixed_traits is not None:
                differs = np.abs(self.fixed_traits[at] - _fixed_traits(rows)) > 0
                same = same & ~(differs.all(axis=1) & (differs.shape[1] > 1))
            parcel = np.where(same, at, parcel)
        return parcel

    def may_use_own_sales(
        self, parcel: Array, time: Array | None, dated: Array, own_sales: bool
    ) -> Array:
        """A dated row may use strictly earlier sales. An undated one needs `own_sales` set."""
        last_sale, time = self.last_sales[parcel], np.zeros(len(parcel)) if time is None else time
        undated = own_sales & (time >= np.nan_to_num(last_sale, posinf=0))
        return np.where(dated, time > last_sale, undated)


def _fixed_traits(rows: Dataset) -> Array:
    """A parcel may be resurveyed or rebuilt; one that differs in all of these is another."""
    names = map(rows.meaning, (Meaning.LOT, Meaning.YEAR_BUILT, Meaning.AREA))
    return rows.matrix([name for name in names if name])
