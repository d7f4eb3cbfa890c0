"""Error, time and peak memory of parcelworth and its peers, side by side.

    python benchmarks/accuracy.py [CASE ...] [--peers autogluon,catboost,change] [--rerun-peers]

CASE is a name, a variant (see cases.py), a folder, or `sales`, `rolls`, `variants`, `nameless`.
Peers' figures are kept between runs; their environment is made on first use.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import cases
import numpy as np
import polars as pl
from measure import PARCELWORTH, measure

HERE = Path(__file__).parent
GROUPS = {
    "sales": cases.SALES,
    "rolls": cases.ROLLS,
    "variants": cases.VARIANTS,
    "nameless": [f"{name}:nameless" for name in cases.SALES],
    "slow-variants": cases.SLOW_VARIANTS,
}


def peers_python():
    python = cases.WORK / "peers/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        requirements = HERE / "peers-requirements.txt"
        subprocess.run([python, "-m", "pip", "install", "-qr", requirements], check=True)
    return python


def figures(case, command, values_file):
    cost = measure(command)
    values = pl.read_csv(values_file, infer_schema_length=None)["value"].to_numpy()
    return {"error": case.error(values), "seconds": cost.seconds, "megabytes": cost.megabytes}


def run_product(case, effort):
    out, facts = cases.WORK / "runs" / case.folder.name, case.facts
    command = [*PARCELWORTH, "value", case.file("train"), case.file("test")]
    command += ["--target", facts["target"], "--metric", facts["metric"], "--effort", effort]
    command += ["--join", case.folder / facts["join"]] if "join" in facts else []
    result = figures(case, [*command, "--out", out], out / "values.csv")
    return result | calibration(pl.read_csv(out / "values.csv", infer_schema_length=None), case)


def calibration(values, case):
    """Coverage of the 90% intervals, and the gap between confidence and what happened."""
    answers = case.answers.astype(float)
    value, low, high, sure = (values[c].to_numpy() for c in ("value", "low", "high", "confidence"))
    covered = (low <= answers) & (answers <= high)
    close = np.abs(value - answers) <= 0.1 * answers

    def fifths(by):
        return np.array_split(np.argsort(by, kind="stable"), 5)

    gaps = [sure[rows].mean() - close[rows].mean() for rows in fifths(sure)]
    return {
        "coverage": covered.mean(),
        "worst fifth": min(covered[rows].mean() for rows in fifths(value)),
        "confidence gap": max(gaps, key=abs),
    }


def run_peer(peer, case, rerun):
    kept = cases.WORK / "kept" / f"{peer}-{case.folder.name}.json"
    if rerun or not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        values = kept.with_suffix(".csv")
        command = [peers_python(), HERE / "peers.py", peer, case.folder, values]
        kept.write_text(json.dumps(figures(case, command, values)))
    return json.loads(kept.read_text())


def row(case, tool, result):
    error = f"{result['error']:,.4f}" if result["error"] < 10 else f"{result['error']:,.1f}"
    shares = [f"{result[k]:.1%}" if k in result else "" for k in SHARES]
    cells = [case, tool, error, f"{result['seconds']:.1f}", f"{result['megabytes']:,.0f}", *shares]
    return "| " + " | ".join(cells) + " |"


SHARES = ("coverage", "worst fifth", "confidence gap")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["sales", "rolls"])
    parser.add_argument("--peers", default="autogluon,catboost,change")
    parser.add_argument("--efforts", default="standard")
    parser.add_argument("--rerun-peers", action="store_true")
    options = parser.parse_args()
    print("| case | tool | error | seconds | peak MB |", " | ".join(SHARES), "|")
    print("|---" * 8 + "|")
    for name in (name for word in options.cases for name in GROUPS.get(word, [word])):
        case = cases.find(name)
        for effort in filter(None, options.efforts.split(",")):
            print(row(name, f"parcelworth {effort}", run_product(case, effort)), flush=True)
        for peer in filter(None, options.peers.split(",")):
            if peer != "change" or "previous" in case.facts:
                print(row(name, peer, run_peer(peer, case, options.rerun_peers)), flush=True)


if __name__ == "__main__":
    main()
