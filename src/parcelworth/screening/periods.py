"""Sales that are cut off in time from the market that the others describe."""

import numpy as np

_YEAR = 366  # days
_GAP_IN_WAITS = 50  # times the usual wait between days of sale
_WIDEST_GAP = 15 * _YEAR
_PAUSE = 3 * _YEAR  # a market, or a file, may skip this long
_FEW = 0.005  # of the sales
_MARKET = 0.1  # of the sales and of their dates: this many are a period of their own


def cut_off(days: np.ndarray) -> np.ndarray:
    """Which of these day numbers are slips or stand-ins, such as 1900-01-01. NaN is neither."""
    distinct, sales = np.unique(days[np.isfinite(days)], return_counts=True)
    if len(distinct) < 2:
        return np.zeros(len(days), dtype=bool)
    waits = np.diff(distinct)
    usual = np.quantile(waits, 0.5, method="lower") if len(waits) > 1 else 0
    is_gap = waits > np.clip(_GAP_IN_WAITS * usual, _YEAR, _WIDEST_GAP)
    period = np.concatenate([[0], np.cumsum(is_gap)])
    count = np.bincount(period, sales)
    share = np.minimum(count / count.sum(), np.bincount(period) / len(period))
    is_market = (share >= min(_MARKET, share.max())) & (count > 1)
    # A lesser period counts if it is more than a few sales, and no more than a pause away.
    away = np.full(len(count), np.inf)
    if len(market := distinct[is_market[period]]):
        np.minimum.at(away, period, np.maximum(market[0] - distinct, distinct - market[-1]))
    few = max(3, _FEW * count.sum())
    kept = is_market | (away <= 0) | ((away <= _PAUSE) & (count > few)) | ~is_market.any()
    return np.isin(days, distinct[~kept[period]])
