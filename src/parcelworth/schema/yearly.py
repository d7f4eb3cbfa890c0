"""Yearly columns such as `assessed_2018`, and whether the target is the next of such a series."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from parcelworth.schema.columns import FEATURES, Column, Meaning, Role, unused
from parcelworth.schema.names import Words, is_money, split_year
from parcelworth.schema.profile import Profile, Profiles, best
from parcelworth.schema.sale_time import sale_date_score
from parcelworth.schema.scales import find_scale

Dated = dict[str, tuple[str, int]]  # a column's series and year


@dataclass(frozen=True)
class Calendar:
    """The series and year of each yearly column, the target included if it has them."""

    dated: Dated
    target: str | None = None

    @property
    def target_year(self) -> int | None:
        return self.dated[self.target][1] if self.target in self.dated else None

    @property
    def earlier(self) -> set[str]:
        """The columns of the years before the target's."""
        year = self.target_year
        return {name for name, (_, y) in self.dated.items() if year is not None and y < year}

    @property
    def last_values(self) -> set[str]:
        """The target's own series, in earlier years."""
        own = self.dated.get(self.target or "", ("", 0))[0]
        return {name for name in self.earlier if self.dated[name][0] == own}


def is_assessment(name: Words) -> bool:
    """Whether a name is that of an appraised value, and not of a price paid."""
    return is_money(name) and not name.has("sale price")


def find_calendar(profiles: Profiles, target: Profile | None, named: Collection[str]) -> Calendar:
    """Date the yearly columns. `named` are those that the user calls last year's value."""
    split = {name: split_year(name) for name in profiles}
    dated = {name: (series, year) for name, (series, year) in split.items() if year}
    if target is None:
        return Calendar(dated)
    own = dated.pop(target.name, None)
    totals = [profiles[name] for name in dated if profiles[name].is_number]
    if own and any(series == own[0] and year < own[1] for series, year in dated.values()):
        return Calendar(dated | {target.name: own}, target.name)
    if twin := best(totals, lambda column: _equals(column, target) * dated[column.name][1]):
        return Calendar(dated | {target.name: dated[twin.name]}, target.name)

    sold = target.words.has("sale price") or any(
        sale_date_score(c, target) for c in profiles.values()
    )
    if named:
        last = profiles[max(named, key=lambda name: (split[name][1] or 0, name))]
    elif not sold and (found := _last_value(profiles, target, dated, own)):
        last = found
    elif own and not sold:
        return Calendar(dated | {target.name: own}, target.name)
    else:
        return Calendar(dated)
    if last.name in dated:
        series, year = dated[last.name]
        return Calendar(dated | {target.name: (series, own[1] if own else year + 1)}, target.name)
    # "Prior" columns name no year: count from the target's, or else from zero.
    year = own[1] if own else 1
    prior = [c.name for c in profiles.values() if c.words.has("last") and is_assessment(c.words)]
    dated |= {name: (name, year - 1) for name in [*prior, last.name] if name not in dated}
    return Calendar(dated | {target.name: (last.name, year)}, target.name)


def _equals(column: Profile, target: Profile) -> bool:
    both = (column.numbers > 0) & (target.numbers > 0)
    same = np.abs(column.numbers - target.numbers)[both] <= 1e-5 * target.numbers[both]
    return bool(both.any() and same.mean() > 0.99)


def _last_value(
    profiles: Profiles, target: Profile, dated: Dated, own: tuple[str, int] | None
) -> Profile | None:
    """The earlier total that the target follows most closely."""
    latest = {series: name for name, (series, _) in sorted(dated.items(), key=lambda d: d[1])}

    def closeness(column: Profile) -> float:
        name = column.words
        if column.name in dated:
            series, year = dated[column.name]
            earlier = latest[series] == column.name and (own is None or year < own[1])
        else:
            earlier = name.has("last") and (own is not None or is_assessment(target.words))
        a_part = name.has("land lot building") and not target.words.has("land lot building")
        both = (column.numbers > 0) & (target.numbers > 0)
        if column is target or not (earlier and is_assessment(name) and both.any()) or a_part:
            return 0
        return 0.5 - float(np.median(np.abs(np.log(target.numbers[both] / column.numbers[both]))))

    return best(profiles.values(), closeness)


def add_years(
    columns: dict[str, Column], profiles: Profiles, calendar: Calendar, given: Collection[str]
) -> dict[str, Column]:
    """Mark the yearly columns, and give each series one role and one scale."""
    last_values = calendar.last_values
    members: defaultdict[str, list[Column]] = defaultdict(list)
    marked = {}
    for name, (series, year) in sorted(calendar.dated.items(), key=lambda item: item[1]):
        meaning = Meaning.LAST_VALUE if name in last_values else None
        marked[name] = replace(columns[name], series=series, year=year, meaning=meaning)
        if marked[name].role in FEATURES and name not in given:
            members[series].append(marked[name])
    for years in members.values():
        role = years[-1].role
        levels: tuple[str, ...] = ()
        if any(profiles[column.name].is_text for column in years) and role != Role.PLACE:
            role = Role.CATEGORY
        if all(column.role == Role.SCALE for column in years):
            pooled = {v for c in years for v in profiles[c.name].distinct if v in c.levels}
            levels = find_scale(profiles[years[-1].name].words, pooled)
            role = Role.SCALE if levels else role
        marked |= {column.name: replace(column, role=role, levels=levels) for column in years}
    return columns | marked


def same_year_values(
    columns: dict[str, Column], profiles: Profiles, calendar: Calendar
) -> dict[str, Column]:
    """The money columns that are set along with the target, so that none is known before it."""
    target = next((profiles[c.name] for c in columns.values() if c.role == Role.TARGET), None)
    year = calendar.target_year
    if target is None or (year is None and not target.words.has("assessed taxable")):
        return {}
    found: dict[str, Meaning | None] = {}
    for name, column in columns.items():
        profile = profiles[name]
        if column.role not in (Role.NUMBER, Role.PART, Role.UNUSED) or not profile.is_number:
            continue
        if column.year is None or year is None:
            now = column.year is None and not profile.words.has("last sale price average nearby")
        else:
            now = column.year >= year > 1  # a year counted from "prior" says nothing of others
        if not now or not _holds_money(profile, target, profiles, calendar):
            continue
        of_total = column.year in (None, year) and not target.words.has("land building")
        meaning = part_meaning(profile.words) if of_total and column.role != Role.UNUSED else None
        found[name] = None if meaning in found.values() else meaning
    return {
        name: replace(columns[name], role=Role.PART, meaning=meaning)
        if meaning
        else unused(name, "set along with the target, so not known beforehand")
        for name, meaning in found.items()
    }


def part_meaning(name: Words) -> Meaning | None:
    """Whether a money column is the land's value or the building's."""
    if name.has("taxable tax change ratio"):
        return None
    if name.has("land lot"):
        return Meaning.LAND_VALUE
    return Meaning.BUILDING_VALUE if name.has("building") else None


def _holds_money(column: Profile, target: Profile, profiles: Profiles, calendar: Calendar) -> bool:
    if column.levels <= 2:
        return False
    if is_money(column.words):
        return not column.words.has("protest")
    if column.name not in calendar.dated or column.median < 0.02 * target.median:
        return False
    # Under a name that says nothing: sizes stay the same from year to year, and values move.
    series, year = calendar.dated[column.name]
    before = next((n for n, dated in calendar.dated.items() if dated == (series, year - 1)), None)
    if before is None or column.words.has("area acres year date built"):
        return False
    return bool(np.mean(np.abs(column.numbers - profiles[before].numbers) > 0) > 0.25)
