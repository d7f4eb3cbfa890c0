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
from parcelworth.schema.profile import Profile, Profiles, rank_correlation


def _sets(lists: dict[str, str]) -> SimpleNamespace:
    return SimpleNamespace(**{key: frozenset(words.split()) for key, words in lists.items()})


_LISTS = tomllib.loads(files(__package__).joinpath("protected.toml").read_text(encoding="utf-8"))
_WORDS = _sets(_LISTS["words"])
_TRAITS = {label: _sets(lists) for label, lists in _LISTS["traits"].items()}
_IN_NAMES = frozenset().union(
    *(_WORDS.parties, _WORDS.groups, _WORDS.ages, _WORDS.contacts, _WORDS.things, _WORDS.buildings),
    *(
        _WORDS.plain,
        _WORDS.details,
        *(trait.names | trait.hints for trait in _TRAITS.values()),
    ),
)
_IN_CELLS = frozenset().union(*(trait.levels | trait.shared for trait in _TRAITS.values()))
_FILLERS = _WORDS.plain | _WORDS.groups | {"hs"}
PERSONAL_NAMES = _WORDS.given_names | _WORDS.surnames
# In prose, no context says what a word is about, so every doubtful one goes.
ABOUT_PEOPLE = _IN_CELLS.union(
    _WORDS.in_prose, *(trait.names | trait.hints for trait in _TRAITS.values())
)
_FEW_LEVELS = 8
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
        name: max(
            filter(None, (_by_name(column), _by_cells(column), _by_ages(column, built))),
            key=lambda why: why.certain,
            default=None,
        )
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
    said, spelt = _said(column.name), " ".join(tokens(column.name))
    # `own_garden` is about the property, and `own_addr` about its owner.
    party = said & _WORDS.parties - (set() if said & _WORDS.details or len(said) == 1 else {"own"})
    of_people, telling = party or said & _WORDS.groups, said - _WORDS.plain
    if said & _WORDS.things and not of_people:
        return None
    of_buildings = said & _WORDS.buildings or column.words.has("built")
    for label, pattern in _LISTS["phrases"].items():
        if re.search(pattern, spelt) and not (label == "age" and of_buildings):
            return Protection(label)
    hinted = None
    for label, trait in _TRAITS.items():
        if said & trait.names or (said & trait.hints and of_people):
            return Protection(label)
        if said & trait.hints - _WORDS.either_way or len(said & trait.hints) > 1:
            hinted = Protection(label, certain=telling <= trait.hints)
    if said & _WORDS.ages and of_people and not of_buildings:
        return Protection("people's ages", certain=bool(party or said & {"hh", "hoh", "head"}))
    return hinted or _naming_people(column, telling, bool(party))


def _naming_people(column: Profile, telling: frozenset[str], party: bool) -> Protection | None:
    """`owner` is certain. `seller_financing` says something else of a party, in a few levels."""
    if column.is_text and (named := _NAME_PART.fullmatch(column.name)):
        return Protection(_NAMES, certain=bool(named[1]))  # a bare `name` may be the building's
    only_that = telling <= _WORDS.parties | _WORDS.details | _WORDS.contacts
    is_contact = bool(telling & _WORDS.contacts) and not column.is_yes_no
    could_name = column.is_text or column.words.has("id place") or (is_contact and only_that)
    if not ((party or is_contact) and could_name) or column.words.has("occupied type class ratio"):
        return None
    if column.is_text and column.levels <= _FEW_LEVELS:
        levels = column.keys.drop_nulls().unique()
        if not only_that or all(_WORDS.tenures.issuperset(_words_of(level)) for level in levels):
            return None
    return Protection(_NAMES, certain=only_that)


def _by_cells(column: Profile) -> Protection | None:
    if not (column.is_text and column.levels):
        return None
    counts = column.keys.drop_nulls().alias("level").value_counts(name="rows")
    commonest = counts.sort("rows", "level", descending=True)["level"].head(_MOST_LEVELS)
    if commonest.str.contains(r"^\S+@\S+\.\pL+$").sum() > len(commonest) / 2:
        return Protection(_NAMES)
    cells, said = [_words_of(level) for level in commonest], _said(column.name)
    # A street, a school or a builder may be called Wilson.
    named_after = column.words.has("place street block school") or said & _WORDS.named_after
    trait = None if said & _WORDS.things else _trait_in(cells, column)
    return trait or (None if named_after else _names_in(cells))


def _words_of(cell: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", cell[:200])
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))


def _trait_in(cells: list[list[str]], column: Profile) -> Protection | None:
    """Many of the levels must speak of people, though of several classes, as exemptions do."""
    said = [{word for word in cell if not word.isdigit()} - _FILLERS for cell in cells]
    # Senior Apartments and Brazilian Cherry are things.
    said = [cell for cell in said if 2 * len(cell & _IN_CELLS) > len(cell)]
    telling = {k: sum(bool(cell & t.levels) for cell in said) for k, t in _TRAITS.items()}
    label = max(telling, key=telling.__getitem__)
    count = sum(any(cell & trait.levels for trait in _TRAITS.values()) for cell in said)
    borne_out = sum(cell <= _TRAITS[label].shared for cell in said)
    if count and count + borne_out >= 0.25 * len(cells):
        if column.words.has("style type") and borne_out > count:  # French, Spanish and American
            return None
        return Protection(label, certain=count > 1)
    levels = {" ".join(cell) for cell in cells} - {"u", "x", "o", "other", "unknown", "mixed"}
    if levels == {"m", "f"} and not column.words.has("built portion"):  # or masonry and frame
        return Protection("sex", certain=False)
    skins = {"white", "black"} <= levels <= _TRAITS["race or colour"].shared
    return Protection("race or colour", certain=False) if skins else None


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
    if not (built and column.is_number and said & _WORDS.ages) or said & _WORDS.buildings:
        return None
    adult = np.all((column.known >= _ADULT_AGES[0]) & (column.known <= _ADULT_AGES[1]))
    unrelated = all(abs(rank_correlation(column, year)) < 0.3 for year in built)
    return Protection("people's ages", certain=False) if adult and unrelated else None
