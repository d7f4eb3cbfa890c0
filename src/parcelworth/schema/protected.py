"""Columns about people, which must have no say in a value."""

import re

from parcelworth.schema.names import Words
from parcelworth.schema.survey import Profile

_PROTECTED_LEVELS = (
    {"male", "female"},
    {"white", "black", "hispanic", "latino", "asian", "african american", "caucasian"},
    {"christian", "catholic", "protestant", "muslim", "jewish", "hindu", "buddhist"},
)
_PAINT = {"white", "black"}
_PERSONAL_NAME = re.compile(r"(?i)(first|middle|last|full|given|family|mail)?[\W_]*name[\W\d_]*")
_TRAIT = "race, ethnicity, religion or sex"
_PERSON = "about a person"


def why_protected(column: Profile) -> str:
    """Why a column may never be a feature, or "" if it may."""
    name = column.words
    if _names_trait(name):
        return _TRAIT
    if column.is_text and column.levels <= 20:
        for levels in _PROTECTED_LEVELS:
            found = levels.intersection(column.keys.drop_nulls().unique())
            if len(found) >= 2 and found != _PAINT and not name.has("place street school"):
                return _TRAIT
    a_name = _PERSONAL_NAME.fullmatch(column.name) and column.is_text
    a_person = name.has("person") and not name.has("occupied type style class ratio")
    if a_name or (a_person and (column.is_text or name.has("id place"))):
        return _PERSON
    return ""


def _names_trait(name: Words) -> bool:
    """Whether a name speaks of race, ethnicity, religion or sex."""
    counted = name.has("ratio population number person tract place total") or len(name) == 1
    return (name.has("race") and not name.has("dist nearby")) or (name.has("colour") and counted)
