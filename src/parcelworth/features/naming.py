"""From the names in a recipe, which are roles or columns, to features."""

from collections.abc import Iterable

from parcelworth.dataset.dataset import Dataset
from parcelworth.schema.columns import Meaning

AGE = "(age)"
GROWTH = "(growth of "
ROLES = (*map(str, Meaning), "place", "region", "age", "growth", "all_bathrooms")
ROWS_A_PLACE = 8


def find(rows: Dataset, name: str) -> list[str]:
    """The features that play this role, or else the column of this name."""
    match name:
        case "region":
            found = rows.places[:1] if rows.places[:1] != find(rows, "place") else []
        case "place":  # the finest one that usually has several rows
            found = [k for k in rows.places if rows.features[k].levels * ROWS_A_PLACE <= len(rows)]
            found = found[-1:] or rows.places[:1]
        case "growth":
            found = [k for k in rows.features if k.startswith(GROWTH)]
        case "all_bathrooms":
            found = find(rows, "all bathrooms") or find(rows, "bathrooms")
        case _:
            found = [k for k, feature in rows.features.items() if feature.meaning == name][:1]
    return found or [k for k in (name, f"({name})") if k in rows.features][:1]


def find_all(
    rows: Dataset, names: Iterable[str] | None, among: list[str] | None = None
) -> list[str]:
    """The named features that are `among` these; with no names, all of them."""
    among = list(rows.features) if among is None else among
    if names is None:
        return among
    return [k for k in dict.fromkeys(k for name in names for k in find(rows, name)) if k in among]


def find_number(rows: Dataset, name: str | None) -> str | None:
    return next(iter(find_all(rows, [name] if name else [], rows.numbers)), None)


def label(words: str) -> str:
    """The name of a made feature. Its brackets keep it apart from the user's columns."""
    return f"({words.replace('(', '').replace(')', '')})"
