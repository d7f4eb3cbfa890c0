import threading
import time
from contextlib import contextmanager
from functools import cache

import pytest

from parcelworth import Valuer
from parcelworth.io import read_batches, write_table
from parcelworth.simulate import simulate_sales

pytest.importorskip("fastapi")

from fastapi.testclient import TestClient

from parcelworth.service.app import create_app
from parcelworth.service.guard import Access
from parcelworth.service.parcels import Parcels
from parcelworth.service.server import build_server, listen, url_of


@pytest.fixture(scope="session")
def town():
    return simulate_sales(300)


@pytest.fixture(scope="session")
def fit():
    def fit(table, target, parcels=None, **config):
        return Valuer(effort="quick", config=config).fit(table, target, parcels=parcels).model_

    return fit


@pytest.fixture(scope="session")
def model(town, fit):
    return fit(town.sales, "sale_price", town.parcels)


@pytest.fixture(scope="session")
def parcels_file(town, tmp_path_factory):
    path = tmp_path_factory.mktemp("service") / "parcels.csv"
    write_table(town.parcels, path)
    return path


@pytest.fixture(scope="session")
def app(model, parcels_file):
    """The town's app, with the given token or further names."""

    @cache
    def app(**access):
        return create_app(model, Parcels(model, read_batches(parcels_file)), Access(**access))

    return app


@pytest.fixture(scope="session")
def client(app):
    return TestClient(app(), "http://127.0.0.1")


@pytest.fixture(scope="session")
def client_of():
    def client_of(model, parcels=None):
        roll = None if parcels is None else Parcels(model, [model.preprocessor.widen(parcels)])
        return TestClient(create_app(model, roll, Access()), "http://127.0.0.1")

    return client_of


@pytest.fixture(scope="session")
def serving():
    """Runs an app on a free loopback port, and gives its URL."""

    @contextmanager
    def serving(app):
        server = build_server(app)
        with listen("127.0.0.1", 0) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                while thread.is_alive() and not server.started:
                    time.sleep(0.01)
                yield url_of(listener)
            finally:
                server.should_exit = True
                thread.join()

    return serving
