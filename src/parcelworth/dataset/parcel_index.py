"""No property sees its own price: recognising the parcels that a model was trained on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import UNKNOWN_PARCEL, Array, Dataset
from parcelworth.dataset.fingerprints import fingerprints
from parcelworth.dataset.twins import Twins
from parcelworth.io import id_keys
from parcelworth.schema.cells import keys_of
from parcelworth.schema.columns import Meaning

MOST_TWINS = 3  # more rows than this with one description are different homes that look alike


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
    last_sales: Array  # for each parcel, or for the one that stands for a group of twins
    fixed_traits: Array | None  # where ids are mere row numbers, these may show another parcel
    twins: Twins | None = None  # where there are any, they take the place of `hashes`
    improvements: list[str] = field(default_factory=list)  # which the hashes leave out

    @classmethod
    def fit(
        cls, ids: pl.Series, rows: Dataset, twins: Twins | None, improvements: list[str]
    ) -> "ParcelIndex":
        keys = keys_of(ids, id_keys).drop_nulls().unique().sort()
        described = rows.without(improvements).take(slice(0 if twins else None))
        pairs = pl.DataFrame({"hash": fingerprints(described), "parcel": described.parcel}).unique()
        hashes, parcels = pairs.unique("hash", keep="none").sort("hash").get_columns()
        _, first = np.unique(rows.parcel, return_index=True)
        last_sales = np.full(len(first), np.inf if rows.time is None else -np.inf)
        if rows.time is not None:
            np.maximum.at(
                last_sales, twins.leaders(rows.parcel) if twins else rows.parcel, rows.time
            )
        numbers = keys.cast(pl.Float64, strict=False).to_numpy()
        counted = len(keys) == len(rows) and numbers.max() < 2 * len(rows)
        fixed_traits = _fixed_traits(rows)[first] if counted else None
        return cls(
            keys,
            hashes.to_numpy(),
            parcels.to_numpy(),
            last_sales,
            fixed_traits,
            twins,
            improvements,
        )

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
            hashes = fingerprints(rows.without(self.improvements))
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

    def leaders(self, parcel: Array) -> Array:
        """The number under which each parcel is fitted: twins share one."""
        return self.twins.leaders(parcel) if self.twins else parcel

    def in_crowd(self, parcel: Array) -> Array:
        """Whether each is one of many identical homes, which the fit on every sale values."""
        crowded = self.twins is not None and self.twins.groups[parcel] == UNKNOWN_PARCEL
        return crowded & (parcel != UNKNOWN_PARCEL)

    def may_use_own_sales(
        self, parcel: Array, time: Array | None, dated: Array, own_sales: bool
    ) -> Array:
        """A dated row may use strictly earlier sales. An undated one needs `own_sales` set."""
        last_sale, time = self.last_sales[parcel], np.zeros(len(parcel)) if time is None else time
        undated = own_sales & (time >= np.nan_to_num(last_sale, posinf=0))
        return np.where(dated, time > last_sale, undated) | self.in_crowd(parcel)


def _fixed_traits(rows: Dataset) -> Array:
    """A parcel may be resurveyed or rebuilt; one that differs in all of these is another."""
    names = map(rows.meaning, (Meaning.LOT, Meaning.YEAR_BUILT, Meaning.AREA))
    return rows.matrix([name for name in names if name])
