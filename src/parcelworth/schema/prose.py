"""Prose, such as listing remarks: how it is known, and which of its words a model may see."""

import polars as pl

from parcelworth.schema.profile import Profile
from parcelworth.schema.protected import ABOUT_PEOPLE, PERSONAL_NAMES

BREAK = "."  # stands for all that was struck out, so that no pair of words spans it
FEWEST_WORDS = 7
_NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|[a-z]+ty"
_STRUCK = (
    r"\S+@\S+|(?:https?://|www\.)\S+",
    # Whoever is to be called, or is given a title, is a person.
    r"\b(?:call|contact|text|email|ask for|agent|realtor|broker|listed by|courtesy of|owned by"
    r"|seller|owner"
    r"|mr|mrs|ms|dr)\b[.:]?(?: +\pL+){1,2}",
    r"\bsec(?:tion)?\.? ?8\b",
    rf"\b(?:{_NUMBERS})[ -]+(?:{_NUMBERS})\b|\b\d'?s\b|\b(?:\d|half a|a) ?(?:mil|lakhs?|crores?)\b",
    # Any figure but a single digit may be a price, and so may that beside a sign or a multiplier.
    r"[$€£]\s*\d\S*|\w*\d[\w.,]*\d\w*|\d\s*(?:k|m|mil|mio|million)\b",
    rf"\b(?:(?:{_NUMBERS})[ -]+)*(?:hundreds?|thousands?|millions?|grand)\b"
    rf"(?:[ -]+(?:{_NUMBERS})\b)*",
)


def is_prose(column: Profile) -> bool:
    if not column.is_text or column.levels < 0.5 * column.sample.count() or column.levels < 30:
        return False
    words = column.sample.drop_nulls().head(500).str.count_matches(r"\pL{2,}")
    return bool((words >= FEWEST_WORDS).sum() > len(words) / 2)


def words_in(cells: pl.Series) -> pl.Series:
    """Each cell's list of words, without prices, people's names or words for protected classes."""
    text = (
        cells.fill_null("").str.to_lowercase().str.replace_all(r"\bfamily ?(room|rm)", "familyroom")
    )
    for pattern in _STRUCK:
        text = text.str.replace_all(pattern, f" {BREAK} ")
    barred = pl.element().is_in(sorted(ABOUT_PEOPLE | PERSONAL_NAMES))
    words = text.str.extract_all(r"[\pL\d]+|\.")
    return words.list.eval(pl.when(barred).then(pl.lit(BREAK)).otherwise(pl.element()))
