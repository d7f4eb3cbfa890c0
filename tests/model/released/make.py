"""Write the models of the current format that later releases must keep opening.

python tests/model/released/make.py
"""

from pathlib import Path

from parcelworth import Valuer, simulate_roll, simulate_sales, write_table
from parcelworth.model.file import FORMAT

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    folder.mkdir()  # never over a released one
    town, roll = simulate_sales(90, bad_records=False), simulate_roll(300).files
    sales, train, test = town.sales, roll["train.csv.gz"], roll["test.csv.gz"]
    history = ("acct", "neighborhood", "^assessed_201[5-8]$")
    runs = {
        "sales": ({"effort": "best"}, sales, "sale_price", town.parcels),
        "roll": ({}, train, "TARGET", test),
        "forecast": ({}, train.select(history), "assessed_2019", test.select(history)),
        "products-boost": ({"recipe": "products-boost"}, sales, "sale_price", town.parcels),
        "roll-stack": ({"recipe": "roll-stack", "effort": "quick"}, train, "TARGET", test),
    }
    for name, (settings, table, target, parcels) in runs.items():
        valuer = Valuer(cv=2, **settings).fit(table, target)
        valuer.save(folder / f"simulated-{name}.pw")
        write_table(parcels[:8], folder / f"simulated-{name}.csv")
        write_table(valuer.appraise(parcels[:8]), folder / f"simulated-{name}.values.csv")
