"""How columns relate to the price and to one another, by ranks, so that odd cells have no say."""

import numpy as np
import polars as pl

from parcelworth.schema.profile import Profile

_TOKEN_SHARE = 0.05  # of the typical price


def market_prices(target: Profile) -> np.ndarray:
    """The sample's prices, NaN where blank or a token."""
    prices = np.unique(target.known[target.known > 0])
    least = _TOKEN_SHARE * np.median(prices) if len(prices) else 0
    return np.where(target.numbers > least, target.numbers, np.nan)


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks, spread evenly from -1 to 1. NaN stays NaN."""
    ranked = pl.Series(values, nan_to_null=True).rank().cast(pl.Float64).to_numpy()
    return (2 * ranked - 1) / max(np.isfinite(values).sum(), 1) - 1


def correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Pearson's correlation over the rows that have both, or zero if there is none."""
    both = np.isfinite(x) & np.isfinite(y)
    x, y = x[both], y[both]
    if len(x) < 3 or min(x.std(), y.std()) < 1e-9:
        return 0.0
    return float(np.corrcoef(x, y)[0, 1])


def residuals(y: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    """What least squares on centred `terms` leaves of `y`. A blank term counts as its middle."""
    x, known = np.nan_to_num(np.column_stack([np.ones(len(y)), *terms])), np.isfinite(y)
    gram = x[known].T @ x[known] + 1e-9 * np.eye(x.shape[1])
    return y - x @ np.linalg.solve(gram, x[known].T @ y[known])
