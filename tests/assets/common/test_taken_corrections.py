"""Files that a report has saved, as the project reads them."""

import shutil

import numpy as np
import pytest
import soundfile

from helpers.field_corpora import project, write_eaf, write_tone
from helpers.projects import build, command, made, table, write_project
from helpers.reports import saved_edit, write_review
from unwritten_corpus.errors import InputError
from unwritten_corpus.simulated.voices import write_voices

SENTENCES = [(0, 1000, "one"), (1500, 2500, ""), (3000, 4000, "three")]


@pytest.fixture
def folder(tmp_path):
    write_tone(tmp_path / "field/story.wav")
    write_eaf(tmp_path / "field/story.eaf", {"tx": SENTENCES}, {"story.wav": 0})
    write_project(tmp_path, project("elan", "field", 'tiers.transcription = "tx"'))
    build(tmp_path, "field/utterances")
    return tmp_path


def items(folder):
    return [*table(folder, "field/utterances").sort_values(["media", "start_s"]).itertuples()]


def take_in(folder, *edits, name="saved.json"):
    command("correct", write_review(folder / name, [*edits]), "--project", folder)


def texts_and_remarks(folder):
    build(folder, "field/transcriptions", "field/utterances")
    problems = made(folder, "field/utterances").problems
    remarks = [own["reason"] for own in problems if "corrected" in own["reason"]]
    return sorted(table(folder, "field/transcriptions").text), remarks


def test_files_merge_and_a_later_edit_replaces_or_withdraws_an_earlier_one(folder):
    root, (first, second, _) = folder / "field", items(folder)
    mine = saved_edit(root, second, "transcription", "two", key="a", at="2025-01-02")
    theirs = saved_edit(root, second, "transcription", "too", key="b")
    take_in(folder, mine)
    again = command("correct", folder / "saved.json", "--project", folder)
    assert "was taken in before" in again.output
    take_in(folder, theirs, saved_edit(root, first, "translation", "uno", key="c"))
    texts, (remark,) = texts_and_remarks(folder)
    assert texts == ["one", "three", "two"] and items(folder)[0].translation == "uno"
    assert remark.startswith('the corrected transcription "too" is not used')

    # Its clock is behind, but it was made in sight of both.
    take_in(folder, mine | {"key": "d", "value": "to", "at": "2020", "replaces": ["a", "b"]})
    assert texts_and_remarks(folder) == (["one", "three", "to"], [])
    take_in(folder, mine | {"key": "e", "value": "", "replaces": ["a", "b", "d"]})
    assert texts_and_remarks(folder) == (["one", "three"], [])
    shutil.rmtree(folder / "corrections")
    assert texts_and_remarks(folder) == (["one", "three"], [])
    assert not items(folder)[0].translation


@pytest.mark.parametrize(
    ("first", "seconds", "cause"),
    [
        ((0, 1050, "one"), 4, ""),
        ((0, 1000, "won"), 4, ""),
        ((0, 1000, "eins"), 4, 'the corpus has since changed to "eins"'),
        ((0, 400, "one"), 4, "other times"),
        ((200, 1000, "one"), 4, "no such item"),
        ((0, 1000, "one"), 5, "another version of story.wav"),
    ],
)
def test_a_correction_that_no_longer_fits_is_named_and_not_applied(folder, first, seconds, cause):
    take_in(folder, saved_edit(folder / "field", items(folder)[0], "transcription", "won", "one"))
    write_eaf(folder / "field/story.eaf", {"tx": [first, *SENTENCES[1:]]}, {"story.wav": 0})
    write_tone(folder / "field/story.wav", seconds)
    texts, remarks = texts_and_remarks(folder)
    assert ("won" in texts) == (not cause)
    assert [cause in remark and '"won"' in remark for remark in remarks] == [True] * bool(cause)


@pytest.mark.parametrize("is_annotated", [False, True])
def test_an_utterance_that_was_cut_at_pauses_gets_its_text_and_no_other_moves(folder, is_annotated):
    wavs = sorted(write_voices(folder / "voices", 8).glob("all/wavs/*.wav"))
    pieces = [piece for wav in wavs for piece in (soundfile.read(wav)[0], np.zeros(24_000))]
    soundfile.write(folder / "field/talk.wav", np.concatenate(pieces), 16_000)
    if is_annotated:
        write_eaf(folder / "field/talk.eaf", {"tx": [(0, 100, "so")]}, {"talk.wav": 0})
    build(folder, "field/utterances")
    before = items(folder)
    assert len(before) > 8
    take_in(folder, saved_edit(folder / "field", before[-4], "transcription", "heard"))
    assert texts_and_remarks(folder)[1] == []
    assert [repr(item[1:]) for item in items(folder)] == [repr(item[1:]) for item in before]
    assert (
        table(folder, "field/transcriptions").set_index("utterance_id").text[before[-4].id]
        == "heard"
    )


def test_a_wrong_file_or_place_is_refused_and_nothing_is_copied(folder):
    edit = saved_edit(folder / "field", items(folder)[0], "note", "hm")
    good = write_review(folder / "good.json", [edit])
    (folder / "cut.json").write_text(good.read_text()[:90])
    foreign = edit | {"place": edit["place"] | {"media": "other.wav"}}
    for path, message in [
        (folder / "cut.json", "cut.json: is no file saved from a report, or is damaged"),
        (write_review(folder / "a.json", [edit | {"value": 3}]), r"edits\.0\.value"),
        (write_review(folder / "b.json", [{}], version=2), "newer Unwritten"),
        (write_review(folder / "c.json", [edit], corpus="feld"), "--corpus"),
        (write_review(folder / "d.json", [foreign]), "is from another corpus"),
    ]:
        with pytest.raises(InputError, match=message):
            command("correct", good, path, "--project", folder)
    assert not (folder / "corrections").exists()
    write_project(
        folder, project("elan", "field", 'tiers.transcription = "tx"', 'corrections = "field/c"')
    )
    with pytest.raises(InputError, match="nothing is ever written into a corpus"):
        command("correct", good, "--project", folder)
