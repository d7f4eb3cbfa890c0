"""A user's column as groups to report on."""

import polars as pl

from parcelworth.io import as_text, level_keys


def as_groups(cells: pl.Series) -> pl.Series:
    """One spelling for each level, as an enum in reading order: 9 comes before 10."""
    text = as_text(cells).alias("cell")
    cell, key = pl.col("cell"), level_keys(pl.col("cell"))
    spellings = (text.unique().to_frame().filter(key.is_not_null())).with_columns(
        label=cell.str.strip_chars().min().over(key)
    )
    order = spellings.select("label").unique()
    order = order.sort(pl.col("label").cast(pl.Float64, strict=False), "label", nulls_last=True)
    labels = text.replace_strict(
        spellings["cell"], spellings["label"], default=None, return_dtype=pl.String
    )
    return labels.cast(pl.Enum(order["label"])).alias(cells.name)
