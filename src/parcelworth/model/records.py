"""A model as plain records, and those as JSON with members beside it. Nothing is pickled."""

import dataclasses
import io
from collections.abc import Callable, Iterator
from datetime import date
from enum import Enum
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from parcelworth.model.tags import PATHS, class_of, tag_of
from parcelworth.schema import Config

LONG_TEXT = 2000


@dataclasses.dataclass
class Record:
    """A stored object before it is built. Migrations work on these, and never on classes."""

    tag: str
    fields: Any  # a dict; for an enum, its value


class UnknownName(Exception):
    """A later release stored something that this one would pass over."""


def encode(value: Any, members: dict[str, bytes]) -> Any:
    """JSON for a value. Anything but a list or a scalar becomes {kind: content}."""

    def member(ending: str, data: bytes) -> str:
        members[name := f"{len(members)}.{ending}"] = data
        return name

    buffer = io.BytesIO()
    match value:
        case Enum():
            return {"enum": [tag_of(type(value)), value.value]}
        case str() if len(value) > LONG_TEXT:
            return {"text": member("txt", value.encode())}
        case bytes():
            return {"bytes": member("bin", value)}
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode(item, members) for item in value]
        case tuple() if type(value) is tuple:
            return {"tuple": encode(list(value), members)}
        case dict() if not any(isinstance(key, Enum) for key in value):
            return {"dict": encode([list(pair) for pair in value.items()], members)}
        case date():
            return {"date": value.isoformat()}
        case Config():
            return {"config": value.model_dump(mode="json")}
        case np.ndarray():
            np.save(buffer, value, allow_pickle=False)
            return {"array": member("npy", buffer.getvalue())}
        case pl.Series():
            return {"series": encode(value.to_frame(), members)}
        case pl.DataFrame():
            value.write_parquet(buffer, compression_level=1)
            return {"table": member("parquet", buffer.getvalue())}
    fields = {f.name: encode(getattr(value, f.name), members) for f in dataclasses.fields(value)}
    return {"object": [tag_of(type(value)), fields]}


def decode(plain: Any, member: Callable[[str], bytes]) -> Any:
    """The value, with a Record for each object."""
    if isinstance(plain, list):
        return [decode(item, member) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((kind, content),) = plain.items()
    readers: dict[str, Callable[[], Any]] = {
        "enum": lambda: Record(*content),
        "text": lambda: member(content).decode(),
        "bytes": lambda: member(content),
        "tuple": lambda: tuple(decode(content, member)),
        "dict": lambda: dict(decode(content, member)),
        "date": lambda: date.fromisoformat(content),
        "config": lambda: Record("config", content),
        "array": lambda: np.load(io.BytesIO(member(content)), allow_pickle=False),
        "series": lambda: decode(content, member).to_series(),
        "table": lambda: pl.read_parquet(io.BytesIO(member(content))),
        "object": lambda: Record(content[0], {k: decode(v, member) for k, v in content[1].items()}),
    }
    return readers[kind]()


def records_in(value: Any) -> Iterator[Record]:
    if isinstance(value, Record):
        yield value
        value = value.fields
    if isinstance(value, dict | list | tuple):
        for item in list(value.values() if isinstance(value, dict) else value):
            yield from records_in(item)


def build(value: Any) -> Any:
    """Objects from records, by filling their declared fields. An absent field takes its default."""
    if isinstance(value, list | tuple):
        return type(value)(map(build, value))
    if isinstance(value, dict):
        return {key: build(item) for key, item in value.items()}
    if not isinstance(value, Record):
        return value
    if value.tag == "config":
        return _config(value.fields)
    if value.tag not in PATHS:
        raise UnknownName(value.tag)
    if issubclass(kind := class_of(value.tag), Enum):
        return kind(value.fields)
    declared, given = {field.name: field for field in dataclasses.fields(kind)}, build(value.fields)
    if unknown := given.keys() - declared.keys():
        raise UnknownName(f"{value.tag}.{min(unknown)}")
    built = kind(**{name: item for name, item in given.items() if declared[name].init})
    for name in (name for name in given if not declared[name].init):
        setattr(built, name, given[name])
    if hasattr(built, "check_stored"):
        built.check_stored()
    return built


def _config(settings: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise UnknownName("a setting") from error
