"""The command line."""

import os
import sys

from parcelworth.cli.commands import app
from parcelworth.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main() -> None:
    try:
        app(prog_name="parcelworth")
    except InputError as error:
        sys.stderr.write(f"Error: {error}\n")
        sys.exit(BAD_INPUT)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # outputs are already safe; do not wait for fits under way
        raise
