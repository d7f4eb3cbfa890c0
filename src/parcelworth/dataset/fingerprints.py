"""Hashes of properties' descriptions."""

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, batches


def fingerprints(rows: Dataset) -> Array:
    """A hash of each row's description that is the same on every machine and in every release."""
    # Of a yearly series, the latest year is description enough.
    latest = {(name if f.is_place else f.sources): f.values for name, f in rows.features.items()}
    columns = [*latest.values(), *([] if rows.xy is None else rows.xy.T.round())]
    columns += [terms @ np.arange(terms.shape[1]) for terms in rows.texts.values()]
    hashes = np.zeros(len(rows), np.uint64)
    for part in batches(len(rows), 20_000):
        total = hashes[part]
        described = np.array([column[part] for column in columns], np.float32)
        described = np.where(np.isnan(described), np.float32(-7.7e30), described + 0)
        for bits in described.view(np.uint32):
            total = (total ^ (total >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        hashes[part] = total
    return hashes
