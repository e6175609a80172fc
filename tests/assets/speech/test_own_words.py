"""A transcribed corpus, from its ELAN file to its alignment and lexicon."""

from xml.etree import ElementTree

import pandas as pd
import pytest

from helpers.projects import build, edit, scores, speech_project, table
from helpers.stories import write_story
from unwritten_pipelines.project import load_project


def sheet(folder, name="lexicon"):
    return pd.read_csv(folder / f"output/field/lexicon/{name}.csv", keep_default_na=False)


def counts(folder):
    return sheet(folder).set_index("word")["count"].to_dict()


def test_the_lexicon_has_the_written_words_and_no_marks(tmp_path):
    sentences = [
        ("Ta'a taa mi: [laughs] mi", ""),
        ("ta’a <p:> k'ala kala xxx", ""),
        ("TAʼA mi: (0.5) =a&b", ""),
    ]
    build(write_story(tmp_path, sentences, 'language = "quw"'), "field/lexicon")
    expected = {"ta'a": 3, "mi:": 2, "a&b": 1, "k'ala": 1, "kala": 1, "mi": 1, "taa": 1}
    assert counts(tmp_path) == expected
    assert {*sheet(tmp_path).input} == {"transcription"}
    assert sheet(tmp_path).spellings[0] == "Ta'a (1); ta’a (1); TAʼA (1)"

    line = sheet(tmp_path, "concordance").set_index("word").loc["k'ala"]
    assert (line.before, line.after, line.recording) == ("ta’a", "kala xxx", "s.wav")
    timed = table(tmp_path, "field/forced_times").set_index("label").loc["k'ala"]
    assert (line.start_s, line.end_s) == pytest.approx((2 + timed.start_s, 2 + timed.end_s))

    def lift_ids():
        root = ElementTree.parse(tmp_path / "output/field/lexicon/lexicon.lift").getroot()
        assert root.get("version") == "0.13"
        return {e.findtext("lexical-unit/form[@lang='quw']/text"): e.get("guid") for e in root}

    before = lift_ids()
    assert before.keys() == expected.keys() and len({*before.values()}) == len(expected)
    edit(tmp_path / "story/s.eaf", " taa ", " zz zz zz zz ")
    build(tmp_path, "field/lexicon")
    assert lift_ids()["kala"] == before["kala"] and "zz" in lift_ids()


def test_words_are_linked_out_of_order_and_untranscribed_speech_is_aligned_by_ear(tmp_path):
    sentences = [
        ("pemo nuka", "狗跑。"),
        ("pemo sibu", "猫跑。"),
        ("tali nuka", "狗睡。"),
        ("tali sibu", "猫睡。"),
        ("nuka", "狗"),
        ("sibu", "[sic] 猫"),
        ("", "鱼游"),
    ]
    build(write_story(tmp_path, sentences), "field/lexicon")
    meanings = {row.word: row.translations[0] for row in sheet(tmp_path).itertuples()}
    assert meanings == {"nuka": "狗", "sibu": "猫", "pemo": "跑", "tali": "睡"}

    first, *_, noted, untranscribed = table(tmp_path, "field/utterances").id
    aligned = table(tmp_path, "field/word_alignment").set_index(["utterance_id", "position"])
    words = table(tmp_path, "field/forced_times").set_index(["utterance_id", "label"])
    assert aligned.start_s[first, 0] == words.start_s.to_dict()[first, "nuka"]
    assert aligned.label[noted].to_dict() == {1: "猫"}
    assert [*aligned.label[untranscribed]] == ["鱼", "游"]
    assert aligned.confidence.between(0, 1).all()


def test_by_default_words_are_guessed_only_where_nobody_has_marked_them(tmp_path):
    write_story(tmp_path, [("nuka sibu pemo tali", "dog"), ("sibu pemo tali kulo", "cat")])
    edit(tmp_path / "unwritten.toml", "words.systems = []", "")
    assert "field/word_scores" not in load_project(tmp_path).stages
    guessed = ["field/words_bilingual_lexicon_graphemes", "field/pseudo_phones"]
    build(tmp_path, *guessed)
    assert all(table(tmp_path, key).empty for key in guessed)

    edit(tmp_path / "unwritten.toml", "alignment.systems", "words.systems = []\nalignment.systems")
    assert "field/word_scores" in load_project(tmp_path).stages
    build(tmp_path, "field/lexicon")
    assert {*sheet(tmp_path).input} == {"transcription"}

    edit(tmp_path / "story/s.eaf", "nuka sibu pemo tali", "nukasibupemotalinukasibu")
    edit(tmp_path / "story/s.eaf", "sibu pemo tali kulo", "sibupemotalikulopemotali")
    build(tmp_path, "field/lexicon")
    assert {*sheet(tmp_path).input} == {"graphemes"}


def test_the_scored_alignment_is_given_no_annotated_time(tmp_path):
    build(speech_project(tmp_path, n_utterances=12), "voices/alignment_scores")
    needs = {
        stage.name for stage in load_project(tmp_path).select(["voices/word_alignment_unaided"])
    }
    assert "forced_times_unaided" in needs and not needs & {"gold_times", "forced_times"}
    found = scores(tmp_path, "voices/alignment_scores")
    link_f = {key[:2]: f for key, f in found.items() if key[2:] == ("all", "strict", "link_f")}
    assert link_f["through-text", "transcription"] > link_f["pause-aware", "audio"]
