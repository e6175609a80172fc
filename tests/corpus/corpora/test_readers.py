import numpy as np
import pytest
import soundfile

from helpers.projects import edit
from unwritten_corpus.corpora import FORMATS
from unwritten_corpus.corpora.base import Source
from unwritten_corpus.errors import InputError
from unwritten_corpus.media import audio
from unwritten_corpus.records import Clip
from unwritten_corpus.simulated.voices import write_voices

CLEAN = 'id,video,translation,split,start,end\n007,a.mp4,"so, später",dev,1.5,62\n'


def read(name, path):
    return FORMATS[name].read(Source(path))


def read_table(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read("table", tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        'id,video,start,end,split,translation,notes\n007,a.mp4,1.5,62, dev,"so, später", ok\n',
        "My corpus, 2024\n\n" + CLEAN + ",,,,,\n\n",
        "ID; Video; Translation; Split; Start; End\n007; a.mp4; so, später; Val; 1,5; 1:02\n",
        "end\tstart\tnotes\tsplit\ttranslation\tvideo\tid\n"
        "0:01:02\t1.5\t\tdev\tso,  spa\u0308ter\ta.mp4\t007",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    wanted = Clip(
        id="007", media="a.mp4", translation="so, später", split="dev", start_s=1.5, end_s=62
    )
    assert read_table(tmp_path, text).clips == (wanted,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (CLEAN.replace("split", "spilt"), 'columns = { split = "spilt" }'),
        (CLEAN.replace("split", "Subset"), 'columns = { split = "Subset" }'),
        (CLEAN.replace("start", "Begin Time"), 'columns = { start = "Begin Time" }'),
        (CLEAN.replace('"', ""), "line 2: 7 cells"),
        ("id,video,translation,notes\n7,a.mp4,so, später,\n", 'line 2: "später" may be the rest'),
        ("id;audio;translation;speaker\n7;a.wav;so; später\n", 'line 2: "später" may be the rest'),
        (CLEAN.replace("dev", "held"), 'the split "held"'),
        (CLEAN.replace("62", "1"), "not after the start"),
        (CLEAN.replace("62", "soon"), '"soon" is not a time'),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"(?s)t\.csv.*{cause}"):
        read_table(tmp_path, text)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("007,b.mp4,x,dev,,", 'the id "007" is also on line 2'),
        ("8,b.mp4,x,,,", "its split is empty"),
        ('8,b.mp4,"Stop" she said,dev,,', "quotation mark"),
        ("8,a.mp4,x,dev,,70", "lacks a start or an end"),
        ("8,,x,dev,,", "names no media file"),
        ("8,b.mp4,x,dev,5,soon", '"soon" is not a time'),
    ],
)
def test_one_bad_row_is_set_aside(tmp_path, row, cause):
    found = read_table(tmp_path, f"{CLEAN}{row}\n")
    assert [clip.id for clip in found.clips] == ["007"]
    assert [(p.item_id, cause in p.reason) for p in found.problems] == [("t.csv, line 3", True)]


def test_an_open_quotation_mark_eats_no_other_row(tmp_path):
    found = read_table(tmp_path, CLEAN.replace('r"', "r") + '8,b.mp4,x,dev,,\n9,c.mp4,"y",dev,,\n')
    assert [clip.id for clip in found.clips] == ["8", "9"]
    assert [problem.item_id for problem in found.problems] == ["t.csv, line 2"]


def test_a_duration_gives_the_end(tmp_path):
    assert read_table(tmp_path, CLEAN.replace("end", "duration")).clips[0].end_s == 63.5


def test_phoenix_layout(shared):
    clips = read("phoenix", shared / "data/phoenix").clips
    assert [sum(c.split == s for c in clips) for s in ("train", "dev", "test")] == [7096, 519, 642]
    assert clips[0].media == f"features/fullFrame-210x260px/train/{clips[0].id}"
    assert clips[0].gloss == "JETZT WETTER MORGEN DONNERSTAG ZWOELF FEBRUAR"


def test_mboshi_reads_whichever_split_is_there(tmp_path):
    folder = tmp_path / "full_corpus_newsplit/dev"
    folder.mkdir(parents=True)
    for name, text in {
        "ana_1.wav": "",
        "ana_1.mb.cleaned": "wó adí\n",
        "ana_1.fr.cleaned": "c&apos;est",
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    corpus = read("mboshi", tmp_path)
    assert [(u.id, u.split, u.speaker, u.translation) for u in corpus.utterances] == [
        ("ana_1", "dev", "ana", "c'est")
    ]
    assert [t.text for t in corpus.transcriptions] == ["wó adí"]


def test_every_mboshi_file_decodes_though_two_headers_are_wrong(shared):
    root = shared / "data/mboshi"
    lengths = [len(audio.read_audio(root / u.media)) for u in read("mboshi", root).utterances]
    assert len(lengths) == 60 and min(lengths) > audio.SAMPLE_RATE / 2


def test_a_bad_file_of_word_times_is_set_aside_and_its_line_named(tmp_path):
    write_voices(tmp_path, 2)
    edit(tmp_path / "all/wav2gr/u001.words", "\n", "\nword 1.5\n")
    corpus = read("griko", tmp_path)
    assert ["u001.words, line 2: expected" in p.reason for p in corpus.problems] == [True]
    assert {span.utterance_id for span in corpus.times if span.tier == "word"} == {"u000"}


def test_audio_becomes_16_khz_mono_at_the_same_pitch(tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(88_200) / 44_100)
    soundfile.write(tmp_path / "a.flac", np.stack([0.8 * tone, 0.2 * tone], axis=1), 44_100)
    samples = audio.read_audio(tmp_path / "a.flac", 0.5, 1.5)
    assert samples.shape == (16_000,)
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
    assert samples[100:-100].max() == pytest.approx(0.5, abs=0.01)


def test_a_spectrum_frame_is_centred_on_its_10_ms():
    samples = np.zeros(16_100, np.float32)
    samples[50 * audio.HOP + audio.HOP // 2] = 1
    level = audio.log_mel(samples).mean(axis=1)
    assert (len(level), level.argmax()) == (100, 50)
    assert level[49] == pytest.approx(level[51], abs=0.5)


@pytest.mark.parametrize(
    "text",
    [
        "id,audio,translation,speaker\n7,a.wav,so, Anna \n",
        "id,audio,translation,speaker,end\n7,a.wav,so, Anna,2\n",
        "id, audio, translation, speaker\n7, a.wav, so, Anna\n",
    ],
)
def test_a_stray_space_is_not_taken_for_a_sentence_that_runs_on(tmp_path, text):
    (utterance,) = read_table(tmp_path, text).utterances
    assert (utterance.translation, utterance.speaker) == ("so", "Anna")
