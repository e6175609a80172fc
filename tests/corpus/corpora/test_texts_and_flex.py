"""Texts beside recordings, FLEx's interlinear texts and SayMore's sessions."""

import shutil

import pytest

from helpers.field_corpora import BASELINES, project, write_eaf, write_tone
from helpers.projects import build, command, write_files, write_project
from unwritten_assets.common.corpus import Corpus
from unwritten_corpus.annotations.reading import read_document
from unwritten_corpus.corpora.base import Source, TierChoice
from unwritten_corpus.errors import InputError
from unwritten_corpus.records import UntimedSentence, UntimedText


def read(format, folder, texts, seconds, **tiers):
    write_files(folder, texts)
    for name, length_s in seconds.items():
        write_tone(folder / name, length_s)
    choice = TierChoice(**{role: (pattern,) for role, pattern in tiers.items()})
    corpus = Corpus(format, Source(folder, tiers=choice))
    found = corpus.read()
    assert corpus.contents().untimed == bool(found.untimed)
    return found


def rows(corpus):
    texts = {entry.utterance_id: entry.text for entry in corpus.transcriptions}
    return {u.id: (u.speaker, texts.get(u.id), u.translation) for u in corpus.utterances}


def unused(corpus):
    return {problem.item_id: problem.reason for problem in corpus.problems}


def phrase(text, *, words="", **attributes):
    names = {"start": "begin-time-offset", "end": "end-time-offset", "media": "media-file"}
    given = " ".join(f'{names.get(key, key)}="{value}"' for key, value in attributes.items())
    items = [("txt", "qvi", text), ("gls", "es", f"es {text}"), ("gls", "en", f"en {text}")]
    inside = "".join(f'<item type="{t}" lang="{lang}">{s}</item>' for t, lang, s in items)
    return f"<phrase {given}>{inside}<words>{words}</words></phrase>"


def flextext(*texts):
    """Each text is its phrases, and then its recordings."""
    parts = []
    for phrases, *media in texts:
        links = "".join(f'<media guid="{name[0]}" location="C:\\old\\{name}"/>' for name in media)
        parts.append(
            f"<interlinear-text><paragraphs><paragraph><phrases>{''.join(phrases)}</phrases>"
            f"</paragraph></paragraphs><media-files>{links}</media-files></interlinear-text>"
        )
    return f"<document>{''.join(parts)}</document>"


def test_a_text_is_its_recordings_utterance_and_its_folder_the_speaker(tmp_path):
    texts = {
        "ana/u0.lab": "nuka tali\n",
        "ana/u0.txt": "an older draft",
        "ana/u0.en.txt": "the dog\nsleeps",
        "train/ben/txt/u1.TXT": "sibu\npemo",
        "u2.txt": "tali",
        "u3.lab": "",
        "lost.lab": "pemo",
        "README.txt": "Recorded in May.",
    }
    wavs = ["ana/u0.wav", "train/ben/wav/u1.flac", "u2.wav", "u3.wav", "u4.wav"]
    corpus = read("text", tmp_path, texts, dict.fromkeys(wavs, 1))
    assert rows(corpus) == {
        "ana/u0": ("ana", "nuka tali", "the dog sleeps"),
        "train/ben/txt/u1": ("ben", "sibu pemo", ""),
        "u2": ("", "tali", ""),
    }
    assert {(u.start_s, u.end_s) for u in corpus.utterances} == {(None, None)}
    assert corpus.uncut == ("u3.wav", "u4.wav")
    assert set(unused(corpus)) == {"u3.lab", "lost.lab", "README.txt", "tier txt"}


@pytest.mark.parametrize(
    ("lines", "translations"),
    [("A.\n\nB.\nC.", ["A.", "B.", "C."]), ("A.\n\nC.", ["A.", "", "C."]), ("A.\nC.", [""] * 3)],
)
def test_many_lines_beside_a_long_recording_are_an_untimed_text(tmp_path, lines, translations):
    texts = {"ana/s.txt": "a\nb\nc\n", "ana/s_translation.txt": lines}
    corpus = read("text", tmp_path, texts, {"ana/s.wav": 21})
    sentences = tuple(map(UntimedSentence, "abc", translations))
    assert corpus.untimed == (UntimedText("ana/s.wav", "ana/s.txt", sentences, "ana"),)
    assert not corpus.utterances and not corpus.uncut
    assert ("has 2 lines for its 3" in str(corpus.problems)) == (not any(translations))


def test_one_line_that_is_too_long_for_an_utterance_is_cut_into_sentences(tmp_path):
    corpus = read("text", tmp_path, {"s.txt": "Nuka tali? “Pemo.” " * 40}, {"s.wav": 301})
    assert [own.text for own in corpus.untimed[0].sentences] == ["Nuka tali?", "“Pemo.”"] * 40


def test_times_in_a_text_are_never_taken_for_words(tmp_path):
    texts = {"a.txt": "0.5\t1,5\tnuka\n2.0\t3.0\ttali\n", "b.lab": "0 230000 sil\n230000 900000 n"}
    corpus = read("text", tmp_path, texts, {"a.wav": 3, "b.wav": 1})
    assert [(u.start_s, u.end_s) for u in corpus.utterances] == [(0.5, 1.5), (2, 3)]
    assert "seems to start with times" in unused(corpus)["b.lab"]


@pytest.mark.parametrize("line", ["0.5;1.5;nuka", '"0.5"\t"1.5"\tnuka', "0:01,5 --> 0:02,0"])
def test_one_line_with_a_start_and_an_end_refuses_a_text(tmp_path, line):
    write_files(tmp_path, {"a.txt": f"A title\n1984 12 pemo\n{line}\ntali\nsibu"})
    with pytest.raises(InputError, match=r"line 3: .* seems to start with times"):
        read_document(tmp_path / "a.txt")


def test_flex_phrases_have_their_times_speakers_and_recordings(tmp_path):
    first = [
        phrase("nuka", start=0, end=900, speaker="A", media="o"),
        phrase("tali", start=100, end=800, speaker="B", media="o"),
        phrase("forgotten"),
    ]
    second = [phrase("pemo", start=0, end=900, speaker="A")]
    third = [phrase("sibu"), phrase("fi")]
    lost = [phrase("lost", start=0, end=500)]
    texts = flextext((first, "one.wav"), (second, "two.mp4"), (third, "3.wav"), (lost, "gone.wav"))
    wavs = dict.fromkeys(["audio/one.wav", "audio/two.wav", "audio/3.wav"], 1)
    corpus = read("flex", tmp_path, {"all.flextext": texts}, wavs, translation="gls-en")
    assert [(u.media, u.start_s, u.end_s) for u in corpus.utterances] == [
        ("audio/one.wav", 0, 0.9),
        ("audio/one.wav", 0.1, 0.8),
        ("audio/two.wav", 0, 0.9),
    ]
    assert [*rows(corpus).values()] == [
        ("A", "nuka", "en nuka"),
        ("B", "tali", "en tali"),
        ("A", "pemo", "en pemo"),
    ]
    sentences = UntimedSentence("sibu", "en sibu"), UntimedSentence("fi", "en fi")
    assert corpus.untimed == (UntimedText("audio/3.wav", "all.flextext", sentences),)
    for cause in ('"forgotten" has no times', "Put gone.wav", "tier gls-es"):
        assert cause in str(corpus.problems)


def test_a_baseline_is_rebuilt_from_words_and_punctuation(tmp_path):
    tokens = ["¿", "Ima", "?", '"', "Ari", ",", "mana", '"', "."]
    kinds = ["txt" if token.isalpha() else "punct" for token in tokens]
    words = "".join(
        f'<word><item type="{kind}" lang="qvi">{token}</item></word>'
        for kind, token in zip(kinds, tokens, strict=True)
    )
    texts = {"s.flextext": flextext(([phrase("", words=words)],))}
    corpus = read("flex", tmp_path, texts, {"s.wav": 1})
    assert rows(corpus) == {"s": ("", '¿Ima? "Ari, mana".', "es")}


def test_the_elan_file_that_a_flex_text_came_from_does_not_take_its_recording(tmp_path):
    (tmp_path / "elan").mkdir()
    write_eaf(tmp_path / "elan/s.eaf", {"tx": [(0, 900, "old")]})
    texts = {"flex/s.flextext": flextext(([phrase("new", start=0, end=900)],))}
    corpus = read("flex", tmp_path, texts, {"audio/s.wav": 1})
    assert [entry.text for entry in corpus.transcriptions] == ["new"]
    assert "has its recording" in unused(corpus)["elan/s.eaf"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<lift/>", "not a FLEx text"), (flextext(([phrase("a", start="1:2", end=3)],)), '"1:2"')],
)
def test_bad_flex_files_are_refused_with_the_cause(tmp_path, text, cause):
    write_files(tmp_path, {"s.flextext": text})
    with pytest.raises(InputError, match=cause):
        read_document(tmp_path / "s.flextext")


def test_real_flex_files_are_shown(shared):
    file = shared / "data/field-annotations/glossed.flextext"
    assert "morph-gls-en" in command("inspect", file).stdout
    assert command("inspect", file, "--tier", "gls-en").stdout == "\t\tCompletely studied words.\n"


@pytest.mark.parametrize(
    ("format", "name", "text"),
    [
        ("text", "ana/s.lab", "nuka tali"),
        ("flex", "ana/s.flextext", flextext(([phrase("nuka tali", start=0, end=1000)],))),
    ],
)
def test_an_export_is_a_new_elan_file_that_is_read_in_the_texts_place(tmp_path, format, name, text):
    before = rows(read(format, tmp_path / "c", {name: text}, {"ana/s.wav": 1}))
    write_project(tmp_path, project(format, "c", BASELINES))
    build(tmp_path, "field/exports")
    shutil.copy(tmp_path / "output/field/exports/ana/s.eaf", tmp_path / "c/ana")
    corpus = read(format, tmp_path / "c", {}, {})
    assert [*rows(corpus).values()] == [*before.values()]
    assert unused(corpus)[name] == "gives way to its export ana/s.eaf"
    later = {name: text.replace("tali", "pemo"), "ana/s.en.txt": "my words"}
    remarks = unused(read(format, tmp_path / "c", later, {}))
    assert 'of its lines: "nuka pemo"' in remarks[name]
    assert format == "flex" or 'lacks 1 of its lines: "my words"' in remarks["ana/s.en.txt"]


def test_of_a_saymore_session_only_the_source_is_the_language(tmp_path):
    source = "Sessions/S/S_Source_StandardAudio.wav"
    others = {
        "Sessions/S/S_Source.mp3": "another form",
        f"{source}.oralAnnotations.wav": "oral annotations",
        f"{source}_Annotations/0_to_1_Careful.wav": "careful speech",
        f"{source}_Annotations/0_to_1_Translation.wav": "spoken translation",
        "People/Ana/Ana_Consent.wav": "consent",
    }
    (tmp_path / "Sessions/S").mkdir(parents=True)
    write_eaf(tmp_path / f"{source}.annotations.eaf", {"Transcription": [(0, 1000, "nuka")]})
    wavs = dict.fromkeys([source, *others], 1)
    corpus = read("elan", tmp_path, {}, wavs, transcription="Transcription")
    assert [item.media for item in corpus.utterances] == [source] and not corpus.uncut
    assert unused(corpus).keys() == others.keys()
    assert all(what in unused(corpus)[name] for name, what in others.items())
