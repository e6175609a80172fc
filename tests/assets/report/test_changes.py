"""Flags, notes and corrections: kept by the browser, saved, merged, and taken into the project."""

import json
import re
import shutil

import pympi
from playwright.sync_api import expect

from helpers import reports
from helpers.browsing import correct, expect_open, listed, note, press, report_of, save, visit
from helpers.elan import ElanFile
from helpers.projects import build, command, table
from helpers.reports import DRAFTED, TIMED, UNTIMED, saved_edit, write_review
from unwritten_corpus.storage.digests import file_digest


def load(page, path):
    page.set_input_files("#load-file", path)
    expect(page.locator("#status")).to_contain_text(path.name)


def test_changes_survive_a_reload_and_stay_with_their_corpus(page, speech, said, tmp_path):
    visit(page, report_of(speech), id=said[DRAFTED].id)
    expect_open(page, said[DRAFTED].id)
    press(page, "e")
    expect(page.locator("#editor")).to_have_value("kulo sumu misa")
    press(page, "Control+Enter")
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    page.locator("#list .row").nth(TIMED).click()
    expect(page.locator("#save")).to_have_text("Save")
    page.go_back()
    expect_open(page, said[DRAFTED].id)
    press(page, "e x Escape")
    expect(page.locator(".sentence.corrected")).to_have_count(0)
    correct(page, reports.HOSTILE)
    note(page, "ask Rosa")
    press(page, "f t ! ")

    page.reload()
    expect(page.locator(".sentence.corrected")).to_have_text(
        [reports.HOSTILE, f"{said[DRAFTED].translation}!"]
    )
    expect(page.locator("#note")).to_have_value("ask Rosa")
    expect(page.locator("#flag")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#save")).to_have_text("Save 4 changes")
    for address in ({"mark": "flagged"}, {"mark": "corrected"}, {"q": "rosa"}):
        visit(page, report_of(speech), **address)
        assert listed(page) == [said[DRAFTED].id]

    # Another project's corpus of the same name, with other recordings.
    namesake = shutil.copytree(speech / "output/unspaced/report", tmp_path / "namesake")
    items = (namesake / "items.js").read_text()
    (namesake / "items.js").write_text(items.replace('"name":"unspaced"', '"name":"field"'))
    saved = save(page, tmp_path / "saved.json")
    for url in (report_of(speech, "unspaced"), (namesake / "index.html").as_uri()):
        visit(page, url, view="changes")
        expect(page.locator("#change-count")).to_have_text("No changes yet.")
    load(page, saved)
    expect(page.locator("#status")).to_contain_text("it is from another corpus")


def test_saving_keeps_what_is_being_typed_in_a_file_named_by_its_time(page, speech, said):
    visit(page, report_of(speech), id=said[DRAFTED].id)
    expect_open(page, said[DRAFTED].id)
    press(page, "e x")
    with page.expect_download() as saving:
        page.click("#save")
    (edit,) = json.loads(saving.value.path().read_text())["edits"]
    assert edit["value"] == "kulo sumu misax"
    assert re.fullmatch(
        r"field-review-\d{4}-\d\d-\d\d-\d{6}\.json", saving.value.suggested_filename
    )


def test_a_colleagues_file_merges_and_what_does_not_fit_is_named(page, speech, said, tmp_path):
    visit(page, report_of(speech), id=said[DRAFTED].id)
    expect_open(page, said[DRAFTED].id)
    correct(page, "kulo sumo misa")
    note(page, "mine")
    mine = save(page, tmp_path / "mine.json")
    recordings = json.loads(mine.read_text())["recordings"]
    root = speech / "field"
    edits = [
        saved_edit(root, said[DRAFTED], "transcription", "kulo fi misa", key="a"),
        saved_edit(root, said[DRAFTED], "note", "theirs", key="b"),
        saved_edit(root, said[TIMED], "transcription", "old", was="an earlier text", key="c"),
        saved_edit(root, said[UNTIMED], "flag", "flagged", key="d"),
        saved_edit(root, said[UNTIMED], "note", "of a lost one", key="e") | {"item": "gone"},
    ]
    theirs = write_review(tmp_path / "theirs.json", edits, recordings=recordings)
    page.evaluate("localStorage.clear()")
    visit(page, report_of(speech), view="changes", id=said[DRAFTED].id)
    for path, n_new in [(theirs, 5), (mine, 2), (theirs, 0)]:
        load(page, path)
        expect(page.locator("#status")).to_contain_text(f"Merged {n_new} new changes")
    expect(page.locator("#change-rows .trouble")).to_have_text(
        [
            "Not used: it was also corrected later",
            "Not used: the corpus has since changed",
            "Not used: the corpus has no such item",
        ]
    )
    (tmp_path / "cut.json").write_text(mine.read_text()[:200])
    for path, cause in [
        (tmp_path / "cut.json", "no file saved from a report"),
        (write_review(tmp_path / "new.json", [], version=2), "a newer Unwritten"),
        (write_review(tmp_path / "odd.json", [{"key": 1}], recordings=recordings), "damaged"),
    ]:
        load(page, path)
        expect(page.locator("#status")).to_contain_text(cause)
    page.get_by_role("button", name="Withdraw").nth(2).click()
    expect(page.locator("#change-rows tr")).to_have_count(6)

    press(page, "1")
    expect(page.locator("#note")).to_have_value("theirs\nmine")
    expect(page.locator(".sentence.corrected")).to_have_text("kulo sumo misa")
    expect(page.locator("#detail .warning")).to_contain_text("“kulo fi misa” is not used")
    press(page, "e Enter")
    expect(page.locator("#detail .warning")).to_have_count(0)
    press(page, "Home")
    expect(page.locator("#detail .warning")).to_contain_text("“old” is not used")
    expect(page.locator(".sentence.corrected")).to_have_count(0)


def test_a_corrected_draft_becomes_the_users_own_text(page, speech, said, tmp_path):
    folder = shutil.copytree(speech, tmp_path / "project")
    corpus = {path: file_digest(path) for path in (folder / "field").iterdir()}
    name = said[DRAFTED].id
    visit(page, report_of(folder), id=name)
    expect_open(page, name)
    correct(page, "Kulo  sumo wawa.")
    note(page, "a new word")
    saved = save(page, tmp_path / "saved.json")
    press(page, "f")

    assert "transcriptions 1" in command("correct", saved, "--project", folder).output
    reports.build_reports(folder, "field")
    assert corpus == {path: file_digest(path) for path in (folder / "field").iterdir()}
    texts = table(folder, "field/transcriptions").set_index("utterance_id").text
    assert texts[name] == "Kulo sumo wawa."
    build(folder, "field/exports")
    exported = pympi.Elan.Eaf(str(folder / "output/field/exports/dialogue.eaf"))
    for tier, text in [("transcription", "Kulo sumo wawa."), ("notes", "a new word")]:
        assert [
            own[2] for own in exported.get_annotation_data_for_tier(f"unwritten-report-{tier}@A")
        ] == [text]

    page.reload()
    expect(page.locator("[data-tier=forced-words] .word")).to_have_text(["Kulo", "sumo", "wawa"])
    expect(page.locator(".sentence.draft, .sentence.corrected")).to_have_count(0)
    expect(page.locator("#flag")).to_have_text("Flagged")
    # A colleague's browser has none of this one's storage.
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#note")).to_have_value("a new word")
    press(page, "5")
    expect(page.get_by_role("cell", name="In the project", exact=True)).to_have_count(2)

    # Respelt in an export, it is still in use, and shown as it is now.
    export = ElanFile(folder / "output/field/exports/dialogue.eaf")
    words = "unwritten-forced-words@A"
    export.respell(words, export.texts(words).index("wawa"), "wowo")
    export.save(folder / "field/checked.eaf")
    reports.build_reports(folder, "field")
    page.reload()
    expect(page.get_by_role("cell", name="In the project", exact=True)).to_have_count(2)
    press(page, "1")
    expect(page.locator(".sentence.transcription")).to_have_text("Kulo sumo wowo.")
    expect(page.locator(".sentence.corrected, .sentence.replaced")).to_have_count(0)
    expect(page.locator("#detail")).not_to_contain_text("is not used")
    build(folder, "field/exports")
    exports = map(ElanFile, (folder / "output/field/exports").glob("*.eaf"))
    tier = "unwritten-report-transcription@A"
    assert [own.texts(tier) for own in exports if tier in own.tiers] == [["Kulo sumo wowo."]]
