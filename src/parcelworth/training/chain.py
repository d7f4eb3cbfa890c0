"""A recipe's steps, fitted in order on one set of rows."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from numpy.linalg import LinAlgError

from parcelworth.features.rows import MARKET, Array, Reasons, Rows, Step, add_reasons
from parcelworth.learners.learner import Learner


@dataclass(frozen=True)
class Chain:
    steps: list[Step]
    failures: dict[str, str] = field(default_factory=dict)  # why each dropped learner was dropped

    @classmethod
    def fit(cls, steps: Sequence[Step], rows: Rows, y: Array) -> tuple["Chain", Rows]:
        chain = cls([])
        for step in deepcopy(steps):
            if isinstance(step, Learner) and step.on in chain.failures:
                chain.failures[step.name] = f"it builds on {step.on}"
                continue
            try:
                rows = step.fit_transform(rows, y)
            except (LinAlgError, ArithmeticError) as error:
                # The other learners still count. Any other error is a fault, and must be seen.
                if not isinstance(step, Learner):
                    raise
                chain.failures[step.name] = f"{type(error).__name__}: {error}"
            else:
                chain.steps.append(step)
        return chain, rows

    @property
    def learners(self) -> dict[str, Learner]:
        return {step.name: step for step in self.steps if isinstance(step, Learner)}

    def transform(self, rows: Rows) -> Rows:
        for step in self.steps:
            rows = step.transform(rows)
        return rows

    def pruned(self, members: Collection[str]) -> "Chain":
        """Without the learners that these members can do without."""
        needed, kept = set(members), list[Step]()
        for step in reversed(self.steps):
            if not isinstance(step, Learner):
                kept.append(step)
            elif step.name in needed or step.feeds_others:
                needed.add(step.on or step.name)
                kept.append(step)
        return Chain(kept[::-1])

    def reasons(self, rows: Rows, weights: dict[str, float], exact: bool) -> tuple[Rows, Reasons]:
        """The transformed rows, and each column's part in the weighted sum of members."""
        learners, pull = self.learners, dict(weights)
        for name, learner in reversed(learners.items()):
            if learner.on and name in pull:
                pull[learner.on] = pull.get(learner.on, 0.0) + pull[name]
        total: Reasons = {}
        for step in self.steps:
            rows = step.transform(rows)
            if isinstance(step, Learner) and step.name in pull:
                add_reasons(total, step.reasons(rows, exact), pull[step.name])
        if MARKET in pull:  # the trend's index is an estimate too, which some learners build on
            add_reasons(total, {MARKET: rows.estimates[MARKET]}, pull[MARKET])
        return rows, total
