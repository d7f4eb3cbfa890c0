"""`inspect`: a first look at a file."""

import json
import sys
from dataclasses import asdict

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from parcelworth.cli.inputs import read_joined, reading
from parcelworth.cli.terminal import printable, say
from parcelworth.schema import ColumnReport, Config, Role, find_long_form, inspect_columns


def run_inspect(source: str, config: Config, as_json: bool) -> None:
    (cells,), notes = read_joined(config, source)
    with reading(source):
        if long_form := find_long_form(cells, config):
            cells = long_form.widen(cells)
            config = config.model_copy(update={"target": long_form.target})
            notes.append(f"The file has a row for each {long_form.year}; here it is made wide.")
        columns = inspect_columns(cells, config)
    if as_json:
        found = {"rows": len(cells), "columns": [asdict(c) for c in columns], "notes": notes}
        say(*json.dumps(found, indent=2).splitlines())
        return
    table = Table("column", "read as", "role", "missing", "examples", box=SIMPLE_HEAD)
    for column in columns:
        examples = printable(" | ".join(column.examples))
        cells_shown = (column.reading.kind, _role(column), f"{column.missing:.0%}", examples)
        table.add_row(printable(column.name), *cells_shown)
    Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)
    say(f"{len(cells):,} rows, {len(columns)} columns.", *notes)
    say(*(f"Left out: {column.name}: {column.why}" for column in columns if column.why))
    if not config.target:
        say("Add --target COL to check for columns that give the price away.")


def _role(column: ColumnReport) -> str:
    meaning = f" ({column.meaning})" if column.meaning and column.role != Role.UNUSED else ""
    return f"{column.role}{meaning}".replace("_", " ")
