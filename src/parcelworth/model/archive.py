"""The model file: a zip of JSON, arrays, tables and boosters' own formats, with their checksums."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path

import polars as pl

from parcelworth.errors import InputError
from parcelworth.io import atomic_file, check_zip
from parcelworth.model.migrations import FORMAT, MIGRATIONS
from parcelworth.model.model import Model
from parcelworth.model.records import UnknownName, build, decode, encode

HEAD, CHECKSUMS = "model.json", "checksums.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, pl.exceptions.PolarsError),
    *(LookupError, TypeError, ValueError, AttributeError, RuntimeError, MemoryError),
)


def save_model(model: Model, path: str | Path) -> None:
    members: dict[str, bytes] = {}
    members[HEAD] = json.dumps({"format": FORMAT, "model": encode(model, members)}).encode()
    members[CHECKSUMS] = json.dumps(_checksums(members)).encode()
    with atomic_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, data in members.items():
            dense = name.endswith(".parquet") or (name.endswith(".npy") and len(data) > 1e6)
            method = zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED
            # ZipInfo has a fixed date, so that the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)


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
            members = {name: archive.read(name) for name in archive.namelist()}
        if head["format"] > 1 and json.loads(members.pop(CHECKSUMS)) != _checksums(members):
            raise ValueError("a member has changed")
        record = decode(head["model"], members.__getitem__)
        for number in range(head["format"], FORMAT):
            MIGRATIONS[number](record)
        if not isinstance(model := build(record), Model):
            raise TypeError(type(model).__name__)
        return model
    except InputError:
        raise
    except UnknownName as error:
        raise InputError(
            f"{path} holds {error}, which is new to this release. Upgrade parcelworth."
        ) from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not a parcelworth model. Copy it again, or train a new one."
        ) from error


def _checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
