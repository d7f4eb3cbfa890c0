"""The model file: a zip of JSON, arrays, tables and boosters' own formats. Nothing is pickled.

Loading builds only the package's own dataclasses, by filling their declared fields.
"""

import dataclasses
import hashlib
import io
import json
import zipfile
import zlib
from datetime import date
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.features.rows import MARKET, TIME
from parcelworth.learners.boosters import Booster
from parcelworth.learners.trees import Trees
from parcelworth.learners.trend import Trend
from parcelworth.model.model import Model
from parcelworth.tables import atomic_file, check_zip

FORMAT = 1
HEAD = "model.json"
LONG_TEXT = 2000
# The packages and modules whose dataclasses a model is made of. None of them touches a file.
STORED = (
    *(
        "features.",
        "learners.",
        "model.intake.",
        "model.model.",
        "tables.kinds.",
        "tables.readings.",
    ),
    *(f"schema.{name}." for name in ("columns", "long_form", "schema", "sql")),
    *(
        f"training.{name}."
        for name in ("blend", "calibration", "chain", "ensemble", "owners", "support")
    ),
)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, pl.exceptions.PolarsError),
    *(LookupError, TypeError, ValueError, AttributeError, RuntimeError, MemoryError),
)


def save_model(model: Model, path: str | Path) -> None:
    with atomic_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        writer = _Writer(archive)
        head = {"format": FORMAT, "model": writer.plain(model), "sha256": writer.checksums}
        writer.put(HEAD, json.dumps(head).encode())


def load_model(path: str | Path) -> Model:
    check_zip(path)
    try:
        with zipfile.ZipFile(path) as archive:
            head = json.loads(archive.read(HEAD))
            if head["format"] > FORMAT:
                raise InputError(
                    f"{path} has model format {head['format']}, and this parcelworth reads up to "
                    f"{FORMAT}. Upgrade parcelworth."
                )
            for name, checksum in head.get("sha256", {}).items():
                if hashlib.sha256(archive.read(name)).hexdigest() != checksum:
                    raise ValueError(name)
            model = _restore(head["model"], archive)
            if not isinstance(model, Model):
                raise TypeError(type(model).__name__)
            return model
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not a parcelworth model. Copy it again, or train a new one."
        ) from error


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.checksums: dict[str, str] = {}

    def put(self, name: str, data: bytes, pack: bool = True) -> str:
        # A fixed date, so that the same model is the same bytes.
        method = zipfile.ZIP_DEFLATED if pack else zipfile.ZIP_STORED
        self.archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)
        self.checksums[name] = hashlib.sha256(data).hexdigest()
        return name

    def member(self, ending: str, data: bytes, pack: bool = True) -> str:
        return self.put(f"{len(self.archive.filelist)}.{ending}", data, pack)

    def plain(self, value: Any) -> Any:
        """JSON for a value. Anything but a list or a scalar becomes {kind: content}."""
        buffer = io.BytesIO()
        match value:
            case Enum():
                return {"enum": [_name(type(value)), value.value]}
            case str() if len(value) > LONG_TEXT:
                return {"text": self.member("txt", value.encode())}
            case bytes():
                return {"bytes": self.member("bin", value)}
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.plain(item) for item in value]
            case tuple():
                return {"tuple": [self.plain(item) for item in value]}
            case dict():
                return {"dict": [[self.plain(k), self.plain(v)] for k, v in value.items()]}
            case date():
                return {"date": value.isoformat()}
            case np.ndarray():
                np.save(buffer, value, allow_pickle=False)
                return {"array": self.member("npy", buffer.getvalue(), pack=value.nbytes < 1e6)}
            case pl.Series():
                return {"series": self.plain(value.to_frame())}
            case pl.DataFrame():
                value.write_parquet(buffer, compression_level=1)
                return {"table": self.member("parquet", buffer.getvalue(), pack=False)}
        fields = {f.name: self.plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"object": [_name(type(value)), fields]}


def _name(kind: type) -> str:
    return f"{kind.__module__.removeprefix('parcelworth.')}.{kind.__name__}"


@cache
def _kind(name: str) -> Any:
    *path, attribute = name.split(".")
    source = Path(__file__).parents[1].joinpath(*path).with_suffix(".py")
    if not name.startswith(STORED) or not all(map(str.isidentifier, path)) or not source.is_file():
        raise TypeError(name)
    kind = getattr(import_module(".".join(["parcelworth", *path])), attribute)
    if not isinstance(kind, type) or _name(kind) != name:
        raise TypeError(name)
    return kind


def _restore(plain: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(plain, list):
        return [_restore(item, archive) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((tag, content),) = plain.items()
    match tag:
        case "enum" if issubclass(_kind(content[0]), Enum):
            return _kind(content[0])(content[1])
        case "text":
            return archive.read(content).decode()
        case "bytes":
            return archive.read(content)
        case "tuple":
            return tuple(_restore(content, archive))
        case "dict":
            return dict(_restore(content, archive))
        case "date":
            return date.fromisoformat(content)
        case "array":
            return np.load(io.BytesIO(archive.read(content)), allow_pickle=False)
        case "series":
            return _restore(content, archive).to_series()
        case "table":
            return pl.read_parquet(io.BytesIO(archive.read(content)))
        case "object":
            value = object.__new__(_kind(content[0]))
            for field in dataclasses.fields(value):
                if field.name in content[1]:
                    object.__setattr__(value, field.name, _restore(content[1][field.name], archive))
                elif field.default_factory is not dataclasses.MISSING:
                    object.__setattr__(value, field.name, field.default_factory())
                elif field.default is dataclasses.MISSING or not field.init:
                    raise KeyError(field.name)
            if isinstance(value, Trend) and value.index_ and TIME not in value.owners_:
                value.owners_ = [TIME if name == MARKET else name for name in value.owners_]
            if isinstance(value, Trees | Booster):
                value.check_stored()
            return value
    raise TypeError(tag)
