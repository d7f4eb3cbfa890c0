"""`inspect`: a first look at a file."""

import io
import json
import shutil
import sys
from dataclasses import asdict

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from parcelworth.cli.console import printable, say
from parcelworth.cli.inputs import read_joined, reading
from parcelworth.schema import ColumnReport, Config, Role, inspect_columns
from parcelworth.schema.arrangement import arrange


def run_inspect(source: str, config: Config, as_json: bool) -> None:
    (cells,), notes = read_joined(config, source)
    with reading(source):
        arranged = arrange(cells, config)
        cells = arranged.cells
        columns = inspect_columns(cells, config.model_copy(update={"target": arranged.learned}))
    if arranged.long_form:
        notes.append(
            f"The file has a row for each {arranged.long_form.year}; here it is made wide."
        )
    if arranged.is_forecast:
        notes.append(
            f"No parcel has {arranged.target} yet. It will be forecast, "
            f"as {arranged.learned} is here from the years before it."
        )
    if as_json:
        found = {"rows": len(cells), "columns": [asdict(c) for c in columns], "notes": notes}
        say(*json.dumps(found, indent=2).splitlines())
        return
    table = Table("column", "read as", "role", "missing", "examples", box=SIMPLE_HEAD)
    for column in columns:
        examples = printable(" | ".join(column.examples))
        cells_shown = (column.reading.kind, _role(column), f"{column.missing:.0%}", examples)
        table.add_row(printable(column.name), *cells_shown)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    drawn = io.StringIO()
    Console(file=drawn, markup=False, highlight=False, emoji=False, width=width).print(table)
    say(*(line.rstrip() for line in drawn.getvalue().splitlines()))
    say(f"{len(cells):,} rows, {len(columns)} columns.", *notes)
    say(*(f"Left out: {column.name}: {column.why}" for column in columns if column.why))
    if not config.target:
        say("Add --target COL to check for columns that give the price away.")


def _role(column: ColumnReport) -> str:
    meaning = f" ({column.meaning})" if column.meaning and column.role != Role.UNUSED else ""
    return f"{column.role}{meaning}".replace("_", " ")
