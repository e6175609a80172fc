"""Folders of annotation files and recordings, and workbooks, as corpora."""

import datetime
import shutil
import unicodedata
import zipfile

import openpyxl
import pytest

from helpers.field_corpora import project, write_eaf, write_textgrid, write_tone
from helpers.projects import build, command, write_project
from unwritten_assets.common.corpus import Corpus
from unwritten_corpus.errors import InputError
from unwritten_corpus.spelling import Conventions, letters_of
from unwritten_corpus.tables import workbooks
from unwritten_pipelines.project import load_project

BOTH = 'tiers = { transcription = "tx*", translation = "ft*" }'
ONE = {"tx": [(0, 1000, "a")], "ft": [(0, 1000, "b")]}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "c").mkdir()
    return tmp_path / "c"


def corpus(folder, *lines, format="elan", path="c"):
    write_project(folder.parent, project(format, path, *lines))
    loaded = load_project(folder.parent)
    if "field" not in loaded.corpora:
        raise loaded.troubles["field"]
    return Corpus(format, loaded.corpora["field"].source)


def sentences(found):
    texts = {entry.utterance_id: entry.text for entry in found.transcriptions}
    return [
        (u.speaker, u.start_s, u.end_s, texts.get(u.id), u.translation) for u in found.utterances
    ]


def test_speakers_who_overlap_keep_their_own_translations(folder):
    tiers = {
        "tx@A": [(0, 2000, "a1"), (2000, 3000, "a2"), (3000, 4000, "a3")],
        "tx@B": [(0, 2000, "b1"), (5000, 6000, "")],
        "ft@B": [(0, 2000, "B one")],
        "ft@A": [
            (50, 900, "A"),
            (900, 2100, "one"),
            (2100, 4000, "two three"),
            (8000, 9000, "four"),
        ],
        "ft@C": [(0, 2000, "C one")],
    }
    write_eaf(folder / "s.eaf", tiers, {"s.wav": 1500})
    write_tone(folder / "s.wav")
    assert sentences(corpus(folder, BOTH).read()) == [
        ("A", 1.5, 3.5, "a1", "A one"),
        ("A", 3.5, 5.5, "a2 a3", "two three"),
        ("A", 9.5, 10.5, None, "four"),
        ("B", 1.5, 3.5, "b1", "B one"),
        ("B", 6.5, 7.5, None, ""),
        ("C", 1.5, 3.5, None, "C one"),
    ]


def test_komnzo_is_offset_and_its_untimed_words_are_no_gold(folder, shared):
    shutil.copy(shared / "data/annotations/komnzo_test.eaf", folder)
    write_tone(folder / "audio/TCI20120827CDA-03.wav")
    found = corpus(folder, 'tiers = { transcription = "tx", words = "wd" }').read()
    assert sentences(found)[0] == ("Kurai Tawéth", 14.649, 16.089, "nabon ezi", "")
    assert not found.times and not found.uncut
    assert "field/gold_times" not in load_project(folder.parent).stages
    by_words = corpus(folder, 'tiers.transcription = "wd"').read()
    assert [own[:3] for own in sentences(by_words)] == [own[:3] for own in sentences(found)]


@pytest.mark.parametrize(
    ("link", "present", "chosen"),
    [
        ("../Sound/X.wav", ["../sound/x.WAV", "x.wav", "s.wav"], "../sound/x.WAV"),
        ("./gone/my%20x.wav", ["deep/MY X.wav", "s.wav"], "deep/MY X.wav"),
        ("https://example.invalid/x.wav", ["x.flac", "s.wav"], "x.flac"),
        ("file:///D:\\data\\x.wav", ["S.flac", "S.mp3"], "S.flac"),
        ("./x.wav", ["one/x.wav", "two/x.wav"], None),
    ],
)
def test_media_is_found_by_link_then_name_then_stem(folder, link, present, chosen):
    write_eaf(folder / "s.eaf", ONE, {link: 250})
    for name in present:
        write_tone(folder / name, 0.1)
    source = corpus(folder, BOTH)
    found = source.read()
    assert [(u.media, u.start_s) for u in found.utterances] == [(chosen, 0.25)] * bool(chosen)
    assert ("s.eaf" in [problem.item_id for problem in found.problems]) == (not chosen)
    assert not chosen or (folder / chosen).resolve() in source.files()


def test_sessions_that_reuse_a_name_keep_their_own_recordings(folder):
    for name in ("1/s.wav", "3/s.wav", "3/s.flac", "small/s.mp3"):
        write_tone(folder / name, 0.1)
    write_eaf(folder / "1/s.eaf", ONE)
    found = corpus(folder, BOTH).read()
    assert [u.media for u in found.utterances] == ["1/s.wav"] and found.uncut == ("3/s.wav",)
    for name in ("3/s.wav", "3/s.flac", "small/s.mp3"):
        (folder / name).unlink()
    (folder / "small").rmdir()
    write_eaf(folder / "3/s.eaf", ONE)
    assert [problem.item_id for problem in corpus(folder, BOTH).read().problems] == ["3/s.eaf"]


def test_each_signer_gets_a_camera_with_its_own_origin(folder):
    tiers = {"de_A": [(0, 1000, "a")], "de_B": [(0, 1000, "b")]}
    write_eaf(folder / "s.eaf", tiers, {"s_c.mp4": 0, "s_a.mp4": 100, "s_b.mp4": 200})
    for name in "abc":
        (folder / f"s_{name}.mp4").touch()
    lines = 'kind = "sign"', 'tiers.translation = "de_*"'
    with pytest.raises(InputError, match=r"s_c.mp4, s_a.mp4, s_b.mp4.*de_A. Set cameras"):
        corpus(folder, *lines).read()
    clips = corpus(folder, *lines, 'cameras = { "*_A" = "*_a.mp4", de_B = "*_b" }').read().clips
    assert [(c.signer, c.media, c.start_s) for c in clips] == [
        ("A", "s_a.mp4", 0.1),
        ("B", "s_b.mp4", 0.2),
    ]


def test_backups_wake_nothing_and_a_vanished_folder_is_an_error(folder):
    write_eaf(folder / "s.eaf", ONE)
    write_tone(folder / "s.wav")
    for name in ("s.eaf.001", "s.eaf~", "s.pfsx", "._s.eaf", "s.mp3", "~$s.eaf"):
        (folder / name).write_text("x")
    source = corpus(folder, BOTH)
    assert source.files() == [folder / "s.eaf", folder / "s.wav"]
    build(folder.parent, "field/corpus")
    stages = [*load_project(folder.parent).stages]
    shutil.rmtree(folder)
    assert [*load_project(folder.parent).stages] == stages
    with pytest.raises(InputError, match="not found"):
        source.files()


def test_one_bad_file_or_annotation_is_set_aside(folder):
    long = [(2000, 400_000, "long"), (400_000, 401_000, "x" * 10_001)]
    write_eaf(folder / "good.eaf", {**ONE, "tx": ONE["tx"] + long})
    write_eaf(folder / "other.eaf", {"notes": [(0, 1000, "x")]})
    (folder / "broken.eaf").write_text("<ANNOTATION_DOCUMENT>")
    for name in ("good", "other", "broken"):
        write_tone(folder / f"{name}.wav", 0.1)
    found = corpus(folder, BOTH).read()
    assert [u.id for u in found.utterances] == ["good_00000000"] and not found.uncut
    ids = ["broken.eaf", "good_00002000", "good_00400000", "other.eaf", "broken.wav", "other.wav"]
    assert [problem.item_id for problem in found.problems] == ids


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            'tiers = { transcription = "tx@A", translation = "fr" }',
            'matches "fr". Its tiers are tx',
        ),
        ('tiers = { transcription = "tx@*", translation = "ft*" }', "both ft-en@A and ft-id@A"),
        ('tiers.translation = "ft*"', "both ft-en@A and ft-id@A"),
        ('tiers.transcript = "tx"', 'nearest known one is "transcription"'),
        ("", "no tier is chosen. Its tiers are tx@A"),
    ],
)
def test_a_wrong_choice_of_tiers_names_the_mend(folder, line, cause):
    write_eaf(folder / "s.eaf", dict.fromkeys(["tx@A", "ft-en@A", "ft-id@A"], ONE["tx"]))
    write_tone(folder / "s.wav", 0.1)
    with pytest.raises(InputError, match=cause):
        corpus(folder, line).read()


def test_exported_tiers_never_become_gold(folder):
    write_eaf(folder / "s.eaf", {**ONE, "words": [(0, 500, "a")], "unwritten-words": [(0, 9, "z")]})
    write_tone(folder / "s.wav", 0.1)
    found = corpus(folder, 'tiers = { transcription = "tx", words = "*words" }').read()
    assert [span.label for span in found.times] == ["a"]


def test_timed_translation_words_follow_the_written_order(folder):
    tiers = {"ft": [(0, 2000, "The old fox.")], "links": [(0, 1000, "fox"), (1000, 2000, "old")]}
    write_eaf(folder / "s.eaf", tiers)
    write_tone(folder / "s.wav", 0.1)
    times = (
        corpus(folder, 'tiers = { translation = "ft", translation_words = "links" }').read().times
    )
    assert [(w.label, w.start_s, w.end_s) for w in times] == [
        ("The", 0, 0),
        ("old", 1, 2),
        ("fox", 0, 1),
    ]


def test_words_alone_are_grouped_at_pauses(folder):
    words = [(100, 400, "a"), (450, 900, "b"), (1500, 2000, "c")]
    write_textgrid(folder / "s.TextGrid", {"words": words}, 3000)
    write_tone(folder / "s.wav", 0.1)
    found = corpus(folder, 'tiers.words = "words"', format="textgrid").read()
    assert sentences(found) == [("", 0.1, 0.9, "a b", ""), ("", 1.5, 2, "c", "")]
    assert [(w.start_s, w.end_s) for w in found.times] == [(0, 0.3), (0.35, 0.8), (0, 0.5)]


def test_nfc_and_nfd_give_the_same_corpus(folder):
    results = []
    for form in ("NFC", "NFD"):
        name, text = (unicodedata.normalize(form, s) for s in ("Äußerung", "ngɛ̃́˥ tsá"))
        write_eaf(folder / "s.eaf", {name: [(0, 1000, text)]})
        write_tone(folder / "s.wav", 0.1)
        results.append(corpus(folder, 'tiers.transcription = "Äußerung"').read())
    assert results[0] == results[1]
    word = results[0].transcriptions[0].text.split()[0]
    assert letters_of(word, Conventions(("ng",))) == ["ng", "ɛ̃́˥"]


def test_subtitles_in_two_languages_need_a_choice(folder):
    write_tone(folder / "talk.wav", 0.1)
    for language in ("de", "en"):
        (folder / f"talk.{language}.srt").write_text(f"1\n0:00:01,0 --> 0:00:02,0\n{language}")
    with pytest.raises(InputError, match=r'files = "\*.en.srt"'):
        corpus(folder, format="subtitles").read()
    found = corpus(folder, 'files = "*.de.srt"', format="subtitles").read()
    assert sentences(found) == [("", 1, 2, None, "de")]


def test_a_workbook_reads_as_the_spreadsheet_shows_it(folder, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    sheet.append(["Field trip"])
    sheet.append(["ID", "Audio", "Start", "End", "Translation"])
    sheet.append([1377, "a.wav", 1.5, datetime.time(0, 1, 23, 500_000), "=1+1"])
    sheet.append(["007", "a.wav", datetime.time(1, 30), "1:35", 12])
    sheet["A3"].number_format, sheet["C4"].number_format = "00000", "h:mm"
    book.save(folder / "t.xlsx")
    items = corpus(folder, format="table", path="c/t.xlsx").read().utterances
    assert [(u.id, u.start_s, u.end_s, u.translation) for u in items] == [
        ("01377", 1.5, 83.5, "=1+1"),
        ("007", 90, 95, "12"),
    ]
    printed = command("inspect", folder / "t.xlsx", "--tier", "translation").stdout
    assert printed == "1.500\t83.500\t=1+1\n90.000\t95.000\t12\n"
    monkeypatch.setattr(workbooks, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        workbooks.read_sheets(shutil.copy(folder / "t.xlsx", folder / "big.xlsx"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [('"1,200","1,215",a', "no thousands separator"), (f"0,1,{'a' * 10_001}", "10,000 characters")],
    ids=["thousands", "long"],
)
def test_a_row_that_would_be_misread_is_refused(folder, row, cause):
    (folder / "t.csv").write_text(f"id,audio,start,end,translation\n1,a.wav,{row}")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        corpus(folder, format="table", path="c/t.csv").read()


def test_entities_in_a_workbook_are_not_expanded(folder):
    book = openpyxl.Workbook()
    book.active.append(["TEXT"])
    book.save(folder / "plain.xlsx")
    with (
        zipfile.ZipFile(folder / "plain.xlsx") as old,
        zipfile.ZipFile(folder / "t.xlsx", "w") as new,
    ):
        for name in old.namelist():
            part = old.read(name)
            if b"TEXT" in part:
                part = b'<!DOCTYPE a [<!ENTITY x "y">]>' + part.replace(b"TEXT", b"&x;")
            new.writestr(name, part)
    with pytest.raises(InputError, match="not readable as a workbook"):
        workbooks.read_sheets(folder / "t.xlsx")
