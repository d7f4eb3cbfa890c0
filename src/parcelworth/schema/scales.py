"""Ordered scales: words, their abbreviations, and letter grades."""

import re
from collections.abc import Iterable

from parcelworth.schema.names import Words

# Worst first. A column takes the first ladder that holds all its levels, so that a level which
# only a later file has still gets its rank.
_LADDERS = [
    tuple(ladder.split(", "))
    for ladder in (
        "po, fa, ta, gd, ex",
        "poor, fair, average, good, excellent",
        "unsound, very poor, poor, fair, average, good, very good, excellent",
        "poor, very low, low, average, good, excellent, superior",
        "very low, low, medium, high, very high",
        "small, medium, large",
    )
]
_INITIALS = ("u", "vp", "p", "f", "a", "g", "vg", "e")
# For columns that mix vocabularies. Words on one line are about equal.
_STEPS = (
    "none",
    "unsound, dilapidated, salvage, uninhabitable, un",
    "very poor, very bad, vp",
    "poor, bad, po, pr, mauvais, malo, schlecht",
    "very low, minimum, minimal",
    "low, low cost, economy, basic, substandard",
    "fair, fa, fr",
    "below average, below avg, below normal",
    "average, avg, av, typical, ta, normal, standard, medium, moderate, moyen, regular, mittel",
    "above average, above avg, above normal",
    "good, gd, high, bon, bueno, gut",
    "very good, very high, vg, tres bon, muy bueno, sehr gut",
    "excellent, ex, exc, excelente",
    "superior, luxury, outstanding, exceptional",
)
_STEP = {word: step for step, line in enumerate(_STEPS) for word in line.split(", ")}
_LETTERS = "gfedcbax"
_GRADE = re.compile(rf"([{_LETTERS}])([{_LETTERS}]?) ?(\+*|-*)")


def find_scale(name: Words, levels: Iterable[str]) -> tuple[str, ...]:
    """The order of the levels, worst first, or nothing unless every one of them fits."""
    found = set(levels)
    if len(found) < 2:
        return ()
    graded = name.has("grade quality condition rating class")
    if graded and found <= set(_INITIALS) and found & {"p", "vg", "vp", "g"}:
        return _INITIALS
    for ladder in _LADDERS:
        if found <= set(ladder):
            return ladder
    steps = {level: _STEP.get(re.sub(r"[\s_-]+", " ", level)) for level in found}
    if None not in steps.values():
        return tuple(sorted(found, key=lambda level: (steps[level], level)))
    return _letter_grades(name, found)


def _letter_grades(name: Words, found: set[str]) -> tuple[str, ...]:
    if any(_grade_rank(level) is None for level in found):
        return ()
    signed = any(level[-1] in "+-" for level in found)
    between = any(level.isalpha() and len(set(level)) == 2 for level in found)
    # Bare letters are as often zoning codes or blocks: the name must speak for them.
    named = name.has("grade quality condition rating") or (
        name.has("class") and (between or name.has("building built"))
    )
    if not (signed or named):
        return ()
    signs = ("-", "", "+") if signed else ("",)
    usual = {letter + sign for letter in "edcbax" for sign in signs}
    return tuple(sorted(found | usual, key=lambda level: (_grade_rank(level), level)))


def _grade_rank(level: str) -> float | None:
    if not (match := _GRADE.fullmatch(level)):
        return None
    first, second, signs = match.groups()
    ranks = _LETTERS.index(first), _LETTERS.index(second or first)
    if abs(ranks[0] - ranks[1]) > 1:
        return None
    doubled = 0.45 if second == first else 0  # AA is above A+
    return sum(ranks) / 2 + doubled + 0.2 * (signs.count("+") - signs.count("-"))
