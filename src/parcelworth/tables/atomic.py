"""Writing that never leaves half a file, a mix of two runs, or an input overwritten."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parcelworth.errors import InputError
from parcelworth.tables.sources import matches

_STAGING = ".parcelworth-new-"
PREVIOUS = ".parcelworth-previous"
_ARRIVING = ".arriving"


def refuse_overwrite(
    inputs: Iterable[str | Path | None], outputs: Iterable[str | Path | None]
) -> None:
    """Refuse an output that is an input under any name. Inputs may be patterns."""
    read = [path for pattern in inputs if pattern for path in matches(pattern) if path.exists()]
    for output in (Path(output).expanduser() for output in outputs if output):
        for path in read:
            if output.exists() and output.samefile(path):
                raise InputError(
                    f"Writing {output} would overwrite the input {path}. Choose another --out."
                )


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which becomes `path` if all goes well."""
    with _plain_errors(path):
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
        try:
            yield temporary
            _flush(temporary)
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | Path, owned: Collection[str] = ()) -> Iterator[Path]:
    """Yield a staging folder, whose files replace the earlier run's if all goes well.

    `owned` names every file that a run may write; those that this run did not write are stale,
    and go. No other file is touched.

    Several files cannot be renamed in one step. So the earlier run is first linked whole into
    `.parcelworth-previous`, then removed, and only then does the new run move in. A kill in those
    few milliseconds leaves files of one run only, and the next call puts the earlier run back.
    """
    folder = Path(path).expanduser()
    with _plain_errors(path):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"Cannot write into {path}: it is a file. Name a folder.")
        is_new = not folder.exists()
        staging = folder / f"{_STAGING}{secrets.token_hex(4)}"
        staging.mkdir(parents=True)
        try:
            _restore(folder)
            yield staging
            _replace_run(folder, staging, owned)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()  # only if nothing arrived


def _replace_run(folder: Path, staging: Path, owned: Collection[str]) -> None:
    new = sorted(file.name for file in staging.iterdir())
    for name in new:
        _flush(staging / name)
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: it is a folder. Move it away.")
    # Where no run has been before, a file with an owned name is the user's.
    earlier_run = any((folder / name).exists() for name in new)
    old = [name for name in sorted({*new, *owned}) if earlier_run and (folder / name).is_file()]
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


def _flush(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def _plain_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check that the disk has room, that "
            "you may write there and that no program has the file open, or choose another --out."
        ) from error
