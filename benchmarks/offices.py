"""Files as offices keep them, each run with only its target, against the best simple baseline.

python benchmarks/offices.py
"""

import json

import cases
import numpy as np
import polars as pl
from measure import PARCELWORTH, measure

from parcelworth import Valuer, read_table

FILES = cases.DATA / "files"
RUNS = {
    "nyc_bronx.xlsx": "SALE PRICE",
    "milwaukee_*.csv": "Sale_price",
    "france_dvf.txt": "Valeur fonciere",
    "calgary_long.csv.gz": "ASSESSED_VALUE_2023",
}


def run(name, target):
    out = cases.WORK / "runs" / name[:6]
    measure([*PARCELWORTH, "value", FILES / name, "--target", target, "--out", out])
    facts = json.loads((out / "metrics.json").read_text())
    simple = min(facts["baselines"], key=lambda rung: rung["rmsle"])
    scores = (f"{s['rmsle']:.3f}, {s['mdape']:.1%}" for s in (facts["validation"], simple))
    print("|", name, "|", facts["rows"], facts["excluded"], "|", " | ".join(scores), simple["name"])


def hidden_values():
    """Calgary's last year, with a random 40% of it hidden."""
    long, year, value = (
        read_table(FILES / "calgary_long.csv.gz"),
        pl.col("ROLL_YEAR"),
        pl.col("ASSESSED_VALUE"),
    )
    hide = (year == 2022) & pl.Series(np.random.default_rng(0).random(len(long)) < 0.4)
    shown = long.with_columns(pl.when(~hide).then(value))
    found = Valuer("mae").fit(shown, "ASSESSED_VALUE").appraise(shown).cast({"ROLL_NUMBER": int})
    before = long.filter(year == 2021).select("ROLL_NUMBER", before=value)
    pairs = long.with_columns(hidden=hide).filter(year == 2022).join(before, on="ROLL_NUMBER")
    growth = pairs.filter(~pl.col("hidden")).select((value / pl.col("before")).median()).item()
    hidden = pairs.filter("hidden").join(found, on="ROLL_NUMBER")
    for label, guess in (
        ("parcelworth", pl.col("value")),
        ("median growth", pl.col("before") * growth),
    ):
        miss = hidden.select((guess - value).abs().mean()).item()
        print(f"Calgary, 40% hidden, {label}: MAE {miss:,.0f}")


if __name__ == "__main__":
    for name, target in RUNS.items():
        run(name, target)
    hidden_values()
