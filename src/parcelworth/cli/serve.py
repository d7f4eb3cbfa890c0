"""`serve`: a saved model over HTTP, with a look-up page."""

import os
from pathlib import Path

from parcelworth.cli.console import say
from parcelworth.cli.inputs import read_parcels, reading
from parcelworth.errors import InputError, import_extra
from parcelworth.model.file import load_model
from parcelworth.tables import ReadOptions
from parcelworth.training.workers import use_one_thread


def run_serve(
    model_file: Path,
    parcels: str | None,
    host: str,
    port: int,
    allow_host: list[str],
    join: list[str],
    options: ReadOptions,
) -> None:
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "serve")
    from parcelworth.service import server
    from parcelworth.service.app import create_app
    from parcelworth.service.guard import TOKEN_VARIABLE, Access
    from parcelworth.service.parcels import Parcels

    access = Access(host, tuple(allow_host), os.environ.get(TOKEN_VARIABLE, "").strip() or None)
    if not parcels and (join or options.sheet):
        raise InputError("--join and --sheet say how to read --parcels. Name that file too.")
    model, roll = load_model(model_file).styled(options.decimal, options.day_first), None
    if parcels:
        with reading(parcels):
            roll = Parcels(model, read_parcels(model, parcels, join, options))
    with use_one_thread():
        app = create_app(model, roll, access)
        with server.listen(host, port) as listener:
            among = f", with {len(roll):,} parcels," if roll else ""
            say(f"Serving {model_file}{among} at {server.url_of(listener)}")
            if access.token:
                say("It needs the token. In a browser, give it as the password, with any name.")
            say("Press Ctrl+C to stop.")
            server.run(app, listener)
