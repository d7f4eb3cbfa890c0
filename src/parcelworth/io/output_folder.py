"""A run's folder: all the files of one run or none, and never in the place of a user's file."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from parcelworth.errors import InputError
from parcelworth.io.atomic import flush, write_errors

MANIFEST = ".parcelworth-files.json"  # the SHA-256 of each file that parcelworth wrote here
PREVIOUS = ".parcelworth-previous"
_STAGING = ".parcelworth-new-"
_ARRIVING = ".arriving"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class OutputFolder:
    """`names` are the files that this run writes. An earlier run's `stale` ones are removed."""

    path: Path
    names: Collection[str]
    stale: Collection[str] = ()

    @classmethod
    def claim(
        cls, path: str | Path, names: Collection[str], stale: Collection[str] = ()
    ) -> "OutputFolder":
        """Check, before any work is done, that the results can go here."""
        folder = cls(Path(path).expanduser(), names, stale)
        with write_errors(path):
            if folder.path.exists() and not folder.path.is_dir():
                raise InputError(f"Cannot write into {path}: it is a file. Name a folder.")
            nearest = next(p for p in (folder.path, *folder.path.absolute().parents) if p.exists())
            TemporaryFile(dir=nearest).close()
            _restore(folder.path)
            if clash := folder._clash(names):
                raise InputError(
                    f"{clash} Nothing was written. "
                    "Move or delete what is in the way, or choose another --out."
                )
        return folder

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a staging folder, whose files replace the earlier run's if all goes well.

        Several files cannot be renamed in one step. So the earlier run is first linked whole into
        `.parcelworth-previous`, then removed, and only then does the new run move in. A kill in
        those few milliseconds leaves files of one run only, and the next run puts the earlier back.
        """
        is_new, staging = not self.path.exists(), self.path / f"{_STAGING}{secrets.token_hex(4)}"
        with write_errors(self.path):
            staging.mkdir(parents=True)
            try:
                yield staging
                self._move_in(staging)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                if is_new:
                    with suppress(OSError):
                        self.path.rmdir()  # only if nothing arrived

    def _written(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / MANIFEST).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def _is_ours(self, name: str, written: dict[str, str]) -> bool:
        file = self.path / name
        return name in written and file.is_file() and sha256(file) == written[name]

    def _clash(self, names: Collection[str]) -> str:
        """A sentence on the files among these that may not be replaced, if there are any."""
        written = self._written()
        there = (n for n in names if (self.path / n).exists() or (self.path / n).is_symlink())
        if not (theirs := [name for name in there if not self._is_ours(name, written)]):
            return ""
        first, *others = theirs
        why = (
            "was changed since parcelworth wrote it"
            if first in written
            else "is not a file that parcelworth has a record of writing"
        )
        more = f" The same goes for {', '.join(others)}." if others else ""
        return f"{self.path / first} {why}, so it may not be replaced.{more}"

    def _move_in(self, staging: Path) -> None:
        new = {file.name: sha256(file) for file in sorted(staging.iterdir())}
        if clash := self._clash(new):  # it arose while the run worked
            aside = staging.rename(self.path / staging.name.replace(_STAGING, "results-"))
            raise InputError(f"{clash} This run's results are in {aside}.")
        written = self._written()
        gone = {
            name for name in {*self.names, *self.stale} - {*new} if self._is_ours(name, written)
        }
        record = {name: digest for name, digest in written.items() if name not in gone} | new
        (staging / MANIFEST).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        _replace(self.path, staging, [*new, MANIFEST], gone)


def _replace(folder: Path, staging: Path, new: list[str], gone: Collection[str]) -> None:
    for name in new:
        flush(staging / name)
    old = [name for name in sorted({*new, *gone}) if (folder / name).is_file()]
    backup = staging / PREVIOUS
    backup.mkdir()
    for name in old:
        _link(folder / name, backup / name)
    (backup / _ARRIVING).write_text("\n".join(new), encoding="utf-8")
    try:
        backup.rename(folder / PREVIOUS)
        for name in old:
            (folder / name).unlink()
        for name in new:
            (staging / name).replace(folder / name)
        (folder / PREVIOUS).rename(backup)
    finally:
        _restore(folder)
    for leftover in folder.glob(f"{_STAGING}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def _restore(folder: Path) -> None:
    """Undo a replacement that did not finish. Safe to interrupt, and to repeat."""
    previous = folder / PREVIOUS
    if not previous.is_dir():
        return
    arriving = previous / _ARRIVING
    if arriving.exists():
        for name in arriving.read_text(encoding="utf-8").splitlines():
            file, kept = folder / Path(name).name, previous / Path(name).name
            if not (file.exists() and kept.exists() and file.samefile(kept)):
                file.unlink(missing_ok=True)
        for kept in previous.iterdir():
            if kept != arriving and not (folder / kept.name).exists():
                _link(kept, folder / kept.name)
        arriving.unlink()
    shutil.rmtree(previous)


def _link(source: Path, link: Path) -> None:
    try:
        link.hardlink_to(source)
    except OSError:  # FAT and some network drives have no links
        shutil.copy2(source, link)
