"""The fitted engine: one chain on every sale, and one for each fold that left some out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from parcelworth.features.rows import Array, Reasons, Rows, number
from parcelworth.features.scale import Scale
from parcelworth.learners.market import MarketIndex
from parcelworth.learners.projection import MarketGrowth
from parcelworth.learners.trend import Trend
from parcelworth.training.blend import Blend
from parcelworth.training.calibration import Calibration
from parcelworth.training.chain import Chain
from parcelworth.training.folds import NO_FOLD


@dataclass(frozen=True)
class Ensemble:
    """Every method takes `fold`: for each row, the fold that left it out, or NO_FOLD."""

    recipe: str
    scale: Scale
    shared: Chain
    final: Chain
    folds: list[Chain]
    blend: Blend
    hints: list[str]
    calibration: Calibration
    last_sale: float | None

    def value(self, rows: Rows, fold: Array) -> tuple[Array, Rows]:
        """Values in money, and the rows with the hints that the calibration reads."""
        rows = self.shared.transform(rows)
        estimates = {name: np.empty(len(rows)) for name in self.blend.weights}
        hints = {name: np.empty(len(rows)) for name in self.hints}
        for chain, index, part in self._routed(rows, fold):
            found = chain.transform(part)
            for name, values in estimates.items():
                values[index] = found.estimates[name]
            for name, values in hints.items():
                values[index] = found.features[name].values
        value = self.scale.back(self.blend(estimates))
        return value, with_hints(rows, value, estimates, hints, self.scale)

    def reasons(self, rows: Rows, fold: Array, exact: bool) -> tuple[Array, Reasons]:
        """Estimates, and each column's part in them, both on the recipe's scale."""
        estimate, reasons = np.empty(len(rows)), Reasons()
        for chain, index, part in self._routed(self.shared.transform(rows), fold):
            found, parts = chain.reasons(part, self.blend.weights, exact)
            estimate[index] = self.blend(found.estimates)
            for source, amount in parts.items():
                reasons.setdefault(source, np.zeros(len(rows)))[index] = amount
        return estimate, reasons

    @property
    def index(self) -> MarketIndex | None:
        return market_index(self.final)

    def _routed(self, rows: Rows, fold: Array) -> Iterator[tuple[Chain, Array, Rows]]:
        for k in np.unique(fold):
            index = fold == k
            chain = self.final if k == NO_FOLD else self.folds[k]
            yield chain, index, rows if index.all() else rows.take(index)


def market_index(chain: Chain) -> MarketIndex | None:
    return next((s.index_ for s in chain.steps if isinstance(s, Trend | MarketGrowth)), None)


def forecast_doubt(
    rows: Rows, index: MarketIndex | None, last_sale: float | None
) -> tuple[Array, Array]:
    """The variance of the market's move since the last sale, and the years since then."""
    nothing = np.zeros(len(rows))
    if rows.time is None or last_sale is None:
        return nothing, nothing
    return index.doubt(rows.time) if index else nothing, np.maximum(rows.time - last_sale, 0)


def with_hints(
    rows: Rows,
    value: Array,
    estimates: Mapping[str, Array],
    hints: Mapping[str, Array],
    scale: Scale,
) -> Rows:
    """Add what foretells the size of an error: the value, members' discord, blank cells."""
    logs = [scale.log(scale.back(estimate)) for estimate in estimates.values()]
    signals = {
        **hints,
        "(value)": scale.log(value),
        "(discord)": np.std(logs, axis=0),
        "(blanks)": sum((np.isnan(f.values) for f in rows.features.values()), np.zeros(len(rows))),
    }
    if rows.xy is not None:
        signals |= {"(east)": rows.xy[:, 0], "(north)": rows.xy[:, 1]}
    return rows.with_features({name: number(values) for name, values in signals.items()})
