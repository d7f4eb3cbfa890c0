"""The review workbook: the most doubtful values, for staff to work through."""

from io import BytesIO
from pathlib import Path

import polars as pl

from parcelworth.report.formats import decimals_for

ABOUT = {
    "row": "The property's row in values.csv, from 1.",
    "low, high": "The 90% range.",
    "confidence": "The chance that the value is within 10% of the actual figure.",
    "fsd": "The forecast standard deviation: the usual size of the error, as a share.",
    "flags": "Why the value needs a look, or why there is none.",
    "reason, amount": "The columns that move the value most from a typical one, and by how much.",
}
WIDTHS = {"row": 9, "id": 20, "address": 28, "flags": 48, "reason": 20}


def write_workbook(review: pl.DataFrame, total: int, simulated: bool, path: Path) -> None:
    """`review` holds the most doubtful of `total` properties, in order."""
    from xlsxwriter import Workbook

    decimals = decimals_for(review.select(pl.col("value").median().fill_null(0)).item())
    money = "#,##0" + ("." + "0" * decimals if decimals else "")
    spelling = dict.fromkeys(("value", "low", "high"), money)
    spelling |= {"amount": f"+{money};-{money};0", "confidence": "0%", "fsd": "0.000"}
    summary = (
        f"The {len(review):,} most doubtful of {total:,} properties: those with no value, then "
        "those with the lowest confidence. values.csv has them all."
    )
    about = (
        ({"SIMULATED": "These are not real properties."} if simulated else {})
        | {"Review": summary}
        | ABOUT
    )

    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#17557f"})
        sheet = book.add_worksheet("Review (SIMULATED)" if simulated else "Review")
        for position, column in enumerate(review):
            kind = column.name.partition("_")[0]
            style = book.add_format({"num_format": spelling.get(kind, "General")})
            sheet.set_column(position, position, WIDTHS.get(kind, 13), style)
            sheet.write_string(0, position, column.name, heading)
            # Plain `write` would turn some text into formulas and links.
            write = sheet.write_string if column.dtype == pl.String else sheet.write_number
            for row, cell in enumerate(column, 1):
                if cell is not None:
                    write(row, position, cell)
        sheet.freeze_panes(1, 2)
        sheet.autofilter(0, 0, len(review), review.width - 1)

        notes = book.add_worksheet("About")
        notes.set_column(0, 0, 16, book.add_format({"bold": True}))
        notes.set_column(1, 1, 120)
        for row, line in enumerate(about.items()):
            notes.write_row(row, 0, line)
    path.write_bytes(content.getvalue())
