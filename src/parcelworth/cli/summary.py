"""The few lines that end a run."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from parcelworth.cli.terminal import money
from parcelworth.model.model import Model
from parcelworth.schema import Role
from parcelworth.training.workers import Progress


@dataclass
class Tally:
    """Counts rows on their way in and out."""

    model: Model
    progress: Progress
    total: int = 0  # if it is known
    rows: int = 0
    flagged: int = 0
    refused: int = 0
    undated: bool = False

    def given(self, cells: pl.DataFrame) -> pl.DataFrame:
        dates = {c.name.lower() for c in self.model.schema.named(Role.DATE, Role.SALE_YEAR)}
        full = {column.name.lower() for column in cells if not column.has_nulls()}
        self.undated |= not dates & full
        return cells

    def valued(self, values: pl.DataFrame) -> pl.DataFrame:
        self.rows += len(values)
        self.flagged += values["flags"].count()
        self.refused += values["value"].null_count()
        self.progress("Valuing", self.rows, self.total)
        return values

    def lines(self) -> list[str]:
        intake, valued = self.model.intake, self.rows - self.refused
        line = f"Valued {valued:,} {'property' if valued == 1 else 'properties'}"
        if intake.all_as_of and not intake.forecast:
            line += f" as of {intake.as_of}"
        if flagged := self.flagged - self.refused:
            line += f", {flagged:,} of them flagged"
        if self.refused:
            line += f". {self.refused:,} more could not be valued: see the flags column"
        if intake.as_of and self.undated and not intake.all_as_of:
            return [
                f"{line}.",
                f"Parcels with no date are valued as of the last sale, {intake.as_of}.",
            ]
        return [f"{line}."]


def score(facts: dict[str, Any], errors: dict[str, Any]) -> str:
    metric = facts["metric"]
    return f"{errors[metric]:.4f}" if metric == "rmsle" else money(errors[metric])


def scores(facts: dict[str, Any]) -> list[str]:
    metric, validation = facts["metric"], facts["validation"]
    tried = {"On rows it never saw": validation}
    if facts["kind"] == "forecast":
        tried = {f"Backtest on {validation.get('from', 'earlier years')[:4]}": validation}
    if later := facts.get("later_sales"):
        tried[f"Forecasting sales from {later['from']}"] = later
    if with_excluded := facts.get("with_excluded"):
        tried["Counting the rows left out"] = with_excluded
    if simple := min(facts["baselines"], key=lambda rung: rung[metric], default=None):
        tried[f"Best simple baseline ({simple['name']})"] = simple
    width = max(map(len, tried))
    lines = [f"{'':{width}}  {metric.upper():>10}  median error"]
    for label, errors in tried.items():
        lines.append(f"{label:{width}}  {score(facts, errors):>10}  {errors['mdape']:>12.1%}")
    lines.append(f"The 90% ranges held {facts['intervals']['coverage']:.1%} of unseen rows.")
    if simple and simple[metric] < validation[metric]:
        lines.append("The simple baseline did better than the model: use these values with care.")
    return lines + (
        [f"Formula: {facts['target']} ≈ {facts['formula']}"] if facts["formula"] else []
    )


def exclusions(facts: dict[str, Any]) -> list[str]:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in facts["excluded"].items())
    total = sum(facts["excluded"].values())
    return [f"Not trained on {total:,} of {facts['rows']:,} rows: {counts}."] if total else []
