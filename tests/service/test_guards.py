import logging
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient

from parcelworth.cli import main
from parcelworth.errors import InputError
from parcelworth.model.archive import save_model
from parcelworth.service import refusal, server
from parcelworth.service.guard import TOKEN_VARIABLE, Access
from parcelworth.service.valuation_service import ValuationService

TOKEN = "tøken:for-tests"


@pytest.fixture(scope="module")
def locked(app):
    return TestClient(app(token=TOKEN, names=("Values.Example",)), "http://127.0.0.1")


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    save_model(model, path := tmp_path_factory.mktemp("model") / "model.pw")
    return path


@pytest.fixture
def refused(monkeypatch, capsys):
    """Runs `serve`, which must exit 2, and gives its message."""

    def refused(*arguments):
        monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
        monkeypatch.setattr(sys, "argv", ["parcelworth", "serve", *map(str, arguments)])
        with pytest.raises(SystemExit, match="2"):
            main()
        (message,) = capsys.readouterr().err.splitlines()
        return message

    return refused


def test_every_route_but_health_needs_the_token(locked):
    paths = locked.get("/openapi.json", auth=("", TOKEN)).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", path) for path in ("/", "/lookup.js", "/openapi.json", "/health/..x")]
    for method, path in [*routes, ("post", "/sheet")]:
        assert locked.request(method, path).status_code == (200 if path == "/health" else 401)
    assert locked.get("/").headers["WWW-Authenticate"].startswith("Basic")


def test_the_token_is_a_bearer_or_a_password(locked):
    def status(header):
        return locked.get("/v1/model", headers={"Authorization": header.encode()}).status_code

    assert locked.get("/v1/model", auth=("anyone", TOKEN)).status_code == 200
    assert locked.get("/v1/model", auth=(TOKEN, "")).status_code == 401
    for wrong in (
        TOKEN,
        f"Bearer {TOKEN}x",
        f"Bearer {TOKEN[:-1]}",
        "Bearer",
        "Basic é",
        "Basic a",
    ):
        assert status(wrong) == 401
    assert status(f"bearer {TOKEN}") == 200


def test_checks_the_host_header(locked):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:80", "values.example:443"):
        assert locked.get("/health", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", ""):
        assert locked.get("/health", headers={"Host": host}).status_code == 400


def test_allows_no_other_origin(client):
    for origin in ("http://other.example", "null", "http://127.0.0.1:9", ""):
        for method in ("POST", "OPTIONS"):
            response = client.request(method, "/v1/values", json={}, headers={"Origin": origin})
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
    assert client.post("/v1/values", json={}, headers={"Origin": "http://127.0.0.1"}).is_success


def test_nothing_comes_from_other_sites(client):
    page = client.get("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert "//" not in page.text
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_limits_rows(client):
    for route, most in (("values", refusal.MOST_ROWS), ("explanations", refusal.MOST_EXPLAINED)):
        assert client.post(f"/v1/{route}", json=[{}] * most).status_code == 200
        assert client.post(f"/v1/{route}", json=[{}] * (most + 1)).status_code == 413


def test_a_long_body_is_refused_before_it_ends(app, serving, monkeypatch):
    monkeypatch.setattr(refusal, "MOST_BYTES", 100)
    declared = "Content-Length: 101\r\n\r\n"
    chunked = f"Transfer-Encoding: chunked\r\n\r\n{101:x}\r\n{'x' * 101}\r\n"
    with serving(app()) as url:
        for route in ("/v1/values", "/v1/files", "/sheet"):
            for rest in (declared, chunked):
                with socket.create_connection(("127.0.0.1", httpx.URL(url).port), 10) as line:
                    line.sendall(f"POST {route} HTTP/1.1\r\nHost: localhost\r\n{rest}".encode())
                    assert line.recv(12) == b"HTTP/1.1 413"


def test_a_long_request_holds_up_no_short_one(app, serving, monkeypatch):
    begun, released, values = threading.Event(), threading.Event(), ValuationService.values

    def held(service, rows):
        if len(rows) > 1:
            begun.set()
            assert released.wait(30)
        return values(service, rows)

    monkeypatch.setattr(ValuationService, "values", held)
    with serving(app()) as url, httpx.Client(base_url=url) as web, ThreadPoolExecutor(1) as pool:
        long = pool.submit(web.post, "/v1/values", json=[{}] * refusal.MOST_ROWS, timeout=60)
        try:
            assert begun.wait(30)
            assert web.get("/health").is_success
            assert web.post("/v1/values", json={"living_area": 1500}).is_success
        finally:
            released.set()
        assert len(long.result().json()) == refusal.MOST_ROWS


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "values.example", ""])
def test_another_address_needs_a_token(host, refused, model_file, monkeypatch):
    monkeypatch.setattr(server, "listen", lambda *address: pytest.fail("it tried to listen"))
    assert TOKEN_VARIABLE in refused(model_file, "--host", host)
    with pytest.raises(InputError):
        Access(host, token="")
    assert TOKEN not in repr(Access(host, token=TOKEN))


def test_a_busy_port_is_one_message(refused, model_file):
    with server.listen("127.0.0.1", 0) as busy:
        assert "--port" in refused(model_file, "--port", busy.getsockname()[1])


def test_a_missing_extra_is_one_message(refused, model_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert ".[serve]" in refused(model_file)


def test_parcels_that_lack_a_column_are_refused_at_the_start(refused, model_file, town, tmp_path):
    town.parcels.drop("living_area").write_csv(path := tmp_path / "parcels.csv")
    assert "living_area" in refused(model_file, "--parcels", path, "--port", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="it is stopped by a signal")
def test_the_command_serves_and_logs_no_data(model_file, parcels_file, town, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    command = [sys.executable, "-m", "parcelworth", "serve", model_file, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    id_ = town.parcels["parcel_id"][0]
    with subprocess.Popen([*command, "--parcels", parcels_file], **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, auth=("", TOKEN)) as web:
                assert web.get(f"/v1/parcels/{id_}").is_success
                assert web.get("/v1/parcels?q=private").is_success
                assert web.get("/private").status_code == 404
                assert web.post("/v1/values", json={"lat": "private"}).status_code == 422
                assert web.get("/v1/model", auth=("", "private")).status_code == 401
        finally:
            process.send_signal(signal.SIGINT)
        log = "".join(process.communicate(timeout=30))
    assert "GET /v1/parcels/{id} 200" in log
    assert not any(secret in log for secret in ("private", id_, TOKEN, "Traceback"))


def test_a_crash_is_logged_without_its_message():
    cell = "12 Elm"
    with pytest.raises(ValueError, match=cell) as caught:
        float(cell)
    crash = (caught.type, caught.value, caught.tb)
    line = server.PrivateFormatter().format(logging.makeLogRecord({"exc_info": crash}))
    assert "ValueError" in line
    assert cell not in line


@pytest.mark.parametrize(
    ("request_text", "answer"),
    [
        (
            "POST /v1/values HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n[",
            b"HTTP/1.1 408",
        ),
        ("POST /v1/values HTTP/1.1\r\nHost: loc", b""),
    ],
    ids=["body", "head"],
)
def test_an_unfinished_request_is_not_waited_for(app, serving, monkeypatch, request_text, answer):
    monkeypatch.setattr("parcelworth.service.refusal.IDLE_SECONDS", 0.2)
    with serving(app()) as url:
        address = ("127.0.0.1", int(url.rpartition(":")[2]))
        with socket.create_connection(address, timeout=30) as connection:
            connection.sendall(request_text.encode())
            assert connection.makefile("rb").read()[:12] == answer
