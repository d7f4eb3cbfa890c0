"""The command line."""

import io
import os
import sys
import warnings

from parcelworth.cli.commands import app
from parcelworth.cli.console import remark, show_warning, spell_for_any_console
from parcelworth.errors import InputError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main() -> None:
    sys.stdout = sys.stdout or io.StringIO()  # it is None where the shell closed it
    spell_for_any_console()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            try:
                # On Windows, Typer would expand 'sales_*.csv' itself, into TRAIN and PARCELS.
                app(prog_name="parcelworth", windows_expand_args=False)
            finally:
                sys.stdout.flush()
    except InputError as error:
        remark(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # the reader, such as `head`, has seen enough
            where = f": {error.filename}" if error.filename else ""
            remark(f"Error: {error.strerror or error}{where}.")
        sys.stdout = None  # or Python would fail at it again as it exits
        sys.exit(FAILED)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # outputs are already safe; do not wait for fits under way
        raise
