"""A file's style, written into its cells before they are parted from the evidence for it.

Once files are stacked or joined, or one is cut into batches, `1.200` can no longer be settled by
the rest of its own file. Such cells are rewritten in a form that has one reading.
"""

from dataclasses import dataclass, field

import polars as pl

from parcelworth.io.kinds import recognise
from parcelworth.io.names import columns_of
from parcelworth.io.options import ReadOptions
from parcelworth.io.parsed import FEW, Parsed, ParsedDates, ParsedNumbers, agreed

_MARKED = r"^\W*[0-9][0-9 ']*[-.,/][0-9]"


@dataclass
class Style:
    """What one file has shown so far of how it writes numbers and dates."""

    options: ReadOptions
    shown: dict[tuple[type[Parsed], str], set[int]] = field(default_factory=dict)

    def observe(self, cells: pl.DataFrame) -> dict[str, Parsed]:
        """Take in the evidence, and return the columns that have cells with two readings."""
        doubtful = {}
        for name, column in columns_of(cells).items():
            if column.dtype in (pl.String, pl.Enum) and _has_marks(column):
                parsed = recognise(column)[1]
                if parsed is not None:
                    self.shown.setdefault((type(parsed), name), set()).update(parsed.styles)
                    if parsed.twofold:
                        doubtful[name] = parsed
        return doubtful

    def carry_into(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch, settled by the earlier ones wherever it cannot settle itself."""
        own = Style(self.options)
        doubtful = own.observe(batch)
        for column, styles in own.shown.items():
            self.shown.setdefault(column, set()).update(styles)
        unsettled = {name: p for name, p in doubtful.items() if own.of_column(name, p) is None}
        return self.pin(batch, unsettled)

    def of_table(self, parser: type[Parsed]) -> set[int]:
        return {style for (of, _), styles in self.shown.items() if of is parser for style in styles}

    def of_column(self, name: str, parsed: Parsed) -> int | None:
        """None leaves the cells as they are, for the user's word or the model to settle."""
        stated = self.options.day_first if isinstance(parsed, ParsedDates) else self.options.decimal
        alone = self.options.for_model or stated is not None
        return agreed(
            self.shown[type(parsed), name] or ([] if alone else self.of_table(type(parsed)))
        )

    def pin(self, cells: pl.DataFrame, doubtful: dict[str, Parsed]) -> pl.DataFrame:
        columns = columns_of(cells)
        for name, parsed in doubtful.items():
            if (style := self.of_column(name, parsed)) is not None:
                columns[name] = parsed.spelt_out(style)
        return pl.DataFrame(columns)


def settle_styles(tables: list[pl.DataFrame], options: ReadOptions) -> list[pl.DataFrame]:
    """The tables as they are if they share one style; else each settled by its own evidence."""
    styles = [Style(options) for _ in tables]
    ambiguities = [style.observe(table) for style, table in zip(styles, tables, strict=True)]
    disputed = [
        parser
        for parser in (ParsedNumbers, ParsedDates)
        if len(set().union(*(style.of_table(parser) for style in styles))) > 1
    ]
    return [
        style.pin(table, {name: p for name, p in doubtful.items() if type(p) in disputed})
        for style, table, doubtful in zip(styles, tables, ambiguities, strict=True)
    ]


def _has_marks(column: pl.Series) -> bool:
    text = column.cast(pl.String)
    if text.head(FEW).str.contains(_MARKED).any():
        return True
    return bool(text.str.contains_any([".", ",", "/"]).any())
