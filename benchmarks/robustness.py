"""What bad records in training, and parcels without dates, do to the values.

    python benchmarks/robustness.py

Uses the model that `accuracy.py singapore` saved.
"""

import cases
import numpy as np
import polars as pl

from parcelworth import Valuer, load, read_table


def spoiled(sales, rng):
    """5% token prices, 1% digit slips, and 150 deeds that each cover three neighbouring parcels."""
    sales = sales.sort("id")
    price, day = sales["price"].to_numpy().astype(float), sales["date"].to_numpy().copy()
    for first in rng.choice(len(sales) // 3, 150, replace=False) * 3:
        deed = slice(first, first + 3)
        price[deed], day[deed] = price[deed].sum(), day[first]
    draw = rng.random(len(sales))
    price = np.where(draw < 0.05, rng.choice([0, 1, 10, 100], len(sales)), price)
    price = np.where(draw > 0.99, price * rng.choice([0.01, 0.1, 10, 100], len(sales)), price)
    return sales.with_columns(price=price, date=day)


def planted_faults():
    case = cases.find("king_county")
    sales, test = read_table(case.file("train")), read_table(case.file("test"))
    clean, dirty = (
        case.error(Valuer().fit(table, "price", parcels=test).predict(test))
        for table in (sales, spoiled(sales, np.random.default_rng(0)))
    )
    print(f"king_county: clean {clean:.4f}, spoiled {dirty:.4f} ({dirty / clean - 1:+.1%})")


def undated_parcels():
    case, valuer = cases.find("singapore"), load(cases.WORK / "runs/singapore/model.pw")
    sales, test = read_table(case.file("train")), read_table(case.file("test"))
    undated = valuer.predict(test.drop("month"))
    for label, month in (("last", sales["month"].max()), ("middle", sales["month"].median())):
        dated = valuer.predict(test.with_columns(month=pl.lit(month).cast(pl.Date)))
        print(f"singapore, undated against the {label} month: {np.mean(undated / dated) - 1:+.1%}")


if __name__ == "__main__":
    planted_faults()
    undated_parcels()
