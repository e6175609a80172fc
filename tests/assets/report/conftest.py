import os
import shutil

import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from helpers import reports
from helpers.projects import table

QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        args = [f"--disable-{feature}" for feature in QUIET]
        yield playwright.chromium.launch(executable_path=program, args=args)


@pytest.fixture(scope="package")
def context(browser):
    context = browser.new_context()
    yield context
    context.close()


@pytest.fixture
def page(context):
    """A page that must raise no error, and ask for nothing but files and the test's own server."""
    page, faults = context.new_page(), []
    page.set_viewport_size({"width": 1200, "height": 800})
    allowed = "file:", "data:", "blob:", "http://127.0.0.1:"
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(allowed) or faults.append(r.url))
    yield page
    if page.url.startswith(allowed):
        page.evaluate("localStorage.clear()")
    page.close()
    assert not faults


def built_once(tmp_path_factory, name, write):
    """By whichever of pytest's workers needs it first. No test may change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            folder.mkdir()
            reports.build_reports(write(folder))
    return folder


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    return built_once(tmp_path_factory, "speech-reports", reports.write_speech_project)


@pytest.fixture(scope="session")
def sign(tmp_path_factory):
    return built_once(tmp_path_factory, "sign-reports", reports.write_sign_project)


@pytest.fixture(scope="session")
def said(speech):
    """The utterances of `field`, by recording and time."""
    return [*table(speech, "field/utterances").sort_values(["media", "start_s"]).itertuples()]
