"""Which rows each fit learns from, and which it is judged on."""

from typing import Any

import numpy as np

from parcelworth.dataset.dataset import Array
from parcelworth.dataset.training_set import TrainingSet
from parcelworth.errors import InputError

NO_FOLD = -1  # the fit on every row
LATER_SHARE = 0.15
LATER_YEARS = 1.0
FEWEST_LATER = 15


def random_folds(parcel: Array, count: int) -> Array:
    """A fold for each row. All the sales of one parcel share a fold."""
    parcels, position = np.unique(parcel, return_inverse=True)
    if len(parcels) < 2 * count:
        raise InputError(
            f"The table has only {len(parcels)} different parcels; at least {2 * count} are "
            "needed. If the id column is not the parcel's, name the right one with --id."
        )
    return (np.random.default_rng(0).permutation(len(parcels)) % count)[position]


def splitter_folds(splitter: Any, price: Array, parcel: Array) -> Array:
    """The folds of a scikit-learn splitter, which must hold out every row exactly once."""
    from sklearn.model_selection import check_cv

    grouped = "Group" in type(splitter).__name__  # the others warn if they are given groups
    splits = check_cv(splitter).split(price[:, None], price, parcel if grouped else None)
    held = [rows for _, rows in splits]
    if not np.array_equal(np.sort(np.concatenate(held)), np.arange(len(price))):
        raise InputError("The splitter must hold out every row exactly once, as KFold does.")
    fold = np.empty(len(price), int)
    for k, rows in enumerate(held):
        fold[rows] = k
    # A parcel that the splitter divided follows its first sale.
    _, first, position = np.unique(parcel, return_index=True, return_inverse=True)
    kept, fold = np.unique(fold[first][position], return_inverse=True)
    if len(kept) < 2:
        raise InputError(
            "The splitter puts every parcel in one fold. Shuffle it, or give a number."
        )
    return fold


def later_sales(time: Array | None) -> Array | None:
    """The latest sales, to be valued from the earlier ones as a forecast would be."""
    if time is None:
        return None
    later = time > max(np.quantile(time, 1 - LATER_SHARE), time.max() - LATER_YEARS + 0.01)
    if not later.any():
        later = time == time.max()
    return later if later.sum() >= FEWEST_LATER and later.mean() <= 0.6 else None


def choose_folds(training: TrainingSet, count: int, splitter: Any) -> Array:
    """`splitter` is None, another number of folds, or a scikit-learn splitter."""
    if splitter is None or (isinstance(splitter, int) and splitter > 1):
        return random_folds(training.rows.parcel, splitter or count)
    # The splitter must see the rows in the user's order.
    given = np.argsort(training.used)
    fold = np.empty(len(given), int)
    fold[given] = splitter_folds(splitter, training.price[given], training.rows.parcel[given])
    return fold
