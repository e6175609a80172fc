"""A real `unwritten ui` admits only those who have its token."""

import signal
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from helpers.editing import write_story
from helpers.live import browser_page, served_project
from helpers.projects import write_project
from unwritten_pipelines.server.admission import keep_token

QUERY = "/graphql?query=%7Bversion%7D"
OPEN_WEBSOCKET = """url => new Promise(done => {
    const socket = new WebSocket(url, "graphql-ws");
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Dagster takes the brackets for a wildcard."""
    folder = tmp_path_factory.mktemp("token") / "stories [2024]"
    return write_project(folder, write_story(folder / "field") + "watch = false")


@pytest.fixture(scope="module")
def ui(folder):
    with served_project(folder, folder / "ui.log") as ui:
        yield ui


def answer(ui, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", ui.port)) as link:
        link.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        response = link.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def cookie_of(ui):
    return answer(ui, f"/?token={ui.token}").getheader("set-cookie").partition(";")[0]


def websocket_opens(ui, **headers):
    address = f"ws://127.0.0.1:{ui.port}/graphql"
    try:
        with connect(address, subprotocols=["graphql-ws"], additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@contextmanager
def tunnel(port):
    """Passes bytes from another port, as `ssh -L` does. Gives its address."""

    def pump(source, target):
        with suppress(OSError):
            while block := source.recv(1 << 16):
                target.sendall(block)
            target.shutdown(socket.SHUT_WR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=pump, args=[self.request, far], daemon=True).start()
                pump(far, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.mark.parametrize(
    "path",
    ["/", QUERY, "/server_info", "/favicon.png", "/logs/a/out", "/download_debug/a", "/assets/a"],
)
def test_every_route_refuses_a_missing_or_wrong_token(ui, folder, path):
    wrong, joint = ui.token[:-1], "&" if "?" in path else "?"
    refusals = [
        answer(ui, path),
        answer(ui, path, "POST"),
        answer(ui, f"{path}{joint}token="),
        answer(ui, f"{path}{joint}token={wrong}%C3%A9"),
        answer(ui, path, Authorization=f"token {wrong}"),
        answer(ui, path, Cookie=cookie_of(ui)[:-1]),
    ]
    for refusal in refusals:
        assert refusal.status == 403 and "unwritten ui" in refusal.text
        assert ui.token not in refusal.text and folder.name not in refusal.text


def test_the_token_is_taken_from_the_address_a_header_or_the_cookie(ui):
    assert "version" in answer(ui, f"{QUERY}&token={ui.token}").text
    assert "version" in answer(ui, QUERY, Authorization=f"token {ui.token}").text
    assert "version" in answer(ui, QUERY, Cookie=cookie_of(ui)).text
    assert websocket_opens(ui, Authorization=f"token {ui.token}")
    assert websocket_opens(ui, Cookie=cookie_of(ui), Origin=ui.url)
    assert not websocket_opens(ui)


@pytest.mark.parametrize(
    "header",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Referer": "http://127.0.0.1:1/"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_the_cookie_does_not_count_on_a_request_from_another_page(ui, header):
    assert answer(ui, QUERY, Cookie=cookie_of(ui), **header).status == 403


def test_a_browser_works_through_a_tunnel_and_another_port_cannot_borrow_its_cookie(ui, served):
    with tunnel(ui.port) as url, browser_page(url, served.url) as page:
        page.goto("/")
        expect(page.get_by_text("This page needs its token.")).to_be_visible()
        page.goto(f"/assets/field/corpus?token={ui.token}")
        expect(page.get_by_role("button", name="Materialize").first).to_be_visible()
        assert ui.token not in page.url + page.evaluate("document.cookie")
        (cookie,) = page.context.cookies()
        assert url.rpartition(":")[2] in cookie["name"] and cookie["sameSite"] == "Strict"
        websocket = f"{url.replace('http', 'ws')}/graphql"
        assert page.evaluate(OPEN_WEBSOCKET, websocket)

        (served.folder / "index.html").write_text(f'<a href="{url}/?token={ui.token}">UI</a>')
        page.goto(f"{served.url}/")
        assert not page.evaluate(OPEN_WEBSOCKET, websocket)
        with page.expect_response(url + QUERY) as borrowed:
            fetch = "url => fetch(url, {credentials: 'include', mode: 'no-cors'}).catch(() => {})"
            page.evaluate(fetch, url + QUERY)
        assert borrowed.value.status == 403

        page.context.clear_cookies()
        page.get_by_text("UI").click()
        expect(page.get_by_role("link", name="Runs").first).to_be_visible()


def test_telemetry_is_off_in_a_folder_with_brackets_in_its_name(ui):
    assert "telemetry:\n  enabled: false" in ui.ask("{ instance { info } }")["info"]


def test_nothing_else_listens_where_another_account_can_reach_it(ui):
    ui.assets()
    family = ui.family()
    ports = {tuple(link.laddr) for process in family for link in process.net_connections("inet")}
    assert ports == {("127.0.0.1", ui.port)}
    paths = {link.laddr for process in family for link in process.net_connections("unix")} - {""}
    assert paths and all(path.startswith("/") for path in paths)
    assert {Path(path).parent.stat().st_mode & 0o777 for path in paths} == {0o700}
    for process in family:
        with suppress(psutil.NoSuchProcess):
            assert ui.token not in " ".join(process.cmdline())


def test_the_token_outlasts_the_ui_in_a_private_file(ui, folder):
    assert ui.stop(signal.SIGTERM) == 0
    home = folder / "output/.dagster"
    assert (home / "token").stat().st_mode & 0o777 == 0o600
    assert keep_token(home) == ui.token


def test_a_token_that_is_empty_or_was_open_to_others_is_replaced(tmp_path):
    first = keep_token(tmp_path)
    (tmp_path / "token").chmod(0o644)
    assert keep_token(tmp_path) != first
    (tmp_path / "token").write_text("")
    assert len(keep_token(tmp_path)) == 48
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
