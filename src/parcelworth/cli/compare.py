"""`compare`: the ladder, as a table."""

import json
from typing import Any

from parcelworth.cli.console import say
from parcelworth.cli.inputs import read_joined, reading
from parcelworth.cli.summary import score
from parcelworth.cli.terminal import progress_bars
from parcelworth.model.comparing import check_recipes, climb
from parcelworth.schema import Config
from parcelworth.training.workers import open_workers


def run_compare(
    train: str,
    config: Config,
    recipes: list[str],
    lookup: list[str],
    cluster: str | None,
    as_json: bool,
) -> None:
    check_recipes(config, recipes)
    with progress_bars() as progress, open_workers(cluster, progress) as workers:
        (cells,), notes = read_joined(config, train)
        with reading(train):
            ladder = climb(cells, config, workers, recipes, lookup)
    ladder["notes"] = notes + ladder["notes"]
    say(*json.dumps(ladder, indent=2).splitlines() if as_json else _lines(ladder))


def _lines(ladder: dict[str, Any]) -> list[str]:
    metric = ladder["metric"].upper()
    table = [("", metric, "gain", "median error", "seconds")]
    for rung in ladder["rungs"]:
        name = rung["name"] + " *" * rung.get("best_constant", False)
        gain = "" if rung["gain"] is None else f"{rung['gain']:+.1%}"
        figures = (score(ladder, rung), gain, f"{rung['mdape']:.1%}", f"{rung['seconds']:.2f}")
        table.append((name, *figures))
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        *ladder["notes"],
        *[""] * bool(ladder["notes"]),
        *("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in table),
        "",
        f"* The constant that suits {metric}. Gain is the fall in error from the rung before.",
        f"Every rung is scored on the same {ladder['rows']:,} rows, by fits that never saw them.",
    ]
