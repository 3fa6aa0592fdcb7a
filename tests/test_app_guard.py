"""What the app refuses, and what it leaves behind. Every request goes to the test's own server."""

import signal
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ladle.limits import MAX_UPLOAD_BYTES
from tests.app_server import running

TABLE = b"age,y\n1,a\n2,b\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with running(folder := tmp_path_factory.mktemp("uploads")) as (_, address):
        yield address, folder


def ask(address, path="", method="GET", body=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=60)
    connection.request(method, path if path.startswith("/") else parts.path + path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def test_it_is_on_this_machine_and_under_a_policy(served):
    status, _, headers = ask(served[0])
    assert (status, urlsplit(served[0]).hostname, headers["Cache-Control"]) == (200, "127.0.0.1", "no-store")
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/", "/static/app.js", "/wrong/", "/wrong/demo", "/%C3%A9/"])
def test_no_token_no_answer(served, path):
    assert [ask(served[0], path, method)[0] for method in ("GET", "POST")] == [403, 403]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.test"}, {"Host": "localhost"}, {"Origin": "http://other.test"}, {"Origin": "null"}],
)
def test_another_host_or_origin_is_refused(served, headers):
    assert ask(served[0], "open?name=t.csv", "POST", TABLE, **headers)[0] == 403


def test_a_request_never_names_a_path(served, tmp_path):
    address, folder = served
    (secret := tmp_path / "secret.csv").write_text("private,y\n1,a\n2,b\n")
    for name in (secret, "../../escaped.csv"):
        assert (
            "private" not in ask(address, ask(address, f"open?name={name}", "POST", TABLE)[2]["Location"])[1]
        )
    assert secret.read_text().startswith("private")
    assert {path.stem.isdecimal() for path in folder.rglob("*.csv")} == {True}
    assert ask(address, "static/..%2Fserver.py")[0] == 404


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(served):
    status, page, _ = ask(
        served[0], "open?name=t.csv", "POST", **{"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    )
    assert (status, "limit of 1,024 MB" in page) == (400, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_uploads_are_removed_on_exit_and_the_users_own_file_is_not(tmp_path, stop):
    (own := tmp_path / "own.csv").write_bytes(TABLE)
    (scratch := tmp_path / "scratch").mkdir()
    with running(scratch, own) as (app, address):
        root = address.rpartition("jobs/")[0]
        assert ask(root, "open?name=t.csv", "POST", TABLE)[0] == 303
        assert "own.csv" in ask(root)[1]
        assert [*scratch.rglob("*.csv")]
        app.send_signal(stop)
        app.wait(30)
    assert ([*scratch.iterdir()], own.read_bytes()) == ([], TABLE)


def test_a_port_in_use_or_an_absent_file_gets_a_message(served, cli):
    assert "in use" in cli("app", "--no-browser", "--port", urlsplit(served[0]).port, status=2).err
    assert "absent.csv" in cli("app", "absent.csv", "--no-browser", status=2).err


def test_an_edit_that_asks_for_nothing_is_refused(served):
    saved = Path(__file__).with_name("models") / "format-3-classes.json"
    address = ask(served[0], "open?name=m.json", "POST", saved.read_bytes())[2]["Location"]
    for _ in range(200):  # a job's page leads on to the model once that is read
        address = ask(served[0], address)[2]["Location"] or address
        if "/models/" in address:
            break
    status, page, _ = ask(served[0], f"{address}/edit", "POST", b"")
    assert (status, "asks for no change" in page) == (400, True)
