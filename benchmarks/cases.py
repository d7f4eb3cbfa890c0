"""The benchmark cases, and harder variants of them that no setting was tuned on.

A variant is named `case:change`, where change is a number of training rows, `no-coordinates`,
`no-dates`, `blanked` (a third of the cells emptied) or `nameless` (columns named c1, c2, ...).
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

DATA = Path(os.environ.get("PARCELWORTH_DATA", Path(__file__).parents[2] / "shared/data"))
WORK = Path(__file__).parent / ".work"

SALES = ["ames", "roai", "king_county", "lucas", "singapore"]
SALES += ["melbourne", "sydney", "sao_paulo", "remarks"]
ROLLS = ["dewitt", "saanich", "simulated_roll"]
VARIANTS = [
    *(f"{case}:{rows}" for case in ("ames", "roai") for rows in (100, 500)),
    *(f"{case}:{rows}" for case in SALES[2:5] for rows in (100, 500, 5000)),
    *(f"{case}:{change}" for case in SALES[2:4] for change in ("no-coordinates", "no-dates")),
    *(f"{case}:blanked" for case in SALES[:4]),
]
SLOW_VARIANTS = [f"singapore:{change}" for change in ("no-coordinates", "no-dates", "blanked")]


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def facts(self):
        return json.loads((self.folder / "case.json").read_text())

    def file(self, part):
        return next(self.folder.glob(f"{part}.csv*"))

    @property
    def answers(self):
        return pl.read_csv(self.file("answers"), infer_schema_length=None)[:, -1].to_numpy()

    def error(self, values):
        answers, metric = self.answers.astype(float), self.facts["metric"]
        values = np.nan_to_num(values, nan=np.nanmedian(values))  # a row left unvalued still counts
        if metric == "rmsle":
            values, answers = np.log1p(np.maximum(values, 0)), np.log1p(answers)
        miss = values - answers
        return float(np.abs(miss).mean() if metric == "mae" else np.sqrt((miss**2).mean()))


def find(name):
    if Path(name, "case.json").exists():
        return Case(Path(name))
    base, _, change = name.partition(":")
    case = Case(DATA / "cases" / base)
    return vary(case, change, WORK / "cases" / f"{base}-{change}") if change else case


def vary(case, change, folder):
    facts, rng = case.facts, np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("train", "test", "answers"):
        table = pl.read_csv(case.file(part), infer_schema=False)
        if change.isdigit() and part == "train":
            table = table[np.sort(rng.permutation(len(table))[: int(change)])]
        elif change == "no-coordinates":
            table = table.drop("lat", "lon", "long", "latitude", "longitude", strict=False)
        elif change == "no-dates":
            table = table.drop(facts["date"], strict=False)
        elif change == "nameless":
            given = pl.read_csv(case.file("train"), n_rows=0).drop(facts["target"]).columns
            table = table.rename({name: f"c{j}" for j, name in enumerate(given, 1)}, strict=False)
        elif change == "blanked":
            table = table.with_columns(
                pl.when(pl.Series(rng.random(len(table)) > 1 / 3)).then(name)
                for name in table.columns
                if name not in (facts["target"], facts.get("id"), facts.get("date"))
            )
        table.write_csv(folder / f"{part}.csv")
    (folder / "case.json").write_text(json.dumps(facts))
    return Case(folder)
