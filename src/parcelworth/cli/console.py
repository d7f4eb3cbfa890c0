"""Lines of text for a terminal or a pipe: results on stdout, remarks on stderr."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parcelworth.errors import ParcelworthWarning

_PLAIN = {"−": "-", "–": "-", "—": "-", "×": "x", "≈": "~", "’": "'", "…": "...", "─": "-"}


def say(*lines: str) -> None:
    with _printing():
        sys.stdout.write("".join(f"{printable(line)}\n" for line in lines))
        sys.stdout.flush()


def remark(*lines: str) -> None:
    """Beside the results, so that stdout can be piped."""
    sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))


def printable(text: str) -> str:
    """Users' text, without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)


def show_warning(message: Warning | str, category: type[Warning], *where: Any, **file: Any) -> None:
    remark(str(message) if category is ParcelworthWarning else f"{category.__name__}: {message}")


def spell_for_any_console() -> None:
    """Redirected output on Windows is cp1252, which lacks even the minus sign."""
    codecs.register_error("parcelworth", _plainly)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="parcelworth")


def _plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_PLAIN.get(c, "?") for c in error.object[error.start : error.end]), error.end


@contextmanager
def _printing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = "standard output"
        raise
