"""Columns about people, which must have no say in a value. Names and cells are both evidence."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from types import SimpleNamespace

import numpy as np

from parcelworth.schema.names import tokens
from parcelworth.schema.survey import Profile, Profiles, rank_correlation


def _sets(lists: dict[str, str]) -> SimpleNamespace:
    return SimpleNamespace(**{key: frozenset(words.split()) for key, words in lists.items()})


_LISTS = tomllib.loads(files(__package__).joinpath("protected.toml").read_text(encoding="utf-8"))
_WORDS = _sets(_LISTS["words"])
_TRAITS = {label: _sets(lists) for label, lists in _LISTS["traits"].items()}
_IN_NAMES = frozenset().union(
    *(_WORDS.parties, _WORDS.groups, _WORDS.ages, _WORDS.contacts, _WORDS.things),
    *(_WORDS.plain, _WORDS.details, *(trait.names | trait.hints for trait in _TRAITS.values())),
)
_NAMES = "people's names or contact details"
_NAME_PART = re.compile(r"(?i)(first|middle|last|full|given|family)?[\W_]*name[\W\d_]*")
_MOST_LEVELS = 300  # the commonest are read
_ADULT_AGES = (17, 110)


@dataclass(frozen=True)
class Protection:
    """Why a column is kept out. The user may overrule a finding that is not `certain`."""

    about: str
    certain: bool = True

    def __str__(self) -> str:
        return self.about if self.certain else f"seems to hold {self.about}"


def find_protected(profiles: Profiles, keep: Collection[str] = ()) -> dict[str, Protection]:
    """The columns that may not be features, though the user asked to `keep` some."""
    built = [c for c in profiles.values() if c.words.has("built") and c.holds_years]
    found = {
        name: _by_name(column) or _by_cells(column) or _by_ages(column, built)
        for name, column in profiles.items()
    }
    return {name: why for name, why in found.items() if why and (why.certain or name not in keep)}


@lru_cache(maxsize=4096)
def _said(name: str) -> frozenset[str]:
    """The words of a name, with run-together ones such as `hhrace` taken apart."""
    words = (word for token in tokens(name) for word in _apart(token) or [token])
    return frozenset(word for word in words if not word.isdigit())


def _apart(token: str) -> list[str] | None:
    if token in _IN_NAMES:
        return [token]
    for cut in range(len(token) - 2, 1, -1) if len(token) <= 40 else ():
        if token[:cut] in _IN_NAMES and len(token[cut:]) > 1 and (rest := _apart(token[cut:])):
            return [token[:cut], *rest]
    return None


def _by_name(column: Profile) -> Protection | None:
    said = _said(column.name)
    # `own_garden` is about the property, and `own_addr` about its owner.
    party = said & _WORDS.parties - (set() if said & _WORDS.details or len(said) == 1 else {"own"})
    if said & _WORDS.things and not party:
        return None
    of_people, telling = party or said & _WORDS.groups, said - _WORDS.plain
    for label, trait in _TRAITS.items():
        alone = telling <= trait.hints and (len(telling) > 1 or not telling <= _WORDS.either_way)
        if said & trait.names or (said & trait.hints and (of_people or alone)):
            return Protection(label)
    if said & _WORDS.ages and of_people:
        return Protection("people's ages", certain=bool(party or said & {"hh", "hoh", "head"}))
    of_tenure = column.words.has("occupied type style class ratio")
    if party and not of_tenure and (column.is_text or column.words.has("id place")):
        return Protection(_NAMES)
    of_contact = column.is_text or column.words.has("place") or telling <= _WORDS.contacts
    if said & _WORDS.contacts and of_contact and not column.is_yes_no:
        return Protection(_NAMES)
    if column.is_text and (named := _NAME_PART.fullmatch(column.name)):
        return Protection(_NAMES, certain=bool(named[1]))  # a bare `name` may be the building's
    return None


def _by_cells(column: Profile) -> Protection | None:
    # A street, a school or a style may be called Baptist, Wilson or Irish.
    if not (column.is_text and column.levels) or column.words.has("place street block school"):
        return None
    counts = column.keys.drop_nulls().alias("level").value_counts(name="rows")
    commonest = counts.sort("rows", "level", descending=True)["level"].head(_MOST_LEVELS)
    if commonest.str.contains(r"^\S+@\S+\.\pL+$").sum() > len(commonest) / 2:
        return Protection(_NAMES)
    cells = [_words_of(level) for level in commonest]
    of_things = _said(column.name) & _WORDS.things
    return (None if of_things else _trait_in(cells, column)) or _names_in(cells)


def _words_of(cell: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", cell[:200])
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))


def _trait_in(cells: list[list[str]], column: Profile) -> Protection | None:
    """Many of the levels must speak of people, though of several classes, as exemptions do."""
    short = [set(cell) for cell in cells if len(cell) <= 5 and _WORDS.named_after.isdisjoint(cell)]
    telling = {k: sum(bool(cell & t.levels) for cell in short) for k, t in _TRAITS.items()}
    label = max(telling, key=telling.__getitem__)
    trait = _TRAITS[label]
    count = sum(telling.values())
    borne_out = sum(bool(cell & trait.shared and not cell & trait.levels) for cell in short)
    if count and count + borne_out >= 0.25 * len(cells):
        if column.words.has("style type") and borne_out > count:  # French, Spanish and American
            return None
        return Protection(label, certain=count > 1)
    levels = {" ".join(cell) for cell in cells} - {"u", "x", "o", "other", "unknown", "mixed"}
    if levels == {"m", "f"} and not column.words.has("built portion"):  # or masonry and frame
        return Protection("sex", certain=False)
    return Protection("race or colour", certain=False) if levels == {"white", "black"} else None


def _names_in(cells: list[list[str]]) -> Protection | None:
    def is_name(cell: list[str]) -> bool:
        personal = not (_WORDS.given_names.isdisjoint(cell) and _WORDS.surnames.isdisjoint(cell))
        plain = len(cell) <= 10 and _WORDS.named_after.isdisjoint(cell)
        return personal and plain and not cell[0][0].isdigit()

    names = list(filter(is_name, cells))
    if len(names) < max(2, 0.25 * len(cells)):
        return None
    return Protection(_NAMES, certain=sum(len(name) > 1 for name in names) > len(cells) / 2)


def _by_ages(column: Profile, built: list[Profile]) -> Protection | None:
    """A bare `age` is the building's, unless all are adults' and the year built says otherwise."""
    said = _said(column.name)
    if not (built and column.is_number and said & _WORDS.ages) or said & _WORDS.things:
        return None
    adult = np.all((column.known >= _ADULT_AGES[0]) & (column.known <= _ADULT_AGES[1]))
    unrelated = all(abs(rank_correlation(column, year)) < 0.3 for year in built)
    return Protection("people's ages", certain=False) if adult and unrelated else None
