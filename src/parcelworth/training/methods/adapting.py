"""A written recipe, adapted to one table: what the table lacks is left out, with a note."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from parcelworth.errors import InputError, suggestion
from parcelworth.features.rows import Array, Rows, Step, sample
from parcelworth.features.scale import Scale
from parcelworth.features.tabular.filling import VacantLand
from parcelworth.features.tabular.naming import ROLES, find, find_number
from parcelworth.features.tabular.terms import WhenAndWhere, factors
from parcelworth.features.tabular.yearly import CarryForward, Growth, LatestYear
from parcelworth.learners.learner import Learner
from parcelworth.learners.selection import Selection
from parcelworth.schema import Config, Schema
from parcelworth.training.blend import Blender, evenly, stack
from parcelworth.training.chain import Chain
from parcelworth.training.methods.form import read_method
from parcelworth.training.recipe import Recipe
from parcelworth.training.stackers import elastic_net, fixed

BLENDERS: dict[str, Blender] = {"weighted": stack, "elastic-net": elastic_net, "even": evenly}
QUICK_TRIALS = 5
PROBED_ROWS = 20_000


def named_recipe(name: str, schema: Schema, rows: Rows, price: Array, config: Config) -> Recipe:
    method = read_method(name, config)
    logged = method.scale == "log" if method.scale else config.metric == "rmsle"
    scale = Scale.of(price, logged)
    series = {stem: list(years.values()) for stem, years in schema.series.items()}
    shared: list[Step] = [LatestYear(series), WhenAndWhere()]

    # Some rows go through the feature steps, to see which names each step will find.
    some = sample(len(rows), PROBED_ROWS)
    y = scale.forward(price[some])
    given = probe = Chain.fit(shared, rows.take(some), y)[1]
    steps, skipped, absent = list[Step](), list[str](), dict[str, list[str]]()
    for word, step in method.parts:
        if isinstance(step, CarryForward | Growth):
            step = replace(step, series=series)
        if not _applies(step, schema):
            skipped.append(word)
            continue
        for role, use in _absent(step, word, probe):
            if role not in ROLES and role not in given.features:
                raise InputError(
                    f"The recipe '{name}' names '{role}' ({word}), which is neither a role nor a "
                    f"column in use.{suggestion(role, [*ROLES, *probe.features])} In a term, put "
                    "spaces around * and /."
                )
            absent.setdefault(role, []).append(use)
        if not isinstance(step, Learner | Selection):
            probe = deepcopy(step).fit_transform(probe, y)
        steps.append(step)

    notes = [f"{name} skips what needs a roll: {', '.join(skipped)}."] if skipped else []
    notes += [
        f"{name} has no usable '{role}', so it goes without: {'; '.join(dict.fromkeys(uses))}."
        for role, uses in absent.items()
    ]
    tuning, blend = method.tuning, method.blend
    if config.effort == "quick":
        tuning = [one._replace(trials=min(one.trials, QUICK_TRIALS)) for one in tuning]
    blender = BLENDERS[blend] if isinstance(blend, str) else partial(fixed, blend)
    return Recipe(
        name, scale, steps, method.members, blender, shared, [], method.folds, notes, tuning
    )


def _applies(step: Step, schema: Schema) -> bool:
    if isinstance(step, CarryForward | Growth):
        return bool(step.series)
    # In a file of sales, a blank floor area means "not known".
    return schema.is_roll or not isinstance(step, VacantLand)


def _absent(step: Any, word: str, rows: Rows) -> Iterator[tuple[str, str]]:
    """Each name in the step's settings that it will not find, and what is lost with it."""
    for term in getattr(step, "terms", None) or []:
        names = [name for name, _ in factors(term)]
        for name in names:
            if not (find_number(rows, name) if len(names) > 1 else find(rows, name)):
                yield name, term
    for setting in ("columns", "places"):
        for name in getattr(step, setting, None) or []:
            if not find(rows, name):
                yield name, f"its part in {word}"
    for setting in ("column", "area", "per", "against"):
        if (name := getattr(step, setting, "")) and not find_number(rows, name):
            yield name, f"its part in {word}" if setting in ("per", "against") else word
