"""The report, in a browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers.projects import build, made, sign_project, speech_project, table

QUIET = ["background-networking", "component-update", "sync", "quic"]
HOSTILE = "</script><script>document.title='run'</script> <img src=x> =1+1 tsá"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        args = [f"--disable-{feature}" for feature in QUIET]
        yield playwright.chromium.launch(executable_path=program, args=args)


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask for nothing but files."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    expect.set_options(timeout=30_000)
    yield page
    page.close()
    assert not faults


def test_search_and_play_a_word(tmp_path, page):
    speech_project(tmp_path)
    (tmp_path / "voices/all/translations/u003.words").write_text(HOSTILE, encoding="utf-8")
    build(tmp_path, "voices/report")
    page.goto(made(tmp_path, "voices/report").facts["report"])
    expect(page.locator("#list a")).to_have_count(6)
    expect(page.locator("#scores tr.default").first).to_contain_text("pause-aware")
    for query, n_found in [("tsà", 0), ("TSA\u0301", 1), ("u00", 6), ("tsa script", 1)]:
        page.fill("#search", query)
        expect(page.locator("#list a")).to_have_count(n_found)
    page.click("#list a")
    expect(page.locator("#detail dd").last).to_have_text(HOSTILE)
    assert page.title() == "voices · Unwritten" and not page.locator("img").count()

    gold = table(tmp_path, "voices/gold_times").query("utterance_id == 'u003' and tier == 'word'")
    word, button = gold.iloc[1], page.locator(".gold .word").nth(1)
    expect(button).to_have_text(word.label)
    button.click()
    page.wait_for_function("(a = document.querySelector('audio')).paused && a.played.length")
    start_s, end_s = page.evaluate("[a.played.start(0), a.played.end(0)]")
    assert start_s == pytest.approx(word.start_s, abs=0.01)
    assert word.end_s <= end_s < page.evaluate("a.duration")

    page.goto(page.url.partition("#")[0])
    least_sure = table(tmp_path, "voices/review/table.parquet").iloc[0]
    page.locator("#review a").first.click()
    expect(page.locator("#detail h2")).to_have_text(least_sure.utterance_id)
    expect(page.locator("#detail .review")).to_contain_text(least_sure.reason)
    page.click("summary:has-text('timed_words_match_text')")
    page.click("#problems a:text-is('u003')")
    expect(page.locator("#detail .warning")).to_contain_text(HOSTILE)


def test_a_clip_plays_beside_its_translation_and_attention(tmp_path, page):
    build(sign_project(tmp_path), "shapes/report")
    page.goto(made(tmp_path, "shapes/report").facts["report"])
    expect(page.locator("#detail h2")).to_have_text("clip007")
    reference = table(tmp_path, "shapes/clips").translation[7]
    expect(page.locator("#detail dd").first).to_have_text(reference)
    expect(page.locator("#scores")).to_contain_text("constant")
    expect(page.locator("canvas")).to_have_count(2)
    page.locator("canvas").first.click()
    page.wait_for_function("(v = document.querySelector('video')).played.length && v.videoWidth")
    assert page.evaluate("v.played.start(0)") > 0.3
