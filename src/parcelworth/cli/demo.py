"""`demo`: a simulated town through the whole job."""

from pathlib import Path

from parcelworth.cli.console import say
from parcelworth.cli.value import claim_folder, run_value
from parcelworth.schema import Config
from parcelworth.simulate import simulate_sales, write_sales

SALES = 4000


def run_demo(out: Path) -> None:
    config = Config(target="sale_price")
    claim_folder(out, config)
    town, data = simulate_sales(SALES), out / "simulated-town"
    write_sales(town, data)
    say(f"A SIMULATED town: {SALES:,} sales and {len(town.parcels):,} parcels, in {data}.", "")
    run_value(str(data / "sales.csv"), str(data / "parcels.csv"), config, out)
