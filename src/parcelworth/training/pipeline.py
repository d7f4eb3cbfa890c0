"""A recipe's steps, fitted in order on one set of rows."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from numpy.linalg import LinAlgError

from parcelworth.dataset.dataset import MARKET, Array, Dataset, Reasons, Step, add_reasons
from parcelworth.estimators.base import Estimator


@dataclass(frozen=True)
class Pipeline:
    steps: list[Step]
    failures: dict[str, str] = field(default_factory=dict)  # why each dropped estimator was dropped

    @classmethod
    def fit(cls, steps: Sequence[Step], rows: Dataset, y: Array) -> tuple["Pipeline", Dataset]:
        pipeline = cls([])
        for step in deepcopy(steps):
            if isinstance(step, Estimator) and step.on in pipeline.failures:
                pipeline.failures[step.name] = f"it builds on {step.on}"
                continue
            try:
                rows = step.fit_transform(rows, y)
            except (LinAlgError, ArithmeticError) as error:
                # The other estimators still count. Any other error is a fault, and must be seen.
                if not isinstance(step, Estimator):
                    raise
                pipeline.failures[step.name] = f"{type(error).__name__}: {error}"
            else:
                pipeline.steps.append(step)
        return pipeline, rows

    @property
    def estimators(self) -> dict[str, Estimator]:
        return {step.name: step for step in self.steps if isinstance(step, Estimator)}

    def transform(self, rows: Dataset) -> Dataset:
        for step in self.steps:
            rows = step.transform(rows)
        return rows

    def pruned(self, members: Collection[str]) -> "Pipeline":
        """Without the estimators that these members can do without."""
        needed, kept = set(members), list[Step]()
        for step in reversed(self.steps):
            if not isinstance(step, Estimator):
                kept.append(step)
            elif step.name in needed or step.feeds_others:
                needed.add(step.on or step.name)
                kept.append(step)
        return Pipeline(kept[::-1])

    def reasons(
        self, rows: Dataset, weights: dict[str, float], exact: bool
    ) -> tuple[Dataset, Reasons]:
        """The transformed rows, and each column's part in the weighted sum of members."""
        estimators, pull = self.estimators, dict(weights)
        for name, estimator in reversed(estimators.items()):
            if estimator.on and name in pull:
                pull[estimator.on] = pull.get(estimator.on, 0.0) + pull[name]
        total: Reasons = {}
        for step in self.steps:
            rows = step.transform(rows)
            if isinstance(step, Estimator) and step.name in pull:
                add_reasons(total, step.reasons(rows, exact), pull[step.name])
        if MARKET in pull:  # the trend's index is an estimate too, which some estimators build on
            add_reasons(total, {MARKET: rows.estimates[MARKET]}, pull[MARKET])
        return rows, total
