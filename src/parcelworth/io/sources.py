"""The files that a path, a pattern or a list of them stands for."""

import glob
from collections.abc import Sequence
from pathlib import Path

from parcelworth.errors import InputError, shell_word, suggestion

Source = str | Path | Sequence[str | Path]


def find_files(source: Source) -> list[Path]:
    """Each file once, in the order given; a pattern's matches in order of name."""
    files: dict[Path, Path] = {}
    for pattern in [source] if isinstance(source, str | Path) else source:
        found = matches(pattern)
        if not found:
            path = Path(pattern).expanduser()
            nearby = [other.name for other in path.parent.glob("*")]
            raise InputError(f"There is no file {pattern}.{suggestion(path.name, nearby)}")
        for path in found:
            if path.is_dir():
                inside = shell_word(str(path / "*.csv"))
                raise InputError(f"{path} is a folder. Name a file, or a pattern: {inside}.")
            files.setdefault(path.resolve(), path)
    if not files:
        raise InputError("No file was given.")
    return list(files.values())


def matches(pattern: str | Path) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.exists():
        return [path]
    if str(pattern).startswith("'") and str(pattern).endswith("'"):  # cmd.exe passes these on
        path = Path(str(pattern)[1:-1]).expanduser()
    found = map(Path, sorted(glob.glob(str(path))))  # noqa: PTH207 (the pattern may be absolute)
    # Excel keeps a `~$` lock file beside an open workbook.
    return [other for other in found if not other.name.startswith("~$")]
