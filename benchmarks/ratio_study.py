"""Time and peak memory of a ratio study with intervals, beside assesspy's.

    python benchmarks/ratio_study.py [--no-peer]

Each is timed as a whole command, from start-up to printed figures. assesspy runs in the peers'
environment, with its default number of resamples. It has intervals for COD, PRD and PRB only.
"""

import argparse
import sys
from pathlib import Path

import cases
from accuracy import peers_python
from measure import measure

SALES = cases.DATA / "ratio/cook_2015_2019.csv.gz"
VALUE, PRICE = "ASSESSED_VALUE", "SALE_PRICE"

PEER = """
import sys
import assesspy
import pandas

file, value, price = sys.argv[1:]
sales = pandas.read_csv(file).query(f"{value} > 0 and {price} > 0").reset_index()
pair = sales[value], sales[price]
print((pair[0] / pair[1]).median())
print(assesspy.cod(*pair), assesspy.prd(*pair), assesspy.prb(*pair), assesspy.mki(*pair))
for interval in (assesspy.cod_ci, assesspy.prd_ci, assesspy.prb_ci):
    print(interval(*pair, alpha=0.1))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()

    command = Path(sys.executable).with_name("parcelworth")
    ours = measure([command, "study", SALES, "--value", VALUE, "--price", PRICE, "--json"])
    print(f"parcelworth {ours.seconds:8.1f} s {ours.megabytes:6.0f} MB", flush=True)
    if not options.no_peer:
        peer = measure([peers_python(), "-c", PEER, SALES, VALUE, PRICE])
        print(f"assesspy    {peer.seconds:8.1f} s {peer.megabytes:6.0f} MB")
        print(f"assesspy takes {peer.seconds / ours.seconds:.1f} times as long")


if __name__ == "__main__":
    main()
