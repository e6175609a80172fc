"""A table is read as people bring it, or stops with the line that the project file needs."""

import re
import unicodedata

import pytest

from helpers.field_corpora import write_tone
from helpers.filming import film, sign_corpus, take
from helpers.projects import build, command, made, table, write_project
from unwritten_assets.common.corpus import Corpus
from unwritten_corpus.errors import InputError
from unwritten_pipelines.project import load_project


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c").mkdir()
    return tmp_path / "c"


def read_project(folder):
    (settings,) = load_project(folder).corpora.values()
    return Corpus(settings.format, settings.source).read()


def read(corpus, text, *lines, name="t.csv", encoding="utf-8"):
    (corpus / name).write_bytes(text.encode(encoding))
    write_project(corpus.parent, sign_corpus(f"c/{name}", more="\n".join(lines)))
    return read_project(corpus.parent)


def init(corpus):
    command("init", corpus)
    return read_project(corpus.parent)


def named(found):
    return {problem.item_id: problem.reason for problem in found.problems}


@pytest.mark.parametrize(
    "sentences",
    [
        ['"Come here', "she said", 'and then go."', "He went."],
        ['"Yes," he said'],
        ['"Yes"', 'a "b"'],
    ],
)
def test_quotation_marks_in_a_tsv_are_text(corpus, sentences):
    rows = "".join(f"{k}.mp4\t{sentence}\n" for k, sentence in enumerate(sentences))
    found = read(corpus, f"video\ttranslation\n{rows}", name="t.tsv")
    assert [clip.translation for clip in found.clips] == sentences


def test_a_tsv_that_is_quoted_throughout_loses_its_quotation_marks(corpus):
    text = '"video"\t"translation"\n"a.mp4"\t"say ""yes"""\n'
    assert read(corpus, text, name="t.tsv").clips[0].translation == 'say "yes"'


@pytest.mark.parametrize(
    "header", ["START_REALIGNED,END_REALIGNED,part", "t0,t1,fold", "Anfang,Ende,Menge"]
)
def test_columns_that_may_hold_times_or_splits_stop_with_a_line_that_mends_it(corpus, header):
    text = f"video,translation,{header}\na.mp4,one,0.5,2.5,train\na.mp4,two,3.0,4.5,test\n"
    with pytest.raises(InputError) as stop:
        read(corpus, text)
    clips = read(corpus, text, re.search(r"columns = \{.*\}", str(stop.value))[0]).clips
    assert [(c.start_s, c.end_s, c.split) for c in clips] == [(0.5, 2.5, "train"), (3, 4.5, "test")]


def test_harmless_columns_are_only_listed(corpus):
    found = read(
        corpus,
        "video,translation,age,date,notes,words_in_sentence,elicitation_test,latitude,longitude\n"
        "a.mp4,one,41,2024-05-01,set aside,3,frog story,4.05,9.7\n",
    )
    assert len(found.clips) == 1
    assert all(column in str(named(found)) for column in ("age", "date", "notes"))


def test_init_maps_how2signs_columns_and_finds_media_with_no_extension(corpus):
    film(corpus / "raw/talk-5-rgb_front.mp4", take(0, 10))
    (corpus / "val.tsv").write_text(
        "VIDEO_ID\tVIDEO_NAME\tSENTENCE_ID\tSENTENCE_NAME\tSTART_REALIGNED\tEND_REALIGNED\tSENTENCE\n"
        "talk\ttalk-5-rgb_front\ttalk_0\ttalk_0-5-rgb_front\t0.04\t0.3\tHello there.\n"
    )
    (clip,) = init(corpus).clips
    assert (clip.id, clip.media) == ("talk_0-5-rgb_front", "raw/talk-5-rgb_front.mp4")
    assert (clip.start_s, clip.end_s, clip.translation) == (0.04, 0.3, "Hello there.")


def test_common_voice_has_no_ids_no_translations_and_a_table_for_each_split(corpus):
    for split in ("train", "dev", "test"):
        write_tone(corpus / f"clips/{split}_1.wav", 0.5)
        header = "client_id\tpath\tsentence\tup_votes\tdown_votes\n"
        (corpus / f"{split}.tsv").write_text(
            f"{header}ab12\t{split}_1.wav\tnuka {len(split)}\t2\t0\n"
        )
    found = init(corpus)
    assert [(u.id, u.split) for u in found.utterances] == [
        (f"{split}_1", split) for split in ("train", "dev", "test")
    ]
    assert [entry.text for entry in found.transcriptions] == ["nuka 5", "nuka 3", "nuka 4"]


def test_a_speech_table_with_no_translations_runs_to_its_report(corpus):
    for name in "ab":
        write_tone(corpus / f"{name}.wav", 1)
    read(corpus, "audio,transcription\na,nuka tali\nb,pemo\n", "words.systems = []")
    assert "report" in build(corpus.parent)
    assert [*table(corpus.parent, "c/utterances").media] == ["a.wav", "b.wav"]


def test_lists_beside_a_table_stop_it_until_they_are_named_as_its_splits(corpus):
    text = "id,video,translation\n1,a.mp4,x\n2,b.mp4,y\n3,c.mp4,z\n"
    (corpus / "test.txt").write_text("2\n")
    with pytest.raises(InputError, match=r'split_files = { test = "test\.txt" }'):
        read(corpus, text)
    clips = read(corpus, text, 'split_files.test = "c/test.txt"').clips
    assert [clip.split for clip in clips] == ["train", "test", "train"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_usual_encodings_are_read_and_one_that_is_no_unicode_is_reported(corpus, encoding):
    found = read(corpus, "video,translation\na.mp4,leçon été\n", encoding=encoding)
    assert found.clips[0].translation == "leçon été"
    assert ("t.csv" in named(found)) == (encoding == "cp1252")


def test_the_project_can_name_the_encoding(corpus):
    text = "video,translation\na.mp4,żółć łąka\n"
    found = read(corpus, text, 'encoding = "cp1250"', encoding="cp1250")
    assert found.clips[0].translation == "żółć łąka" and not found.problems


def test_folders_that_are_named_for_splits_are_the_splits(corpus):
    text = "video,translation\ntrain/a.mp4,x\nval/b.mp4,y\nclips/test/c.mp4,z\n"
    assert [clip.split for clip in read(corpus, text).clips] == ["train", "dev", "test"]
    assert not any(clip.split for clip in read(corpus, text, 'columns.split = ""').clips)


@pytest.mark.parametrize(
    "files",
    [
        {"splits/train.txt": "a\nc\n", "splits/eval.txt": "b\n"},
        {"split_1.txt": "name|split\na|train\nb|test\nc|train\n"},
    ],
)
def test_init_finds_splits_that_are_files_of_their_own(corpus, files):
    for name, text in (files | {"t.csv": "video,translation\na.mp4,x\nb.mp4,y\nc.mp4,z\n"}).items():
        (corpus / name).parent.mkdir(exist_ok=True)
        (corpus / name).write_text(text)
    assert [clip.split for clip in init(corpus).clips] == ["train", "test", "train"]


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("set", ["train-clean", "PublicTest"], "may hold the split"),
        ("Start Time,End Time", ["0m01s,0m04s", "0m05s,0m09s"], "may hold the start"),
        ("start,duration_ms", ["1.5,2500", "6.0,1500"], "different units"),
    ],
)
def test_odd_times_and_splits_are_never_passed_over(corpus, header, cells, cause):
    text = f"video,translation,{header}\na.mp4,x,{cells[0]}\nb.mp4,y,{cells[1]}\n"
    with pytest.raises(InputError, match=cause):
        read(corpus, text, 'columns.duration = "duration_ms"' if "_ms" in header else "")


def test_init_asks_before_it_takes_unnamed_numbers_for_times(corpus):
    (corpus / "t.csv").write_text("audio,translation,p,q\na.wav,x,4.05,9.7\nb.wav,y,3.87,11.5\n")
    assert "CHOOSE" in command("init", corpus).output
    assert not load_project(corpus.parent).corpora["c"].columns


def test_init_does_not_take_recordings_for_bare_when_their_table_has_no_header(corpus):
    for name in "abc":
        write_tone(corpus / f"wavs/{name}.wav", 0.1)
    (corpus / "metadata.csv").write_text("a|One two|one two\nb|Three|three\nc|Four|four\n")
    with pytest.raises(InputError, match="has no header"):
        command("init", corpus)


def test_a_row_never_gets_another_sessions_recording(corpus):
    write_tone(corpus / "day1/ZOOM0001.WAV", 0.1)
    (corpus / "day2").mkdir()
    found = read(corpus, "audio,translation\nZOOM0001.WAV,x\n", 'media = "c"', name="day2/t.csv")
    assert found.utterances[0].media == "ZOOM0001.WAV"


def test_paths_are_found_whatever_their_case_or_unicode_form(corpus):
    write_tone(corpus / unicodedata.normalize("NFD", "Été/Leçon.WAV"), 0.5)
    read(corpus, "audio,translation\nété\\leçon.wav,x\n")
    build(corpus.parent, "c/audio_segments")
    assert not made(corpus.parent, "c/audio_segments").problems


def test_results_beside_a_table_are_no_input(corpus):
    write_tone(corpus / "a.wav", 1)
    (corpus / "t.csv").write_text("audio,translation\na.wav,x\n")
    write_project(corpus, sign_corpus("t.csv", more="alignment.systems = []\nwords.systems = []"))
    assert build(corpus) and not build(corpus)


def test_init_finds_phoenix_a_level_down(corpus):
    inner = corpus / "PHOENIX-2014-T"
    (inner / "annotations/manual").mkdir(parents=True)
    (inner / "features/fullFrame-210x260px/train/a").mkdir(parents=True)
    (inner / "annotations/manual/PHOENIX-2014-T.train.corpus.csv").write_text(
        "name|video|start|end|speaker|orth|translation\n"
        "a|a/1/*.png|-1|-1|Signer01|REGEN|es regnet\n"
    )
    assert [clip.translation for clip in init(corpus).clips] == ["es regnet"]
    assert load_project(corpus.parent).corpora["c"].format == "phoenix"
