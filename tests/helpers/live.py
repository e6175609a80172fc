"""Real `unwritten` commands and a real UI, and waiting for what they do."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

UNWRITTEN = Path(sys.executable).with_name("unwritten")
PATIENCE_S = 300


def until(condition):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return value


@contextmanager
def repeating(action):
    done = threading.Event()

    def repeat():
        while not done.wait(0.1):
            action()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """A command in a process group of its own, as in a terminal. It prints into `log`."""

    def __init__(self, arguments, folder, log):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*map(str, arguments)], cwd=folder, stdout=file, stderr=file, start_new_session=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.family() if self.process.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        print(self.log.read_text()[-6000:])

    def family(self):
        top = psutil.Process(self.process.pid)
        return [top, *top.children(recursive=True)]

    def wait_for(self, text):
        until(lambda: self.process.poll() is not None or text in self.log.read_text())
        assert text in self.log.read_text()

    def stop(self, signal):
        """Signal its group, and wait until every process that it started has gone."""
        family = self.family()
        os.killpg(self.process.pid, signal)
        code = self.process.wait(PATIENCE_S)
        until(lambda: not any(map(is_alive, family)))
        return code


class Ui(Command):
    def __init__(self, arguments, folder, log):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = None
        super().__init__([*arguments, "--port", self.port], folder, log)

    def ask(self, query):
        """The one field that a GraphQL query asks for, once the server answers."""

        def answer():
            assert self.process.poll() is None
            link = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
            with suppress(OSError, HTTPException), closing(link):
                body = json.dumps({"query": query})
                headers = {
                    "Content-Type": "application/json",
                    "Authorization": f"token {self.token}",
                }
                link.request("POST", "/graphql", body, headers)
                return json.load(link.getresponse()).get("data")

        (field,) = until(answer).values()
        return field

    def assets(self):
        nodes = self.ask("{ assetNodes { assetKey { path } } }")
        return {"/".join(node["assetKey"]["path"]) for node in nodes}

    def runs(self, corpus):
        """Oldest first."""
        fields = "id status jobName tags { key value }"
        runs = self.ask(f"{{ runsOrError {{ ... on Runs {{ results {{ {fields} }} }} }} }}")
        return [run for run in runs["results"][::-1] if run["jobName"] == f"{corpus}_job"]

    def finished(self, corpus, n_before):
        """The run that follows the first `n_before`, once it has ended."""
        ends = ("SUCCESS", "FAILURE", "CANCELED")
        return until(lambda: [r for r in self.runs(corpus)[n_before:][:1] if r["status"] in ends])[
            0
        ]

    def sensor_says(self, corpus, text):
        """Wait for a tick that starts from now on and skips for this reason."""
        place = 'repositoryLocationName: "unwritten", repositoryName: "__repository__"'
        fields = "... on Sensor { sensorState { ticks(limit: 3) { timestamp skipReason } } }"
        selector = f'{{ {place}, sensorName: "{corpus}_changes" }}'
        query = f"{{ sensorOrError(sensorSelector: {selector}) {{ {fields} }} }}"
        since = time.time()

        def said():
            ticks = self.ask(query).get("sensorState", {}).get("ticks", [])
            return any(t["timestamp"] > since and text in (t["skipReason"] or "") for t in ticks)

        until(said)


@contextmanager
def served_project(folder, log, program=UNWRITTEN, project="."):
    with Ui([program, "ui", project], folder, log) as ui:
        ui.wait_for("Ctrl-C stops")
        ui.token = re.search(rf"Open {ui.url}/\?token=(\w+)\n", log.read_text())[1]
        yield ui


@contextmanager
def browser_page(*origins):
    """A page of the first origin. Requests to any but these are aborted, and fail the test."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    quiet = ["background-networking", "component-update", "sync", "quic"]
    outside = []

    def is_outside(url):
        return not re.sub("^ws", "http", url).startswith(tuple(f"{o}/" for o in origins))

    with sync_playwright() as playwright:
        args = [f"--disable-{feature}" for feature in quiet]
        browser = playwright.chromium.launch(executable_path=program, args=args)
        page = browser.new_page(base_url=origins[0], viewport={"width": 1600, "height": 1200})
        page.context.route(
            is_outside, lambda route: (outside.append(route.request.url), route.abort())
        )
        page.on("websocket", lambda opened: is_outside(opened.url) and outside.append(opened.url))
        page.set_default_timeout(1000 * PATIENCE_S)
        expect.set_options(timeout=1000 * PATIENCE_S)
        yield page
        browser.close()
    assert not outside
