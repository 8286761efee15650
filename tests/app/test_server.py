"""The app as a program and a server, with no browser."""

import html
import io
import os
import re
import socket
import sys
import time
import zipfile
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

from nearkin.data import IRIS
from tests.app.conftest import started
from tests.chinese import write_sales


class Client:
    def __init__(self, address):
        self._parts = urlsplit(address)
        self.port, self.query = self._parts.port, self._parts.query

    def send(self, path, body=None, query=None, **headers):
        connection = HTTPConnection(self._parts.hostname, self.port, timeout=300)
        address = f"{path}?{self.query if query is None else query}"
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", address, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def post(self, action, **fields):
        """Returns the page, once the work is done."""
        boundary, body = encode_multipart(MultiDict(fields))
        kind = f"multipart/form-data; boundary={boundary}"
        assert self.send(f"/{action}", body, Content_Type=kind).status == 303
        while 'id="stop"' in (page := html.unescape(self.send("/").body.decode())):
            time.sleep(0.1)
        return page

    def file(self, name):
        response = self.send(f"/files/{name}")
        assert response.status == 200
        return response.body


def upload(content, name=None):
    name, content = (content.name, content.read_bytes()) if name is None else (name, content)
    return FileStorage(io.BytesIO(content), name)


def errors(page):
    return re.findall('<p class="error" role="alert">(.*?)</p>', page)


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with started(tmp_path_factory.mktemp("idle") / "app", "--no-browser", IRIS) as app:
        yield Client(app.address)


def test_the_first_line_is_a_loopback_address_with_a_token(start, idle):
    address = start().address
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{48}", address)
    assert idle.query not in address


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_listens_on_the_loopback_address_only(idle):
    psutil = pytest.importorskip("psutil")
    listening = (c.laddr for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN)
    assert [address.ip for address in listening if address.port == idle.port] == ["127.0.0.1"]


def test_a_file_on_the_command_line_is_opened(idle):
    assert b"petal_width" in idle.send("/").body and idle.file("table") == IRIS.read_bytes()


@pytest.mark.parametrize(
    ("path", "body"),
    [("/", None), ("/files/table", None), ("/static/app.js", None), ("/stop", b"")],
)
def test_every_address_needs_the_token_and_refuses_other_sites(idle, path, body):
    own = f"http://127.0.0.1:{idle.port}"
    assert idle.send(path, body, Origin=own, Sec_Fetch_Site="same-origin").status in (200, 303)
    assert idle.send(path, body, Host=f"localhost:{idle.port}").status in (200, 303)
    for fault in (
        {"query": ""},
        {"query": "token="},
        {"query": "token=%E4%B8%AD"},
        {"query": idle.query[:-1]},
        {"Host": f"example.test:{idle.port}"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        response = idle.send(path, body, **fault)
        assert response.status == 403 and b"petal" not in response.body, fault
        assert idle.query.encode() not in response.body


@pytest.mark.skipif(os.name == "nt", reason="the browser is a shell script")
def test_the_browser_gets_a_token_that_works_once(tmp_path):
    script, seen = tmp_path / "browser", tmp_path / "seen"
    script.write_text(f'#!/bin/sh\necho "$1" > {seen}.part && mv {seen}.part {seen}\n')
    script.chmod(0o700)
    with started(tmp_path / "app", BROWSER=str(script)) as app:
        client, end = Client(app.address), time.monotonic() + 60
        while not seen.exists() and time.monotonic() < end:
            time.sleep(0.05)
        given = urlsplit(seen.read_text().strip()).query
        assert given != client.query
        assert client.send("/", query=given).getheader("Location") == f"/?{client.query}"
        assert client.send("/", query=given).status == 403


def test_a_port_in_use_and_a_missing_file_are_named(nearkin):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in nearkin.fails("app", "--no-browser", "--port", port)
    assert "There is no file none.csv" in nearkin.fails("app", "none.csv", "--no-browser")


def test_its_files_are_those_of_the_commands_that_it_shows(start, nearkin):
    known, new = write_sales(Path())
    app = start()
    client = Client(app.address)
    client.post("open", file=upload(known))
    client.post("choose", target="总价", option=["category=房龄", "ignore=电梯"], k="3,5", fit="")
    page = client.post(
        "predict", file=upload(new), option=["keep-all", "interval=0.9"], **{"as": "csv"}
    )
    fit, explain, predict = re.findall("<code>nearkin (.*?)</code>", page)
    assert fit.startswith("fit 成交.csv --target 总价 --category 房龄 --ignore 电梯 --k ")

    Path("row.csv").write_bytes(client.file("row"))
    nearkin(*fit.replace('"', "").split())
    nearkin(*explain.replace('"', "").split(), "--out", "reasons.html")
    nearkin(*predict.split())
    assert client.file("model") == Path("成交.nearkin").read_bytes()
    assert client.file("report") == Path("成交-report.html").read_bytes()
    assert client.file("reasons") == Path("reasons.html").read_bytes()
    assert client.file("predictions") == Path("待估-predictions.csv").read_bytes()
    assert list(app.folder.iterdir()) == []  # so nothing is left, however the app is stopped


def test_a_request_names_no_path(start, tmp_path):
    secret, written = tmp_path / "secret.csv", tmp_path / "written.html"
    secret.write_text("hidden,b\n1,2\n")
    app = start(IRIS)
    client = Client(app.address)
    for name in (str(secret), "../secret.csv", "-"):
        assert "hidden," not in client.post("open", file=upload(IRIS.read_bytes(), name))
        assert client.file("table") == IRIS.read_bytes()
    options = [f"{name}={written}" for name in ("out", "report", "predictions")]
    page = client.post("choose", target="species", k="3", option=options, out=str(written), fit="")
    assert errors(page) == [] and client.file("model")
    assert client.send("/files/..%2Fsecret.csv").status == 404
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["app", "secret.csv"]


def test_a_bad_file_gets_the_commands_message_and_loses_no_work(start, nearkin):
    client = Client(start(IRIS).address)
    client.post("choose", target="species", k="3", fit="")
    client.post("predict", file=upload(IRIS))
    names = "table", "model", "report", "predictions"
    before = list(map(client.file, names))
    Path("m.nearkin").write_bytes(before[1])
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", b"0," * 150_000_000)
    for name, content in {
        "empty.csv": b"",
        "paper.pdf": b"%PDF-1.7 and so on",
        "cut.xlsx": before[3][:-200],
        "bomb.zip": bomb.getvalue(),
    }.items():
        Path(name).write_bytes(content)
        expected = nearkin.fails("predict", "m.nearkin", name).removeprefix("Error: ")
        assert expected in errors(client.post("open", file=upload(content, name)))
        assert errors(client.post("predict", file=upload(content, name))) == [expected] * 2
    assert "damaged" in errors(client.post("open", file=upload(before[1][:-99], "m.nearkin")))[0]
    assert "too large" in errors(client.post("choose", target="species", k="500", fit=""))[-2]
    assert list(map(client.file, names)) == before


def test_a_file_that_needs_an_option_can_be_read_again(start):
    client = Client(start().address)
    content = "名稱,價格\n".encode("big5") + b"".join(b"%d,%d\n" % (i % 7, i) for i in range(30))
    client.post("open", file=upload(content, "big5.csv"))
    assert "--target 價格" not in client.post("choose", target="價格")
    client.post("read", encoding="big5")
    assert "--target 價格 --encoding big5" in client.post("choose", target="價格")
    assert "--target 價格 --encoding big5 --missing 3" in client.post(
        "read", encoding="big5", missing="3"
    )


def test_choices_outlast_a_wrong_file_and_a_wrong_separator(start):
    client, chosen = Client(start(IRIS).address), "--target species --ignore sepal_width --k 3"
    assert chosen in client.post("choose", target="species", option="ignore=sepal_width", k="3")
    assert "only one column" in errors(client.post("read", separator=";"))[0]
    assert chosen in client.post("read")
    assert "--k 3" not in client.post("open", file=upload(b"a,b\n1,2\n3,4\n", "other.csv"))
    assert chosen in client.post("open", file=upload(IRIS))

    client.post("choose", target="species", option="group=petal_width")
    page = client.post(
        "choose", target="species", option=["group=sepal_width", "group=petal_width"]
    )
    assert "--target species --group sepal_width --report" in page


def test_values_from_the_page_of_an_earlier_model_go_to_their_own_columns(start):
    client = Client(start(IRIS).address)
    client.post("choose", target="species", option="ignore=sepal_length", k="3", fit="")
    client.post("ask", sepal_length="1", sepal_width="2", petal_length="3", petal_width="4")
    assert client.file("row").decode().replace('"', "").split() == [
        "sepal_width,petal_length,petal_width,#",
        "2,3,4,1",
    ]
