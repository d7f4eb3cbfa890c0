"""TF-IDF vectors of the words and word pairs in a column of prose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import Array
from parcelworth.schema.prose import BREAK, words_in

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEWEST_ROWS = 5  # a rarer term says little, and may be someone's name
MOST_TERMS = 40_000
MOST_ROWS = 50_000


@dataclass(frozen=True)
class Tfidf:
    terms: pl.Series  # sorted
    weights: Array  # inverse document frequencies

    @classmethod
    def fit(cls, cells: pl.Series) -> "Tfidf":
        cells = cells.drop_nulls().unique().sort()
        cells = cells.gather_every(1 + len(cells) // MOST_ROWS)
        counts = _terms(cells).group_by("term").len().filter(pl.col("len") >= FEWEST_ROWS)
        kept = counts.top_k(MOST_TERMS, by=["len", "term"]).sort("term")
        return cls(kept["term"], 1 + np.log(len(cells) / kept["len"].to_numpy()))

    def transform(self, cells: pl.Series) -> "csr_array":
        """Shape (rows, terms). A row has length one, or none if it has no known term."""
        from scipy.sparse import csr_array

        found = _terms(cells).join(self.terms.to_frame().with_row_index("column"), on="term")
        row, column, count = found.sort("row", "column")["row", "column", "count"].to_numpy().T
        values = (1 + np.log(count)) * self.weights[column]
        values /= np.sqrt(np.bincount(row, values**2, len(cells)))[row]
        return csr_array((values, (row, column)), (len(cells), len(self.terms)))

    def known_words(self, cells: pl.Series) -> pl.Series:
        """Text that gives the same vectors, and holds nothing else: what a model may keep."""
        known = pl.element().is_in(self.terms.implode())
        words = words_in(cells).list.eval(
            pl.when(known).then(pl.element()).otherwise(pl.lit(BREAK))
        )
        return words.list.join(" ")


def _terms(cells: pl.Series) -> pl.DataFrame:
    """How often each row has each term."""
    words = words_in(cells).to_frame("term").with_row_index("row").explode("term")
    follows = (pl.col("row").shift(-1) == pl.col("row")) & (pl.col("term").shift(-1) != BREAK)
    pairs = words.with_columns(
        pl.when(follows, pl.col("term") != BREAK).then(
            pl.col("term") + " " + pl.col("term").shift(-1)
        )
    )
    terms = pl.concat([words, pairs]).filter(pl.col("term") != BREAK)
    return terms.group_by("row", "term").len("count")
