"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    by_lowercase = {other.lower(): other for other in known}
    nearest = get_close_matches(name.lower(), by_lowercase, n=1)
    return f" Did you mean '{by_lowercase[nearest[0]]}'?" if nearest else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the '{extra}' extra. In your copy of parcelworth, run: "
            f'pip install ".[{extra}]"'
        ) from error
